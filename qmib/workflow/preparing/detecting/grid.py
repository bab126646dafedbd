"""A panel: units and periods that together never repeat, and fill much of a grid."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from qmib.checks import Array
from qmib.workflow.preparing.column_readers import Columns, fingerprint
from qmib.workflow.preparing.detecting.axes import Axis
from qmib.workflow.preparing.detecting.rank_tests import (
    LEAST_UNITS,
    LEVEL,
    REPEATED,
    follows,
    within,
)

FILLED = 0.4  # of the grid: this marked 14 real panels, and none of 44 cross-sections
MANY_MORE = 3  # a panel often has this many units for each period, seldom the reverse
DISTINCT = 0.98  # of the rows: a few may have been entered twice


class Grid(NamedTuple):
    unit: Hashable
    axis: Axis
    filled: float
    reversible: bool = False  # whether the units could as well be the periods


def find_grid(labels: Columns, axes: list[Axis], y: Array, named: bool) -> Grid | None:
    """Return the likeliest pairing of a column of ``labels`` with one of the axes.

    If the reader ``named`` the time or the units, no order need show.
    """
    n = len(y)
    axes = [axis for axis in axes if 1 < axis.size <= n / 2]
    units = {name: column.factorize()[0] for name, column in labels.items() if axes}
    if not units:
        return None
    counts = np.array([codes.max() + 1 for codes in units.values()])
    longest = np.array([np.bincount(codes + 1).max() for codes in units.values()])
    grids, names = [], list(units)
    for axis in axes:
        cells = counts * axis.size
        # So many rows must be unlikely to miss each other by chance, in any pair tried.
        unlikely = n * n > 2 * cells * np.log(len(units) * len(axes) / LEVEL)
        roomy = (longest * DISTINCT <= axis.size + 1) & (cells >= DISTINCT * n)
        full = (FILLED * cells <= n) & (REPEATED * counts <= n)
        for j in np.flatnonzero(unlikely & roomy & full):
            taken = len(np.unique(units[names[j]] * (axis.size + 1) + axis.periods))
            if taken >= DISTINCT * n and names[j] not in axis.names:
                grids.append(Grid(names[j], axis, taken / cells[j]))

    def merit(grid: Grid) -> tuple[float, ...]:
        codes, axis, column = units[grid.unit], grid.axis, labels[grid.unit]
        # Of two counters, time is the one along which the outcome follows itself.
        serial = follows(within(y, codes), axis.periods, codes)
        # A label is text, or numbers close together. An area or a size is neither.
        spread = column.max() - column.min() if column.dtype == float else 0
        return (
            axis.calendar,
            grid.filled,
            serial,
            codes.max() + 1,
            -spread,
            fingerprint(column),
        )

    # Two or three long series must show their order. Otherwise, they are the periods.
    def is_plausible(grid: Grid) -> bool:
        calendar, _, serial, count, *_ = merit(grid)
        return bool(calendar or serial or count >= LEAST_UNITS or named)

    if (best := max(filter(is_plausible, grids), key=merit, default=None)) is None:
        return None
    count = labels[best.unit].nunique()
    reversible = count < MANY_MORE * best.axis.size and any(
        (grid.unit, grid.axis.names) == (best.axis.names[0], [best.unit])
        and merit(grid)[:3] == merit(best)[:3]
        for grid in grids
    )
    return best._replace(reversible=reversible)
