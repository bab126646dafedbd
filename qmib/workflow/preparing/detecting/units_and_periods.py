"""Decide which column groups the rows, and which orders them."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from qmib.files.column_types import FEW_LEVELS
from qmib.messages.advice import Settings
from qmib.messages.errors import InputError, Question
from qmib.workflow.preparing.detecting.axes import Axis, find_axes, has_one_row_each
from qmib.workflow.preparing.detecting.clusters import (
    find_clusters,
    is_assigned,
    repeated_rows,
)
from qmib.workflow.preparing.detecting.evidence import (
    LEAST,
    LEVEL,
    clustering,
    ranks,
    residual,
    within,
)
from qmib.workflow.preparing.detecting.grid import find_grid
from qmib.workflow.preparing.detecting.ordering import controls, depends_on, is_time
from qmib.workflow.preparing.numbers_or_text import Columns
from qmib.workflow.preparing.roles import Roles
from qmib.workflow.preparing.screening import why_unusable
from qmib.workflow.preparing.time_column import CROWD, Calendar, times_in

NEARER = (
    0.75  # the ratio is a half in a quarterly random walk, and 1 or more in a panel
)


class Dependence(NamedTuple):
    """What groups the rows, and whether it is only a label; and what orders them."""

    groups: pd.Series | None
    is_label: bool
    time: list[Hashable]
    times: pd.Series | None = None
    calendar: Calendar | None = None

    @property
    def labels(self) -> list[Hashable]:
        """The columns that are therefore no predictors."""
        is_unit = self.is_label and self.groups is not None
        return [*self.time, *[getattr(self.groups, "name", None)] * is_unit]


def find_dependence(
    table: pd.DataFrame,
    columns: Columns,
    y: pd.Series,
    roles: Roles,
    day_first: bool | None,
) -> Dependence:
    """Return what the reader named, and whatever else the ``columns`` show."""

    def cells(names: list[Hashable]) -> pd.DataFrame:
        """Give these as the table has them, since a long id loses digits as a float."""
        return pd.DataFrame({n: table[n].where(columns[n].notna()) for n in names})

    known = y.notna()
    named = (
        times_in(cells(roles.time), roles.time, day_first)[0][known]
        if roles.time
        else None
    )
    search = _Search({n: c[known] for n, c in columns.items()}, y[known], roles, named)
    found = search.in_a_grid() or search.without_a_grid()
    if found.time:
        times, calendar = times_in(cells(found.time), found.time, day_first)
        found = found._replace(times=times, calendar=calendar)
    if found.groups is None:
        return found
    name = found.groups.name
    groups = columns.get(name, found.groups.reindex(y.index))
    is_number = name in table and table[name].dtype.kind in "iuf"
    return found._replace(groups=cells([name])[name] if is_number else groups)


class _Search:
    """The rows that have an outcome, ``y``, and the columns whose part is open."""

    def __init__(
        self, columns: Columns, y: pd.Series, roles: Roles, times: pd.Series | None
    ) -> None:
        self.columns, self.y, self.roles = columns, ranks(y), roles
        self.index = y.index
        self.named = None if roles.group is None else columns[roles.group]
        settled = {roles.group, *roles.time, *roles.vouched}
        self.free = {n: c for n, c in columns.items() if n not in settled}
        timely = {n: c for n, c in self.free.items() if n not in roles.categories}
        timely |= {name: columns[name] for name in roles.time}
        self.axes = find_axes(timely, roles.time, times)
        aside = {roles.group, *roles.time, *roles.leave_out}
        self.predictors = {
            name: column
            for name, column in columns.items()
            if name not in aside and not why_unusable(column)
        }

    def numbers(self, *but: Hashable) -> pd.DataFrame:
        own = {
            n: c
            for n, c in self.predictors.items()
            if c.dtype == float and n not in but
        }
        return pd.DataFrame(own, self.index)

    def in_a_grid(self) -> Dependence | None:
        years = [axis.names[0] for axis in self.axes if axis.calendar]
        labels = {
            name: column
            for name, column in self.free.items()
            if name not in years and (column.dtype != float or not (column % 1).any())
        }
        if self.named is not None:
            labels = {self.named.name: self.named}
        is_named = bool(self.roles.time) or self.named is not None
        if (grid := find_grid(labels, self.axes, self.y, is_named)) is None:
            return None
        units, time = labels[grid.unit], grid.axis.names
        if any(axis.names == [*time, grid.unit] for axis in self.axes):
            self._check_one_series(grid.axis, units)
            return Dependence(None, False, [*time, grid.unit])
        if _are_days_and_months(units, self.columns[time[0]]):
            return None
        timed = bool(self.roles.time) or self._periods_matter(grid.axis, units)
        # A few treatments, each with numbered replicates, fill a grid too.
        is_given = grid.unit in (self.roles.group, *self.roles.leave_out)
        sure = (
            is_given
            or self.roles.time
            or grid.axis.calendar
            or (units.nunique() > FEW_LEVELS and not grid.reversible)
        )
        if timed and not sure:
            raise InputError(_which_are_units(units, time[0]))
        if timed or (sure and units.nunique() >= LEAST):
            # Without periods, numbers may be the levels of a factor, such as a dose.
            is_label = timed or is_given or units.dtype != float
            return Dependence(units, is_label, time if timed else [])
        return None

    def _check_one_series(self, years: Axis, parts: pd.Series) -> None:
        """Years, and numbers from 1 to 4 or 12, could also be so many firms."""
        if parts.dtype != float:  # the names of months
            return
        table = (
            self.numbers(*years.names, parts.name).apply(ranks).assign(**{"": self.y})
        )
        cells = table.groupby([years.periods, parts.to_numpy()]).mean()
        first, last = (cells.xs(end, level=1) for end in (1, parts.max()))
        # In one series, January is nearer to December than to the January before.
        if (
            (first - last.shift()).abs().mean() / first.diff().abs().mean()
        ).median() < NEARER:
            return
        year = years.names[0]
        seen = f"Each year in {year!r} has one row for each value of {parts.name!r}."
        remedies: dict[str, Settings] = {
            "If those are parts of the year": {"time": f"{year}+{parts.name}"},
            "If they are firms or other units": {"group": parts.name},
        }
        raise InputError(Question(seen, remedies))

    def _periods_matter(self, axis: Axis, units: pd.Series) -> bool:
        """Say whether a grid's other side is time. A dose is a predictor instead."""
        codes = units.factorize()[0]
        if axis.names[0] in self.roles.leave_out:
            return depends_on(self.y, axis, codes)
        if axis.calendar:
            return axis.written or bool(
                self.predictors.keys() - {units.name, *axis.names}
            )
        if axis.size == 2:  # which could as well be a treatment and its control
            return False
        others = self.numbers(units.name, *axis.names)
        tests = (
            clustering(within(ranks(others[n]), codes), axis.periods) for n in others
        )
        return any(test.p_value < LEVEL / others.shape[1] for test in tests)

    def without_a_grid(self) -> Dependence:
        roles, y = self.roles, self.y
        axis = next(
            (
                a
                for a in self.axes
                if a.names == roles.time or not roles.time and self._orders(a)
            ),
            None,
        )
        time = axis.names if axis else []
        if self.named is not None or (axis and len(y) < CROWD * axis.size):
            return Dependence(self.named, True, time)
        free = {name: column for name, column in self.free.items() if name not in time}
        treatment = self.columns.get(roles.effect_of)
        rest = within(y, axis.periods) if axis else y
        found = find_clusters(
            free, self.numbers(*time), rest, roles.leave_out, treatment
        )
        repeats = (
            repeated_rows(self.predictors, self.numbers(*time), y)
            if self.predictors
            else None
        )
        if found is None or (
            repeats is not None and repeats.nunique() < 2 * found.nunique()
        ):
            return Dependence(repeats, False, time)
        # A category with more levels than rows in each could not be estimated anyway.
        crowded = found.nunique() ** 2 > len(y) or is_assigned(treatment, found)
        is_label = found.name in roles.leave_out or (found.dtype != float and crowded)
        return Dependence(found, is_label, time)

    def _orders(self, axis: Axis) -> bool:
        """Say whether an axis that is in no grid is the time."""
        name, y = axis.names[0], self.y
        left_out = name in self.roles.leave_out
        one_each = has_one_row_each(axis.size, len(y))
        if axis.calendar and one_each and not axis.written:
            return True
        # Neither of these is a predictor, so nothing is lost by taking it for time.
        if axis.written or (axis.calendar and left_out):
            if not axis.is_regular:  # such as dates of birth, which an age explains
                X = controls(self.numbers(*axis.names), y)
                y = residual(y, np.c_[np.ones(len(y)), X])
            units = None if self.named is None else self.named.factorize()[0]
            return depends_on(y, axis, units)
        others = self.numbers(*axis.names) if one_each else None
        return others is not None and is_time(axis.times, others, y, left_out)


def _which_are_units(few: pd.Series, counter: Hashable) -> Question:
    name = few.name
    long: dict[str, Settings] = {
        f"If {name!r} is the unit, and {counter!r} the time": {
            "group": name,
            "time": counter,
        }
    }
    short: dict[str, Settings] = {f"If {counter!r} is the unit": {"group": counter}}
    # Two values are more often a before and an after than two firms.
    remedies = short | long if few.nunique() == 2 else long | short
    return Question(
        f"Each {name!r} has one row for each value of {counter!r}.",
        remedies | {"If both are predictors": {"as_is": [name, counter]}},
    )


def _are_days_and_months(*columns: pd.Series) -> bool:
    """Those fill a grid too, but are one calendar."""
    months, days = sorted((set(column.dropna()) for column in columns), key=len)
    return months <= set(range(1, 13)) and days == set(range(1, 32))
