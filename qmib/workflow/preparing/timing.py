"""Find the controls that are another column in another period, or that mark a start."""

from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd

from qmib.workflow.preparing.rounding import (
    EXACT,
    LEAST_VALUES,
    correlations,
    logarithm,
)

FURTHEST = 12  # periods of lead or lag: a year of months
MOSTLY = 0.75  # of a dummy's variance: start dates are often rounded in two ways
NEAR = 0.25  # of the outcome's spread: two sources for one figure differ by less


def shifted(
    X: pd.DataFrame, column: pd.Series, group: pd.Series, period: pd.Series
) -> list[Hashable]:
    """Name the leads, lags and changes of a ``column``."""
    cells = column.groupby([group, period]).mean()
    steps = [k for k in range(-FURTHEST, FURTHEST + 1) if k]
    moved = pd.DataFrame(
        {
            k: cells.reindex(pd.MultiIndex.from_arrays([group, period + k])).to_numpy()
            for k in steps
        }
    )
    moved["change"] = column.to_numpy() - moved[-1]
    moved = moved.loc[:, moved.notna().mean() > 1 / 3]
    if X.empty or moved.empty:
        return []
    own, *others = (
        np.abs(correlations(np.c_[column, X], moved.to_numpy())) > 1 - EXACT**2
    )
    # A steady trend is its own lag, and so is any other steady trend.
    return list(X.columns[(others & ~own).any(axis=1)])


def follows_the_start(
    X: pd.DataFrame, d: pd.Series, group: pd.Series, period: pd.Series
) -> list[Hashable]:
    """Name the columns that the time since a group's treatment began settles."""
    since = (period - period.where(d == 1).groupby(group).transform("min")).fillna(
        np.inf
    )
    if d.nunique() != 2 or LEAST_VALUES * since.nunique() >= len(d):
        return []
    return [
        name
        for name, x in X.items()
        if explained(x, since)
        > (MOSTLY if x.nunique() == 2 else 1 - EXACT)
        > explained(x, period)
    ]


def explained(x: pd.Series, by: pd.Series) -> float:
    """Return the share of a column's variance that lies between these categories."""
    return float(x.groupby(by).transform("mean")[x.notna()].var() / (x.var() or 1))


def second_measures(X: pd.DataFrame, y: pd.Series) -> Iterator[Hashable]:
    """Yield the outcome from another source, which the treatment moves as well.

    This is for panels. Elsewhere it is likely to be a baseline, and a proper control.
    """
    for name, x in X.items():
        gaps = (y[X.index] - form for form in (x, logarithm(x.to_numpy())))
        if any(
            gap.count() > len(gap) / 2 and (gap**2).mean() < NEAR**2 * y.var()
            for gap in gaps
        ):
            yield name
