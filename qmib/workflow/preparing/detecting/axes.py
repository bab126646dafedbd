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
from qmib.workflow.preparing.numbers_or_text import Columns
from qmib.workflow.preparing.time_column import looks_dated, parts_of_a_year, times_in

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


def find_axes(
    columns: Columns, named: list[Hashable], times: pd.Series | None
) -> list[Axis]:
    """Return the possible times, the surest and finest first.

    If the reader ``named`` some ``times``, the only others are finer parts of those.
    """
    table = pd.DataFrame(columns)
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
        axes.append(_axis(names, times_in(table, names, None)[0]))
    return sorted(axes, key=lambda a: (a.written, a.calendar, a.size), reverse=True)


def _axis(names: list[Hashable], times: pd.Series) -> Axis:
    written = times.dtype.kind not in "iuf"
    calendar = written or bool(YEARS.start <= times.min() and times.max() < YEARS.stop)
    return Axis(names, times, times.factorize(sort=True)[0], written, calendar)


def _as_times(column: pd.Series) -> pd.Series | None:
    """Read a column leniently: if it proves to matter, a strict reading will ask."""
    values = column.dropna().drop_duplicates().sort_values()
    if len(values) < 2:
        return None
    if column.dtype == float:
        if (dates := dates_from_digits(column)) is not None:
            return dates
        steps = np.diff(values)
        even = np.isclose(steps, np.median(steps), rtol=0.01).mean() >= EVEN
        return column if even else None
    if looks_dated(values).mean() > 0.5:
        dated = column.where(looks_dated(column)).to_frame()
        for day_first in (None, False):
            with suppress(InputError):
                return times_in(dated, [column.name], day_first)[0]
    return None
