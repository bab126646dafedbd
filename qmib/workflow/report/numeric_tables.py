"""Write a table of numbers for a document, with the reader's labels."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype

from qmib.documents.parts import Table
from qmib.messages.phrases import number
from qmib.workflow.analysis import Analysis
from qmib.workflow.report import labels

HEADINGS = {"se": "standard error", "lower": "95% from", "upper": "to"}


def of_variables(
    analysis: Analysis,
    caption: str,
    table: pd.DataFrame,
    formats: Mapping[str, Callable],
) -> Table:
    written = table.astype(object)
    for name, column in table.items():
        form = formats.get(name) or (
            aligned(column) if is_numeric_dtype(column) else str
        )
        written[name] = column.map(form, na_action="ignore").fillna("–")
    header = ["Variable", *(HEADINGS.get(name, name) for name in table)]
    rows = [
        [
            labels.called(analysis, name, quoted=False),
            *row,
        ]
        for name, row in written.iterrows()
    ]
    if all(row[0] == str(name) for row, name in zip(rows, table.index, strict=True)):
        return Table(caption, [header, *rows])
    for row, name in zip([header, *rows], ["in the file", *table.index], strict=True):
        row.insert(1, "" if row[0] == str(name) else str(name))
    return Table(caption, [header, *rows], words=2)


def aligned(column: pd.Series) -> Callable[[float], str]:
    """Give a column one number of decimals, unless its sizes are too different."""
    sizes = column.abs()[column.abs() > 0]

    def write(value: float) -> str:
        if np.isnan(value):
            return "–"
        if sizes.empty or sizes.max() > 300 * sizes.min():
            return number(value).replace("-", "−")
        largest, smallest = np.floor(np.log10([sizes.max(), sizes.min()])).astype(int)
        return f"{value:z,.{max(2 - largest, 1 - smallest, 0)}f}".replace("-", "−")

    return write
