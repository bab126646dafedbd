"""A panel: units and periods that together never repeat, and fill much of a grid."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from qmib.checks import Array
from qmib.workflow.preparing.detecting.axes import Axis
from qmib.workflow.preparing.detecting.evidence import LEVEL, follows, within
from qmib.workflow.preparing.numbers_or_text import Columns, fingerprint

FILLED = 0.4  # of the grid: this marked 14 real panels, and none of 44 cross-sections
DISTINCT = 0.98  # of the rows: a few may have been entered twice


class Grid(NamedTuple):
    unit: Hashable
    axis: Axis
    filled: float


def find_grid(labels: Columns, axes: list[Axis], y: Array) -> Grid | None:
    """Return the likeliest pairing of a column of ``labels`` with one of the axes."""
    n = len(y)
    axes = [
        axis for axis in axes if 2 - axis.calendar < axis.size <= n / 2
    ]  # 0 and 1 may be arms
    units = {name: column.factorize()[0] for name, column in labels.items() if axes}
    if not units:
        return None
    counts = np.array([codes.max() + 1 for codes in units.values()])
    longest = np.array([np.bincount(codes + 1).max() for codes in units.values()])
    grids, names = [], list(units)
    for axis in axes:
        cells = counts * axis.size
        # So many rows must be unlikely to miss each other by chance, in any pair tried.
        unlikely = n * n / (2 * np.maximum(cells, 1)) > np.log(
            len(units) * len(axes) / LEVEL
        )
        roomy = (longest * DISTINCT <= axis.size + 1) & (cells >= DISTINCT * n)
        for j in np.flatnonzero(
            unlikely & roomy & (FILLED * cells <= n) & (counts <= n / 1.5)
        ):
            taken = len(np.unique(units[names[j]] * (axis.size + 1) + axis.periods))
            if taken >= DISTINCT * n and names[j] not in axis.names:
                grids.append(Grid(names[j], axis, taken / cells[j]))

    def merit(grid: Grid) -> tuple[object, ...]:
        codes, axis, column = units[grid.unit], grid.axis, labels[grid.unit]
        # Of two counters, time is the one along which the outcome follows itself.
        serial = follows(within(y, codes), axis.periods, codes)
        # A label is text, or numbers close together. An area or a size is neither.
        spread = column.max() - column.min() if column.dtype == float else 0
        return (
            axis.calendar,
            grid.filled,
            serial,
            codes.max(),
            -spread,
            fingerprint(column),
        )

    return max(grids, key=merit, default=None)
