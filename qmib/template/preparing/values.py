"""Read one column as floats or as text, and say which cell stands in the way."""

import re

import numpy as np
import pandas as pd

from qmib.template.reading.cells import is_number

# A column with more distinct values than this is unlikely to be a set of answers.
FEW_LEVELS = 12
# Numbers in disguise: $1,200, 12%, (3.5), 5 kg, or 7.1 p with a Eurostat flag.
WITH_UNIT = re.compile(r"[-−(<>]?[$€£¥]? ?-?\d[\d.,]*(?:\s?[-%$€£)*]| [a-zA-Z]{1,3})?")


def tidy_text(column: pd.Series) -> pd.Series:
    """Return a column as stripped text, in which a blank is missing."""
    text = column.astype("str").str.strip()
    return text.mask(column.isna() | (text == ""))  # pandas 2 writes a gap as "nan"


def numbers_or_text(column: pd.Series) -> pd.Series:
    """Return a column as floats or as text, refusing a mixture of the two."""
    if column.dtype == object:
        column = column.convert_dtypes()
    if column.dtype.kind in "biuf":
        return finite(column.astype(float))
    text = tidy_text(column)
    filled = text.dropna()
    levels = filled.unique()
    numbers = pd.to_numeric(text, errors="coerce").astype(float)
    stray = text.notna() & numbers.isna()
    many = len(levels) > FEW_LEVELS
    # Someone who made a categorical column means its levels as categories. Only
    # a long list, such as ages with one labelled code, is checked.
    if isinstance(column.dtype, pd.CategoricalDtype) and not (many and stray.any()):
        return text
    if not stray.any():
        return finite(numbers)

    mostly_numbers = sum(map(is_number, filled)) > len(filled) / 2
    in_disguise = sum(bool(WITH_UNIT.fullmatch(level)) for level in levels)
    if mostly_numbers or (many and in_disguise > len(levels) / 2):
        others = f" ({stray.sum():,} such cells in all)" if stray.sum() > 1 else ""
        raise ValueError(
            f"Column {column.name!r} seems to hold numbers, but "
            f"{name_cell(text, stray)}, which is not a plain number{others}. Correct "
            "it, or put the column in leave_out. If it marks a missing value, pass "
            f"missing=[{text[stray].iloc[0]!r}] to read_table."
        )
    return text


def name_cell(column: pd.Series, faulty: pd.Series) -> str:
    """Say where the first ``faulty`` cell is and what it holds."""
    position = int(faulty.to_numpy().argmax())
    return f"data row {position + 1} has {str(column.iloc[position])!r}"


def finite(column: pd.Series) -> pd.Series:
    infinite = np.isinf(column)
    if infinite.any():
        raise ValueError(
            f"Column {column.name!r} has infinite values: "
            f"{name_cell(column, infinite)}. A division by zero or the logarithm of "
            "zero is the usual cause. Correct the cell or make it empty."
        )
    return column


def as_levels(column: pd.Series) -> pd.Series:
    """Return a column as text, in which the code 3 reads the same as 3.0."""
    return tidy_text(column).str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)
