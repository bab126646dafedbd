"""Read a column of dates in the one order that fits every cell."""

import re

import numpy as np
import pandas as pd

MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}\.?"
CLOCK = r"[T ](\d\d?:\d\d.*)"
DATE = re.compile(
    r"(?:\d{1,4}(?:-\d\d?-|/\d\d?/|\.\d\d?\.)(?:\d\d?|\d{4})|\d\d?/\d{4}"
    rf"|(?:\d\d?[-/ ]?)?{MONTH}[-/ ]?(?:\d\d?,? )?(?:\d\d|\d{{4}}))(?:{CLOCK})?"
)
DATE_NAME = re.compile(r"(?i:(^|[\W_])(date|datum|fecha|day|dt)([\W_]|$))|[a-z]Date")
# Each format, and whether it puts the day first where that could be in doubt.
FORMATS = {"%Y %m %d": None, "%d %m %Y": True, "%m %d %Y": False, "%d %m %y": True}
FORMATS |= {"%m %d %y": False, "%d %b %Y": None, "%d %b %y": None, "%b %d %Y": None}
FORMATS |= {"%b %Y": None, "%b %y": None, "%m %Y": None}


def date_readings(text: pd.Series, day_first: bool | None = None) -> list[pd.Series]:
    """Return the dates under each format that fits every cell and gives its own order.

    Of two with the same order, such as 1/2/2000 in monthly data, the evener is right.
    """
    day = text.str.replace(f"{CLOCK}$", "", regex=True)
    day = day.str.replace(r"([a-zA-Z]{3})[a-zA-Z]*", r" \1 ", regex=True)
    day = day.str.replace(r"[-/., ]+", " ", regex=True).str.strip()
    clock = "2000-01-01 " + text.str.extract(f"{CLOCK}$")[0].fillna("0:00")
    clock = pd.to_datetime(clock, format="mixed", errors="coerce", utc=True)
    since_midnight = clock - pd.Timestamp("2000-01-01", tz="UTC")
    found: list[pd.Series] = []
    for layout, is_day_first in FORMATS.items():
        if day_first is None or is_day_first in (None, day_first):
            dates = pd.to_datetime(day, format=layout, errors="coerce") + since_midnight
            if dates.count() == text.count() > 0:
                found.append(dates)
    found.sort(
        key=lambda dates: (
            np.diff(np.unique(dates.dropna())).astype(float).max(initial=0)
        )
    )
    if (
        len(found) == 2
        and found[0].rank().equals(found[1].rank())
        and text.nunique() > 12
    ):
        return found[:1]
    return found[:1] if found and all(map(found[0].equals, found)) else found


def dates_from_numbers(column: pd.Series) -> pd.Series | None:
    """Read a spreadsheet's count of days, or 20010731, in a column named as a date."""
    if not DATE_NAME.search(str(column.name)) or not column.count():
        return None
    if column.min() > 10_000 and column.max() < 75_000:  # 1927 to 2105
        return pd.to_datetime(column, unit="D", origin="1899-12-30").dt.round("s")
    return dates_from_digits(column)


def dates_from_digits(column: pd.Series) -> pd.Series | None:
    """Read numbers that are all like 200107 or 20010731."""
    for layout, unit in (("%Y%m", 100), ("%Y%m%d", 10_000)):
        if 1800 * unit < column.min() <= column.max() < 2100 * unit:
            dates = pd.to_datetime(
                column.map("{:.10g}".format), format=layout, errors="coerce"
            )
            return dates if dates.count() == column.count() else None
    return None


def as_text(dates: pd.Series) -> pd.Series:
    return dates.dt.strftime("%Y-%m-%d %H:%M:%S").str.removesuffix(" 00:00:00")
