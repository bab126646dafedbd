"""A column that only rises or falls with the outcome is the outcome by another name."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from qmib.checks import Array
from qmib.files.column_types import FEW_LEVELS
from qmib.workflow.preparing.column_readers import Columns

COPY = "a copy of the outcome"
BEYOND_CHANCE = 30  # rows: fewer can fall into perfect order under a strong relation
RARER = 5  # rows must differ from the commonest value, or the order could be luck
EXACT = 1e-3  # of a column's spread: a smaller residual is rounding


def find_copies(
    columns: Columns, y: pd.Series, times: pd.Series | None
) -> list[Hashable]:
    """Name the monotone copies, such as a logarithm, other units or bands."""
    # Whatever only rises with time is in order with whatever else does.
    trends = times is not None and in_order(times.rank().to_numpy(), y.to_numpy())
    found = []
    for name, x in columns.items():
        if x.dtype != float:  # a few words take the order of their mean outcomes
            x = y.groupby(x).transform("mean") if x.nunique() <= FEW_LEVELS else 0 * y
        if in_order(x.to_numpy(), y.to_numpy()):
            is_telling = (x + y).count() >= BEYOND_CHANCE and not trends
            forms = (x, y), (_log(x), y), (x, _log(y))
            if is_telling or any(a.corr(b) ** 2 > 1 - EXACT**2 for a, b in forms):
                found.append(name)
    return found


def in_order(x: Array, y: Array) -> bool:
    """Say whether sorting by one column sorts the other, in the rows that have both."""
    x, y = x[both := np.isfinite(x + y)], y[both]
    coarse, fine = sorted((x, y), key=lambda values: len(np.unique(values)))
    if len(x) - np.unique(coarse, return_counts=True)[1].max(initial=0) < RARER:
        return False
    for rising in fine, -fine:
        order = np.lexsort([rising, coarse])
        steps, crosses = np.diff(rising[order]), np.diff(coarse[order]) > 0
        if (steps >= 0).all():
            # A cut falls anywhere, but a strong yes/no predictor leaves a clear gap.
            inside, across = steps[~crosses].max(initial=0), steps[crosses].min()
            return bool(across > 0 and not 0 < inside < across)
    return False


def logarithm_of(y: pd.Series, columns: Columns) -> Hashable | None:
    """Name the column whose natural logarithm the outcome is, if there is one."""
    logs = {
        n: np.log(x) for n, x in columns.items() if x.dtype == float and x.min() > 0
    }
    return next((n for n in logs if (y - logs[n]).abs().mean() < y.std() / 100), None)


def _log(x: pd.Series) -> pd.Series:
    return np.log(x) if x.min() > 0 else x
