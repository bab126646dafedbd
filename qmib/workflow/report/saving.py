"""Write the report and its predictions whole, or not at all, and not over an input."""

from collections.abc import Iterable
from pathlib import Path

from qmib.documents import as_html, as_word
from qmib.files.writing import write_whole
from qmib.messages.errors import InputError
from qmib.workflow.report.contents import compose
from qmib.workflow.report.predictions_csv import predictions
from qmib.workflow.report.report import Report

WRITERS = {".html": as_html.page, ".htm": as_html.page, ".docx": as_word.word_file}


def check_targets(
    report: Path | None, predicted: Path | None, inputs: Iterable[Path]
) -> None:
    """Refuse a place that cannot be written to, before any long work is done."""
    for path, endings in ((report, tuple(WRITERS)), (predicted, (".csv",))):
        if path is None:
            continue
        if path.exists() and any(
            file.exists() and path.samefile(file) for file in inputs
        ):
            raise InputError(
                f"{path} is an input, and would be lost. Choose another name."
            )
        if path.suffix.lower() not in endings:
            raise InputError(
                f"The name {path.name} must end in {' or '.join(endings[::2])}."
            )
        if path.is_dir():
            raise InputError(f"{path} is a folder. Choose another name.")
        if not path.parent.is_dir():
            raise InputError(
                f"There is no folder {path.parent}. Make it, or choose another."
            )


def save(
    report: Report, path: Path | None, predict: tuple[Path, Path] | None = None
) -> None:
    """Write the report to ``path``. ``predict`` is the new rows' file and target."""
    source = report.analysis.data.source
    inputs = [Path(source.file)] if source else []
    check_targets(
        path, predict and predict[1], inputs + list(predict[:1] if predict else ())
    )
    contents = {}
    if predict:
        contents[predict[1]] = predictions(report.analysis, predict[0])
    if path:
        contents[path] = WRITERS[path.suffix.lower()](list(compose(report, path.name)))
    for target, content in contents.items():
        write_whole(target, content)


def for_notebook(report: Report) -> str:
    return as_html.fragment(compose(report, "report.html"))
