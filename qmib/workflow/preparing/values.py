"""Give each column as floats or as text, and name the cells that stand in the way."""

import re
from collections.abc import Collection, Hashable

import numpy as np
import pandas as pd

from qmib.files.cells import FEW_LEVELS, Column
from qmib.messages.advice import advise
from qmib.messages.errors import InputError
from qmib.messages.phrases import listed, number

# What surveys write for no answer: 99, -999, 9998, 88, 999.9 and the like.
CODE = re.compile(r"-?(9*[6-9]|99+\d|6+|7+|8+|9+\.9+|999+\.\d+)|-[12]")
BOUND = re.compile(r"[<>≤≥].*\d.*|.*\d ?(\+|or (more|less|over))")


def tidy_text(column: pd.Series) -> pd.Series:
    """Return a column as stripped text, in which a blank is missing."""
    text = column.astype("str").str.strip()
    return text.mask(column.isna() | (text == ""))  # pandas 2 writes a gap as "nan"


def numbers_or_text(column: pd.Series) -> pd.Series:
    """Return a column as floats or as text. In a mixture, words stay among floats."""
    if column.dtype == object:
        column = column.convert_dtypes()
    if column.dtype.kind in "biuf":
        return column.astype(float)
    text = tidy_text(column)
    few = text.nunique() <= FEW_LEVELS
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    if column.dtype == object and faults(column).any():  # words among real numbers
        return text if few else column
    cells = Column(column.name, text.fillna("").tolist())
    if cells.kind != "numbers":
        return text
    read = cells.converted().set_axis(column.index)
    if read.dtype.kind in "iuf":
        return text if declared else read.astype(float)  # then they are meant as levels
    # A few answers, such as 0, 1, 2 and 3+, are a category.
    is_mixed = read.dropna().map(lambda cell: isinstance(cell, float)).any()
    return read if is_mixed and not few else text


def faults(column: pd.Series) -> pd.Series:
    """Mark the cells of a column of numbers that are words, or infinite."""
    if column.dtype == float:
        return np.isinf(column)
    words = column.map(lambda cell: isinstance(cell, str)).astype(bool)
    return words & (column.notna() & ~words).any()


def check_cells(
    columns: dict[Hashable, pd.Series], needed: Collection[Hashable]
) -> None:
    """Refuse all the faulty columns at once. Those ``needed`` cannot be left out."""
    found = {
        name: bad for name, column in columns.items() if (bad := faults(column)).any()
    }
    if not found:
        return
    lines, marks = [], []
    for name, bad in found.items():
        column = columns[name]
        fault = (
            "has infinite values" if column.dtype == float else "seems to hold numbers"
        )
        others = f" ({bad.sum():,} such cells in all)" if bad.sum() > 1 else ""
        lines.append(f"Column {name!r} {fault}: {name_cell(column, bad)}{others}.")
        marks += [str(cell) for cell in column[bad].unique()]
    marks, spare = sorted(set(marks)), [name for name in found if name not in needed]
    mends = ["Correct those cells in the file."]
    if len(marks) <= FEW_LEVELS and not any(map(BOUND.fullmatch, marks)):
        mends.append(f"If they mark missing values, use {advise(missing=marks)}.")
    if spare:
        mends.append(f"To do without {listed(spare)}, use {advise(leave_out=spare)}.")
    raise InputError("\n".join([*lines, " ".join(mends)]))


def missing_codes(column: pd.Series) -> list[float]:
    """Return the values, such as -999, that look like codes and lie far out."""
    values = np.unique(column.dropna())
    ends = {*values[:4], *values[-4:]}
    codes = [v for v in ends if CODE.fullmatch(f"{v:.10g}") and not 0 < v < 9]
    rest = np.setdiff1d(values, codes)
    if len(rest) < 2:
        return []

    def is_far(code: float) -> bool:
        gap = max(rest[0] - code, code - rest[-1])
        if abs(code) < 10 and (column == code).sum() < 2:
            return False
        if code > 0 and all(f"{value:.10g}".endswith("9") for value in rest):
            return False  # prices
        # Among counts and amounts, any negative code is out of place.
        negative = (
            code < 0 <= rest[0] and len(rest) >= 5 and (code <= -7 or rest[0] >= 2)
        )
        return negative or gap > max(np.ptp(rest), 3)

    return sorted(float(code) for code in codes if is_far(code))


def codes_note(name: Hashable, codes: list[float]) -> str:
    return (
        f"In {name!r}, {' and '.join(number(code, 9) for code in codes)} lies far from "
        "the other values and looks like a code, so it counted as missing. If it is a "
        f"real value, use {advise(as_is=[name])}."
    )


def name_cell(column: pd.Series, faulty: pd.Series) -> str:
    """Say where the first ``faulty`` cell is and what it holds."""
    position = int(faulty.to_numpy().argmax())
    return f"data row {position + 1} has {str(column.iloc[position])!r}"


def as_levels(column: pd.Series) -> pd.Series:
    """Return a column as text, in which the code 3 reads the same as 3.0."""
    return tidy_text(column).str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)
