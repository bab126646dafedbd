"""The whole report: shown in a notebook, or written as one file to hand in."""

import os
from pathlib import Path

import pandas as pd

from qmib.documents import as_html
from qmib.files.writing import write_whole
from qmib.messages.printing import Result
from qmib.workflow.report.outline import compose
from qmib.workflow.report.output_paths import WRITERS, check_targets
from qmib.workflow.report.paragraphs import Paragraphs
from qmib.workflow.report.predictions_csv import predictions


class Report(Paragraphs, Result):
    """An :class:`Analysis` in words. Each method gives a paragraph to a line.

    Example:
        >>> X, y = qmib.diabetes()
        >>> report = qmib.Report(qmib.Analysis(qmib.prepare(X.assign(y=y), "y")))
        >>> print(report.scope())
        This uses all 442 rows.
    """

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole report, as one ``.html`` or ``.docx`` file."""
        save(self, Path(path))

    def save_predictions(
        self, new_file: str | os.PathLike[str], path: str | os.PathLike[str]
    ) -> None:
        """Write predictions for another file as CSV, beside its identifying columns."""
        save(self, None, (Path(new_file), Path(path)))

    def _summary(self) -> tuple[str, pd.DataFrame | None]:
        return self.answer(), None

    def _repr_html_(self) -> str:
        return as_html.fragment(compose(self, "report.html"))


def save(
    report: Report, path: Path | None, predict: tuple[Path, Path] | None = None
) -> None:
    """Write both files, or neither. ``predict`` is the new rows' file and target."""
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
