"""The columns whose values could be periods: dates, years, or an even count."""

from collections.abc import Hashable
from contextlib import suppress
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from qmib.checks import Array
from qmib.files.date_formats import YEARS, dates_from_digits
from qmib.messages.errors import InputError
from qmib.workflow.preparing.column_readers import Columns
from qmib.workflow.preparing.time_column import (
    clock,
    is_numbered,
    looks_dated,
    parts_of_a_year,
    times_in,
)

SKIPPED = 10  # serial numbers cover at least one in this many of their range
ONE_EACH = 0.95  # of the rows: a counter may have a few blanks or repeats
EVEN = 0.6  # of the steps between its values are the usual one, as some are skipped


class Axis(NamedTuple):
    """One column, or a year and a part of it, with each row's period numbered from 0.

    ``written`` as dates, it can only be a time. As ``calendar`` years it probably is.
    """

    names: list[Hashable]
    times: pd.Series
    periods: Array
    written: bool
    calendar: bool

    @property
    def size(self) -> int:
        return int(self.periods.max()) + 1

    @property
    def is_regular(self) -> bool:
        return _are_even(np.unique(clock(self.times.dropna())))


def find_axes(
    columns: Columns, named: list[Hashable], times: pd.Series | None
) -> list[Axis]:
    """Return the possible times, the surest and finest first.

    If the reader ``named`` some ``times``, the only others are finer parts of those.
    """
    if times is None:
        axes = [
            _axis([n], t) for n in columns if (t := _as_times(columns[n])) is not None
        ]
    else:
        axes = [_axis(named, times)]
    years = [
        a.names[0] for a in axes if a.calendar and not a.written and not a.names[1:]
    ]
    parts = [name for name in columns if years and parts_of_a_year(columns[name])]
    for names in map(list, product(years, parts)):
        axes.append(
            _axis(
                names,
                times_in(pd.DataFrame({n: columns[n] for n in names}), names, None)[0],
            )
        )
    return sorted(axes, key=lambda a: (a.written, a.calendar, a.size), reverse=True)


def _axis(names: list[Hashable], times: pd.Series) -> Axis:
    written = times.dtype.kind not in "iuf"
    calendar = written or bool(YEARS.start <= times.min() and times.max() < YEARS.stop)
    return Axis(names, times, times.factorize(sort=True)[0], written, calendar)


def _as_times(column: pd.Series) -> pd.Series | None:
    """Read a column leniently: if it proves to matter, a strict reading will ask."""
    values = pd.Series(column.unique()).dropna()
    if len(values) < 2:
        return None
    if column.dtype != float:
        dated = looks_dated(values).mean() > 0.5
        if not (dated or is_numbered(values)):
            return None
        cells = (column.where(looks_dated(column)) if dated else column).to_frame()
        for day_first in (None, False):
            with suppress(InputError):
                return times_in(cells, [column.name], day_first)[0]
        return None
    if (dates := dates_from_digits(column)) is not None:
        return dates
    with_gaps = has_one_row_each(len(values), len(column)) and is_serial(column)
    return column if with_gaps or _are_even(np.sort(values)) else None


def _are_even(values: Array) -> bool:
    steps = np.diff(values)
    usual = np.isclose(steps, np.median(steps), rtol=0.1)  # months differ by a tenth
    return bool(usual.mean() >= EVEN)


def is_serial(column: pd.Series) -> bool:
    """Say whether numbers are whole, and were given out in turn with some skipped."""
    spread = column.max() - column.min()
    return not (column % 1).any() and spread < SKIPPED * column.nunique()


def has_one_row_each(periods: int, rows: int) -> bool:
    return periods >= ONE_EACH * rows
