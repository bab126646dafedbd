"""Decide which column groups the rows, and which orders them."""

from collections.abc import Hashable
from itertools import compress

import numpy as np
import pandas as pd

from qmib.workflow.preparing.column_readers import Columns
from qmib.workflow.preparing.detecting.axes import Axis, has_one_row_each
from qmib.workflow.preparing.detecting.clusters import (
    find_clusters,
    is_assigned,
    repeated_rows,
)
from qmib.workflow.preparing.detecting.grid_meaning import in_a_grid
from qmib.workflow.preparing.detecting.rank_tests import (
    residual,
    within,
)
from qmib.workflow.preparing.detecting.search_space import Dependence, SearchSpace
from qmib.workflow.preparing.detecting.unnamed_series import (
    controls,
    depends_on,
    is_time,
)
from qmib.workflow.preparing.roles import Roles
from qmib.workflow.preparing.time_column import CROWD, times_in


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
    named = None
    if roles.time:
        named = times_in(cells(roles.time), roles.time, day_first)[0][known]
    space = SearchSpace(
        {n: c[known] for n, c in columns.items()}, y[known], roles, named
    )
    found = in_a_grid(space) or _without_a_grid(space)
    if found.time:
        times, calendar = times_in(cells(found.time), found.time, day_first)
        found = found._replace(times=times, calendar=calendar)
    if found.groups is None:
        return found
    name = found.groups.name
    groups = columns.get(name, found.groups.reindex(y.index))
    is_number = name in table and table[name].dtype.kind in "iuf"
    return found._replace(groups=cells([name])[name] if is_number else groups)


def _without_a_grid(space: SearchSpace) -> Dependence:
    roles, y = space.roles, space.y
    is_time_axis = (
        a.names == roles.time if roles.time else _orders(space, a) for a in space.axes
    )
    axis = next(compress(space.axes, is_time_axis), None)
    time = axis.names if axis else []
    if space.named is not None or (axis and len(y) < CROWD * axis.size):
        return Dependence(space.named, True, time)
    free = {name: column for name, column in space.free.items() if name not in time}
    treatment = space.columns.get(roles.effect_of)
    rest = within(y, axis.periods) if axis else y
    numbers = space.numbers(*time)
    found = find_clusters(free, numbers, rest, roles.leave_out, treatment)
    repeats = repeated_rows(space.predictors, numbers, y) if space.predictors else None
    # Clusters are preferred to repeats only if each holds several sets of those.
    if found is None or (
        repeats is not None and repeats.nunique() < 2 * found.nunique()
    ):
        return Dependence(repeats, False, time)
    # A category with more levels than rows in each could not be estimated anyway.
    crowded = found.nunique() ** 2 > len(y) or is_assigned(treatment, found)
    is_label = found.name in roles.leave_out or (found.dtype != float and crowded)
    return Dependence(found, is_label, time)


def _orders(space: SearchSpace, axis: Axis) -> bool:
    """Say whether an axis that is in no grid is the time."""
    name, y = axis.names[0], space.y
    left_out = name in space.roles.leave_out
    one_each = has_one_row_each(axis.size, len(y))
    if axis.calendar and one_each and axis.is_regular and not axis.written:
        return True
    # Neither of these is a predictor, so nothing is lost by taking it for time.
    if axis.written or (axis.calendar and left_out):
        if not axis.is_regular:  # such as dates of birth, which an age explains
            X = controls(space.numbers(*axis.names), y)
            y = residual(y, np.c_[np.ones(len(y)), X])
        units = None if space.named is None else space.named.factorize()[0]
        return depends_on(y, axis, units)
    others = space.numbers(*axis.names) if one_each else None
    return others is not None and is_time(axis.times, others, y, left_out)
