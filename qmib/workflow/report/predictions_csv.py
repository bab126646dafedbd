"""Predictions for a file of new rows, as a CSV file that is safe to open."""

from pathlib import Path

import pandas as pd

from qmib.files.reading import read_new_rows
from qmib.files.writing import inert_csv
from qmib.messages.errors import InputError
from qmib.workflow.analysis import Analysis


def predictions(analysis: Analysis, new_file: Path) -> bytes:
    data = analysis.data
    try:
        table = read_new_rows(new_file, data.source)
        predicted = analysis.predict(table)
    except InputError as error:
        raise InputError(f"In {new_file.name}: {error}") from error

    others = [name for name in table if name not in (*data.terms, data.y.name)]
    result = table[others] if others else pd.DataFrame({"row": table.index + 1})
    heading = f"predicted {data.y.name}"
    if data.yes:
        heading = f"probability that {data.y.name} is {data.yes}"
    result = pd.concat([result, predicted.rename(heading)], axis=1)
    return inert_csv(result)
