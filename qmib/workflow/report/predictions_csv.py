"""Predictions for a file of new rows, as a CSV file that is safe to open."""

from pathlib import Path

import pandas as pd

from qmib.files.reading import read_new_rows, read_table
from qmib.files.writing import inert_csv
from qmib.messages.advice import advising
from qmib.messages.errors import InputError
from qmib.workflow.analysing.analysis import Analysis
from qmib.workflow.settings import DEFAULTS

# These describe one file's layout, so they do not carry over to another.
LAYOUT = "sheet", "header_row", "skip_rows"


def predictions(analysis: Analysis, new_file: Path) -> bytes:
    data = analysis.data
    options = DEFAULTS | (data.source.options if data.source else {})
    try:
        with advising("", LAYOUT):
            own = {name: options[name] for name in read_table.__kwdefaults__ or ()}
            own |= {name: DEFAULTS[name] for name in LAYOUT} | {"totals": False}
            table = read_table(new_file, **own)  # type: ignore[arg-type]
            written = read_new_rows(new_file, data.source)
            predicted = analysis.predict(table)
    except ValueError as error:
        raise InputError(f"In {new_file.name}: {error}") from error

    others = [name for name in table if name not in (*data.terms, data.y.name)]
    result = written[others]
    if result.columns.empty:
        result = pd.DataFrame({"row": table.index + 1})
    heading = f"predicted {data.y.name}"
    if data.yes:
        heading = f"probability that {data.y.name} is {data.yes}"
    result = pd.concat([result, predicted.rename(heading)], axis=1)
    return inert_csv(result)
