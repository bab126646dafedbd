"""Put times in order, however they are written."""

from collections.abc import Hashable
from datetime import date
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qmib.checks import Array
from qmib.files.dates import DATE, WEEKDAY, date_readings, dates_from_digits
from qmib.messages.advice import Settings
from qmib.messages.errors import InputError, Question
from qmib.workflow.preparing.values import could_mean_missing, name_cell, tidy_text

PERIODS = {"Q": r"(\d{4})[- ]?[Qq]([1-4])", "M": r"(\d{4})(?:-?[Mm]|-)(0?[1-9]|1[0-2])"}
DAY = 86_400_000  # on the clock, which counts dates in milliseconds
YEARS = 1800, 2100  # numbers outside these are seldom years in a table of data
CROWD = 3  # the rows in a period that are needed to measure what they share
MONTHS = {f"{date(2000, month, 1):%b}".lower(): month for month in range(1, 13)}


class Calendar(NamedTuple):
    """How the fitted table's times were read, so that new ones are read alike.

    Attributes:
        names: The column, and then any that holds one of the ``parts`` of its years.
        form: "numbers", "digits", "Q", "M" or "dates", or the ordered categories' type.
    """

    names: list[Hashable]
    form: Any
    parts: int = 1
    day_first: bool | None = None

    def read(self, table: pd.DataFrame) -> pd.Series:
        """Return values that sort in order. A cell in another form is missing."""
        times = self._first(table[self.names[0]])
        if self.parts > 1:
            times = times + (_part_numbers(table[self.names[1]]) - 1) / self.parts
        return times.rename(
            "+".join(map(str, self.names)) if self.names[1:] else self.names[0]
        )

    def _first(self, cells: pd.Series) -> pd.Series:
        if isinstance(self.form, pd.CategoricalDtype):
            return cells.where(cells.isin(self.form.categories)).astype(self.form)
        if self.form in ("numbers", "digits"):
            numbers = pd.to_numeric(cells.astype(object), errors="coerce")
            numbers = numbers.mask(np.isinf(numbers))
            dates = dates_from_digits(numbers) if self.form == "digits" else None
            return (
                numbers
                if self.form == "numbers"
                else pd.Series(pd.NaT, cells.index)
                if dates is None
                else dates
            )
        text = _year_first(cells)
        if self.form in PERIODS:
            year, part = (
                c for _, c in text.str.extract(f"^{PERIODS[self.form]}$").items()
            )
            joined = year + ("Q" if self.form == "Q" else "-") + part
            return joined.astype(f"period[{self.form}]")
        found = date_readings(_dates_in(text), self.day_first)
        return found[0] if found else pd.Series(pd.NaT, cells.index)


def times_in(
    table: pd.DataFrame, names: list[Hashable], day_first: bool | None
) -> tuple[pd.Series, Calendar]:
    """Read the times in the way that their first is written, or refuse to guess."""
    cells = table[names[0]]
    calendar = Calendar(names, _form(cells), day_first=day_first)
    what = f"The order of the time column {names[0]!r} is not clear"
    if names[1:]:
        if calendar.form != "numbers" or not (
            parts := parts_of_a_year(table[names[1]])
        ):
            raise InputError(
                f"{what}: a year can be joined only to quarters or months."
            )
        calendar = calendar._replace(parts=parts)
    text = tidy_text(cells)
    if calendar.form == "dates" and date_readings(_dates_in(text), day_first)[1:]:
        first = text.dropna().iloc[0]
        remedies: dict[str, Settings] = {
            f"If {first!r} starts with the day": {"day_first": True},
            "If it starts with the month": {"day_first": False},
        }
        raise InputError(Question(f"{what}.", remedies))
    times = calendar.read(table)
    if (unread := text.notna() & calendar._replace(parts=1).read(table).isna()).any():
        marks = sorted(text[unread].unique())
        seen = (
            f"{what}: {name_cell(text, unread)}. Write every value in one way: as a "
            "number, or like 2001-07-31, 2001-07 or 2001Q3."
        )
        remedies = {}
        if could_mean_missing(marks) and times.notna().any():
            remedies["To drop such rows"] = {
                "missing": [f"{names[0]}={m}" for m in marks]
            }
        remedies["If it is not the time"] = {
            "time": None,
            "as_is": names,
            "leave_out": names,
        }
        raise InputError(Question(seen, remedies))
    return times, calendar


def _form(cells: pd.Series) -> Any:
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.cat.ordered:
        return cells.dtype
    text = _year_first(cells).dropna()
    if (numbers := pd.to_numeric(text, errors="coerce")).notna().any():
        return "numbers" if dates_from_digits(numbers) is None else "digits"
    forms = (form for form in PERIODS if text[:1].str.fullmatch(PERIODS[form]).any())
    return next(forms, "dates")


def _year_first(cells: pd.Series) -> pd.Series:
    return tidy_text(cells).str.replace(r"^([Qq]\d)[-/ ]?(\d{4})$", r"\2\1", regex=True)


def _dates_in(text: pd.Series) -> pd.Series:
    """Set aside the cells that are no dates, so that an error can name one."""
    dated = looks_dated(text)
    return text.where(dated) if dated.any() else text


def looks_dated(cells: pd.Series) -> pd.Series:
    """Mark the cells that are written as a date, a month or a quarter."""
    pattern = "|".join([f"(?:{WEEKDAY})?(?:{DATE.pattern})", *PERIODS.values()])
    return _year_first(cells).str.fullmatch(pattern).eq(True)


def parts_of_a_year(cells: pd.Series) -> int:
    """Return 4 if a column holds every quarter, 12 for every month, and otherwise 0."""
    if cells.nunique() not in (4, 12):
        return 0
    parts = set(_part_numbers(cells.dropna().drop_duplicates()))
    return len(parts) if parts == set(range(1, cells.nunique() + 1)) else 0


def _part_numbers(cells: pd.Series) -> pd.Series:
    """Read months or quarters, written like 3, Q3 or March, as numbers."""
    text = tidy_text(cells).str.lower().str.removeprefix("q")
    return pd.to_numeric(text, errors="coerce").fillna(text.str[:3].map(MONTHS))


def clock(times: pd.Series) -> Array:
    """Return times that are all known as floats, in the same order and proportions."""
    if isinstance(times.dtype, pd.CategoricalDtype):
        return times.cat.codes.to_numpy(dtype=float)
    if isinstance(times.dtype, pd.PeriodDtype):
        times = times.dt.to_timestamp()
    if times.dtype.kind in "mM":
        return times.dt.as_unit("ms").astype("int64").to_numpy(dtype=float)
    return np.asarray(times, dtype=float)
