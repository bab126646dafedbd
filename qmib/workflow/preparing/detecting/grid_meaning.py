"""Decide what a grid is: a panel, one series in years and months, or a design."""

from collections.abc import Hashable

import pandas as pd

from qmib.files.column_types import FEW_LEVELS
from qmib.messages.advice import Settings
from qmib.messages.errors import InputError, Question
from qmib.workflow.preparing.detecting.axes import Axis
from qmib.workflow.preparing.detecting.grid import find_grid
from qmib.workflow.preparing.detecting.rank_tests import (
    LEAST_UNITS,
    LEVEL,
    clustering,
    ranks,
    within,
)
from qmib.workflow.preparing.detecting.search_space import Dependence, SearchSpace
from qmib.workflow.preparing.detecting.unnamed_series import depends_on

# The ratio below is a half in a quarterly random walk, and 1 or more in a panel.
NEARER = 0.75


def in_a_grid(space: SearchSpace) -> Dependence | None:
    years = [axis.names[0] for axis in space.axes if axis.calendar]
    labels = {
        name: column
        for name, column in space.free.items()
        if name not in years and (column.dtype != float or not (column % 1).any())
    }
    if space.named is not None:
        labels = {space.named.name: space.named}
    is_named = bool(space.roles.time) or space.named is not None
    if (grid := find_grid(labels, space.axes, space.y, is_named)) is None:
        return None
    units, time = labels[grid.unit], grid.axis.names
    if any(axis.names == [*time, grid.unit] for axis in space.axes):
        _check_one_series(space, grid.axis, units)
        return Dependence(None, False, [*time, grid.unit])
    if _are_days_and_months(units, space.columns[time[0]]):
        return None
    timed = bool(space.roles.time) or _periods_matter(space, grid.axis, units)
    # A few treatments, each with numbered replicates, fill a grid too.
    is_given = grid.unit in (space.roles.group, *space.roles.leave_out)
    sure = (
        is_given
        or space.roles.time
        or grid.axis.calendar
        or (units.nunique() > FEW_LEVELS and not grid.reversible)
    )
    if timed and not sure:
        raise InputError(_which_are_units(units, time[0]))
    if timed or (sure and units.nunique() >= LEAST_UNITS):
        # Without periods, numbers may be the levels of a factor, such as a dose.
        is_label = timed or is_given or units.dtype != float
        return Dependence(units, is_label, time if timed else [])
    return None


def _check_one_series(space: SearchSpace, years: Axis, parts: pd.Series) -> None:
    """Years, and numbers from 1 to 4 or 12, could also be so many firms."""
    if parts.dtype != float:  # the names of months
        return
    table = space.numbers(*years.names, parts.name).apply(ranks).assign(**{"": space.y})
    cells = table.groupby([years.periods, parts.to_numpy()]).mean()
    first, last = (cells.xs(end, level=1) for end in (1, parts.max()))
    # In one series, January is nearer to December than to the January before.
    ratios = (first - last.shift()).abs().mean() / first.diff().abs().mean()
    if ratios.median() < NEARER:
        return
    year = years.names[0]
    seen = f"Each year in {year!r} has one row for each value of {parts.name!r}."
    remedies: dict[str, Settings] = {
        "If those are parts of the year": {"time": f"{year}+{parts.name}"},
        "If they are firms or other units": {"group": parts.name},
    }
    raise InputError(Question(seen, remedies))


def _periods_matter(space: SearchSpace, axis: Axis, units: pd.Series) -> bool:
    """Say whether a grid's other side is time. A dose is a predictor instead."""
    codes = units.factorize()[0]
    if axis.names[0] in space.roles.leave_out:
        return depends_on(space.y, axis, codes)
    # Two numbers could as well be a treatment and its control.
    others_predict = space.predictors.keys() - {units.name, *axis.names}
    if not axis.written and (
        not others_predict or axis.size == 2 and not axis.calendar
    ):
        return False
    others = space.numbers(units.name, *axis.names)
    tests = (clustering(within(ranks(others[n]), codes), axis.periods) for n in others)
    others_move = any(test.p_value < LEVEL / others.shape[1] for test in tests)
    return others_move or (axis.calendar and depends_on(space.y, axis, codes))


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
