"""Do rows that share a code, or follow one another, have alike values?

The values are ranks, so that no outlier decides.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from qmib.checks import Array

LEVEL = 0.01  # of each test: a false alarm costs power, or a needless question
MATERIAL = 0.2  # a smaller correlation between neighbours hardly moves an interval
LEAST_UNITS = 4  # each half of a split sample needs two
CERTAIN = 1e-6  # the level for repeats, since ties can also come about by chance
REPEATED = 1.5  # rows to a value, on average: with fewer, a column is no set of units
CURVE = 4  # the columns of a cubic, which is as gentle a curve as can turn twice


class Clustering(NamedTuple):
    """The F-test for equal means, and the share of the variance that clusters hold."""

    p_value: float
    share: float


def ranks(column: pd.Series) -> Array:
    """Return ranks from -0.5 to 0.5, with 0 for what is missing."""
    return (column.rank(pct=True) - 0.5).fillna(0).to_numpy(float)


def curve(x: Array) -> Array:
    """Return the columns of a gentle curve in ``x``: a line, if it has few values."""
    return np.vander(x, CURVE if len(np.unique(x)) >= 2 * CURVE else 2)


def residual(values: Array, design: Array) -> Array:
    return values - design @ np.linalg.lstsq(design, values)[0]


def within(values: Array, codes: Array) -> Array:
    """Subtract the mean of the rows that share each code, -1 included."""
    means = np.bincount(codes + 1, values) / np.maximum(np.bincount(codes + 1), 1)
    return values - means[codes + 1]


def clustering(values: Array, codes: Array, beyond: Array | None = None) -> Clustering:
    """Test whether the codes' means differ by more than the design ``beyond`` allows.

    A row that is alone with its code says nothing about that, and is passed over.
    """
    sizes = np.bincount(codes + 1)
    shared = (sizes[codes + 1] > 1) & (codes >= 0)
    design = (np.ones((len(codes), 1)) if beyond is None else beyond)[shared]
    (n, used), count = design.shape, np.count_nonzero(sizes[1:] > 1)
    if count <= used:
        return Clustering(1.0, 0.0)
    inside = np.sum(within(values, codes)[shared] ** 2)
    between = np.sum(residual(values[shared], design) ** 2) - inside
    if np.isclose(between, 0):
        return Clustering(1.0, 0.0)
    noise = inside / (n - count)
    with np.errstate(divide="ignore"):
        p_value = stats.f.sf(between / (count - used) / noise, count - used, n - count)
    excess = (between / (count - used) - noise) * count / n
    return Clustering(float(p_value), float(excess / values.var()))


def follows(values: Array, periods: Array, units: Array | None = None) -> bool:
    """Say whether each value is like the one before it, in its own unit."""
    units = 0 * periods if units is None else units
    order = np.lexsort([periods, units])
    same = np.diff(units[order]) == 0
    before, after = values[order][:-1][same], values[order][1:][same]
    if len(before) < 3 or np.isclose(before.std() * after.std(), 0):
        return False
    r, p_value = stats.pearsonr(before, after, alternative="greater")
    return bool(p_value < LEVEL and r > MATERIAL)
