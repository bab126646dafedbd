"""Predictions for a file of new rows, as a CSV file that is safe to open."""

from pathlib import Path

import pandas as pd

from qmib.files.reading import read_with_cells
from qmib.files.writing import inert_csv
from qmib.messages.advice import advising
from qmib.messages.errors import InputError
from qmib.workflow.analysis import Analysis
from qmib.workflow.settings import DEFAULTS

# These describe one file's layout, so they do not carry over to another.
LAYOUT = "sheet", "header_row", "skip_rows"


def predictions(analysis: Analysis, new_file: Path) -> bytes:
    data = analysis.data
    options = DEFAULTS | (data.source.options if data.source else {})
    try:
        with advising("", LAYOUT):
            table, read = read_with_cells(
                new_file, options | {name: DEFAULTS[name] for name in LAYOUT}
            )
            predicted = analysis.predict(table)
    except ValueError as error:
        raise InputError(f"In {new_file.name}: {error}") from error

    others = [name for name in table if name not in (*data.terms, data.y.name)]
    result = pd.DataFrame(
        {
            name: pd.Series(
                [read.cells[name][i] for i in read.table.index], dtype=object
            )
            for name in others
        }
    )
    if result.columns.empty:
        result = pd.DataFrame({"row": table.index + 1})
    heading = f"predicted {data.y.name}"
    if data.yes:
        heading = f"probability that {data.y.name} is {data.yes}"
    result = pd.concat([result, predicted.rename(heading)], axis=1)
    return inert_csv(result)
