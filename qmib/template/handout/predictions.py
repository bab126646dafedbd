"""Predictions for a file of new rows, as a CSV file that is safe to open."""

import re
from pathlib import Path

import pandas as pd

from qmib.template.advice import advising
from qmib.template.analysing.analysis import Analysis
from qmib.template.reading.table import read_table, read_with_cells

# These describe one file's layout, so they do not carry over to another.
LAYOUT = "sheet", "header_row", "skip_rows"


def predictions(analysis: Analysis, new_file: Path) -> bytes:
    data = analysis.data
    usual = read_table.__kwdefaults__ or {}
    options = data.source.options if data.source else usual
    try:
        with advising("", LAYOUT):
            table, as_written = read_with_cells(
                new_file, options | {name: usual[name] for name in LAYOUT}
            )
            predicted = analysis.predict(table)
    except ValueError as error:
        raise ValueError(f"In {new_file.name}: {error}") from error

    others = [name for name in table if name not in (*data.terms, data.y.name)]
    result = pd.DataFrame({name: as_written(name) for name in others})
    if result.columns.empty:
        result = pd.DataFrame({"row": table.index + 1})
    heading = f"predicted {data.y.name}"
    if data.yes:
        heading = f"probability that {data.y.name} is {data.yes}"
    result = pd.concat([result, predicted.rename(heading)], axis=1)
    inert = result.astype(object).map(_inert).rename(columns=_inert)
    return inert.to_csv(index=False, lineterminator="\n").encode("utf-8-sig")


def _inert(cell: object) -> object:
    """Stop a spreadsheet from running text such as =1+1, and drop idle digits."""
    if isinstance(cell, str) and re.match(r"[=+@\t\r]|-(?![\d.]+$)", cell):
        return f"'{cell}"
    return float(f"{cell:.10g}") if isinstance(cell, float) and cell % 1 else cell
