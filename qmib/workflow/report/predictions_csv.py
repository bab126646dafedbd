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
        predicted, outside = analysis.predict(table), analysis.outside(table)
        ends = None if data.yes else analysis.predict_interval(table)
    except InputError as error:
        raise InputError(f"In {new_file.name}: {error}") from error

    others = [name for name in table if name not in (*data.terms, data.y.name)]
    result = table[others] if others else pd.DataFrame({"row": table.index + 1})
    heading = f"predicted {data.y.name}"
    if data.yes:
        heading = f"probability that {data.y.name} is {data.yes}"
    parts = [result, predicted.rename(heading)]
    if ends is not None:
        parts.append(ends.add_suffix(" end of the 90% interval"))
    if (outside != "").any():
        parts.append(outside)
    return inert_csv(pd.concat(parts, axis=1))
