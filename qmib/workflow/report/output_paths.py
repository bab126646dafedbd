"""Where a report and its predictions may be written: never over an input."""

from collections.abc import Iterable
from pathlib import Path

from qmib.documents import as_html, as_word
from qmib.messages.errors import InputError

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
