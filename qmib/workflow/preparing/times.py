"""Put times in order, however they are written."""

import re
from collections.abc import Hashable, Sequence
from datetime import date

import numpy as np
import pandas as pd

from qmib.checks import Array
from qmib.files.dates import DATE, date_readings, dates_from_digits
from qmib.messages.advice import advise
from qmib.messages.errors import InputError
from qmib.workflow.preparing.values import check_cells, name_cell, tidy_text

PERIODS = {"Q": r"(\d{4})[- ]?[Qq]([1-4])", "M": r"(\d{4})(?:-?[Mm]|-)(0?[1-9]|1[0-2])"}
DAY = 86_400_000  # on the clock, which counts dates in milliseconds
MONTHS = {f"{date(2000, month, 1):%b}".lower(): month for month in range(1, 13)}
PARTS_OF_A_YEAR = {"quarter": 4, "qtr": 4, "month": 12}


def read_times(
    table: pd.DataFrame, names: Sequence[Hashable], day_first: bool | None
) -> pd.Series:
    """Read one time column, or a year and the quarter or month within it."""
    times = orderable(table[names[0]], day_first)
    for name in names[1:]:
        times = (
            times
            + (part_of_a_year(table[name]) - 1) / PARTS_OF_A_YEAR[str(name).lower()]
        )
    return times.rename(" and ".join(map(str, names)) if names[1:] else names[0])


def part_of_a_year(column: pd.Series) -> pd.Series:
    """Read months or quarters, written like 3, Q3 or March, as numbers."""
    text = tidy_text(column).str.lower().str.removeprefix("q")
    return pd.to_numeric(text, errors="coerce").fillna(text.str[:3].map(MONTHS))


def orderable(column: pd.Series, day_first: bool | None) -> pd.Series:
    """Return times that sort in the right order, or refuse to guess the order."""
    if column.dtype.kind in "iuf":
        check_cells({column.name: column.astype(float)}, needed=[column.name])
        dates = dates_from_digits(column)
        return column if dates is None else dates
    ordered = isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered
    if ordered or column.dtype.kind in "mM" or isinstance(column.dtype, pd.PeriodDtype):
        return column

    text = tidy_text(column).str.replace(
        r"^([Qq]\d)[-/ ]?(\d{4})$", r"\2\1", regex=True
    )
    # Read the whole column in the way that its first value is written.
    first = next(iter(text.dropna()), "")
    times = pd.to_numeric(text, errors="coerce")
    if times.isna().all():
        # Cells that are no dates are set aside, so that the error can name one.
        dates = (
            text.where(text.str.fullmatch(DATE.pattern).eq(True))
            if DATE.fullmatch(first)
            else text
        )
        times, *others = date_readings(dates, day_first) or [times]
        times = times.rename(column.name)
        if others:
            raise InputError(
                f"The order of the time column {column.name!r} is not clear. Use "
                f"{advise(day_first=True)} if {first!r} starts with the day, or "
                f"{advise(day_first=False)} if it starts with the month."
            )
    for frequency, pattern in PERIODS.items():
        if re.fullmatch(pattern, first):
            parts = text.str.extract(f"^{pattern}$")
            joined = parts[0] + ("Q" if frequency == "Q" else "-") + parts[1]
            times = joined.astype(f"period[{frequency}]").rename(column.name)
    unread = text.notna() & times.isna()
    if unread.any():
        raise InputError(
            f"The order of the time column {column.name!r} is not clear: "
            f"{name_cell(text, unread)}. Write every value in one way: as a number, "
            "or like 2001-07-31, 2001-07 or 2001Q3."
        )
    return times


def clock(times: pd.Series) -> Array:
    """Return times that have no gaps as floats, in the same order and proportions."""
    if isinstance(times.dtype, pd.CategoricalDtype):
        return times.cat.codes.to_numpy(dtype=float)
    if isinstance(times.dtype, pd.PeriodDtype):
        times = times.dt.to_timestamp()
    if times.dtype.kind in "mM":
        return times.dt.as_unit("ms").astype("int64").to_numpy(dtype=float)
    return np.asarray(times, dtype=float)
