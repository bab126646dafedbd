"""Read a column of dates in the one order that fits every cell."""

import re

import numpy as np
import pandas as pd

from qmib.checks import Array

MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}\.?"
CLOCK = r"[T ](\d\d?:\d\d.*)"
DATE = re.compile(
    r"(?:\d{1,4}(?:-\d\d?-|/\d\d?/|\.\d\d?\.)(?:\d\d?|\d{4})|\d\d?/\d{4}"
    rf"|(?:\d\d?[-/ ]?)?{MONTH}[-/ ]?(?:\d\d?,? )?(?:\d\d|\d{{4}}))(?:{CLOCK})?"
)
DATE_NAME = re.compile(  # but not sales_per_day, or revenue to date
    r"(?i:^day$|(^|[\W_])(?<![\W_]to[\W_])(date|datum|fecha|dt)([\W_]|$))|[a-z](?<!To)Date"
)
WEEKDAY = r"^(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
# Each format, and whether it puts the day first where that could be in doubt.
FORMATS = {"%Y %m %d": None, "%d %m %Y": True, "%m %d %Y": False, "%d %m %y": True}
FORMATS |= {"%m %d %y": False, "%d %b %Y": None, "%d %b %y": None, "%b %d %Y": None}
FORMATS |= {"%b %Y": None, "%b %y": None, "%m %Y": None, "%Y %m": None, "%Y %b": None}
# These fit most cells that a commoner format does, so they need evidence.
RARE = "%y %m %d", "%b %d"
FORMATS |= dict.fromkeys(RARE)


def date_readings(text: pd.Series, day_first: bool | None = None) -> list[pd.Series]:
    """Return the dates under each format that fits every cell and is likely."""
    day = text.str.replace(f"{CLOCK}$|{WEEKDAY}", "", regex=True)
    day = day.str.replace(r"([a-zA-Z]{3})[a-zA-Z]*", r" \1 ", regex=True)
    day = day.str.replace(r"[-/., ]+", " ", regex=True).str.strip()
    clock = "2000-01-01 " + text.str.extract(f"{CLOCK}$")[0].fillna("0:00")
    clock = pd.to_datetime(clock, format="mixed", errors="coerce", utc=True)
    since_midnight = clock - pd.Timestamp("2000-01-01", tz="UTC")
    found: dict[str, pd.Series] = {}
    for layout, is_day_first in FORMATS.items():
        if day_first is None or is_day_first in (None, day_first):
            dates = pd.to_datetime(day, format=layout, errors="coerce") + since_midnight
            if dates.count() == text.count() > 0:
                found[layout] = _in_one_run(dates) if "%y" in layout else dates
    likely = _likeliest(found, telling=text.nunique() > 12)
    return likely[:1] if likely and all(map(likely[0].equals, likely)) else likely


def _in_one_run(dates: pd.Series) -> pd.Series:
    """Give two-digit years the centuries that keep them closest together."""
    years = np.unique(dates.dropna().dt.year)
    last = years[np.diff(years, append=years[0] + 100).argmax()]
    return dates.mask(dates.dt.year > last, dates - pd.DateOffset(years=100))


def _likeliest(found: dict[str, pd.Series], telling: bool) -> list[pd.Series]:
    """Prefer the readings under which many dates make a regular series."""

    def steps(dates: pd.Series) -> Array:
        return np.diff(np.unique(dates.dropna())).astype(float)

    def is_even(dates: pd.Series) -> bool:  # months differ by a tenth
        return steps(dates).min(initial=np.inf) > 0.85 * steps(dates).max(initial=0)

    def in_order(dates: pd.Series) -> bool:
        known = dates.dropna()
        return known.is_monotonic_increasing or known.is_monotonic_decreasing

    every = list(found.values())
    usual = [found[layout] for layout in found if layout not in RARE] or every
    if not telling:
        return usual
    if even := list(filter(is_even, every)):
        return even
    if not any(map(in_order, usual)):
        usual = [d for d in every if in_order(d)] or usual
    # If two give the same order, as 1/2/2000 does in monthly data, the evener is right.
    if len(usual) == 2 and usual[0].rank().equals(usual[1].rank()):
        return [min(usual, key=lambda dates: steps(dates).max())]
    return usual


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
