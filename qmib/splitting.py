"""Sample splitting: choose the model on some rows, and estimate it on the others."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import stats

from qmib.design import (
    COLLINEAR,
    Array,
    Column,
    Predictors,
    check_between,
    check_data,
    group_codes,
    standardise,
)

Selector = Callable[[pd.DataFrame, pd.Series], Sequence[Hashable]]


@dataclass(frozen=True)
class Split:
    """Intervals from a split sample, and which rows did what.

    Attributes:
        intervals: As from :func:`least_squares`, on the estimating rows.
        selecting: The positions of the rows that chose the variables.
        estimating: The positions of the rest.
    """

    intervals: pd.DataFrame
    selecting: Array = field(repr=False)
    estimating: Array = field(repr=False)


def split_inference(
    X: Predictors,
    y: Column,
    select: Selector,
    *,
    groups: Column | None = None,
    level: float = 0.95,
    seed: int = 0,
) -> Split:
    """Let ``select`` see a random half of the data, and fit its choice to the rest.

    The target is the selected model's coefficients in the population. The standard
    errors are the jackknife's, so the errors' variance need not be constant.

    Args:
        X: Numeric predictors.
        y: The outcome.
        select: Any function that takes predictors and an outcome and returns names.
        groups: Each row's group. Groups stay whole, and the errors are clustered.
        level: The coverage of each interval.
        seed: Decides the split. Fix it before looking at the result.
    """
    check_between("level", level, 0, 1)
    values, outcome, names = check_data(X, y)
    index = X.index if isinstance(X, pd.DataFrame) else None
    frame, response = pd.DataFrame(values, index, names), pd.Series(outcome, index)
    codes = group_codes(X, groups)
    first = random_half(codes, np.random.default_rng(seed))
    chosen = list(select(frame[first], response[first]))
    clusters = codes[~first]
    intervals = least_squares(frame[~first][chosen], response[~first], level, clusters)
    return Split(intervals, np.flatnonzero(first), np.flatnonzero(~first))


def random_half(codes: Array, rng: np.random.Generator) -> Array:
    """Mark the rows of a random half, rounded down, of the groups in ``codes``."""
    count = codes.max() + 1
    if count < 4:
        raise ValueError(f"Halving needs at least 4 rows or groups; there are {count}.")
    return (rng.permutation(count) < count // 2)[codes]


def least_squares(
    X: Predictors, y: Column, level: float = 0.95, clusters: Column | None = None
) -> pd.DataFrame:
    """Return ordinary intervals, valid only if these rows did not choose the columns.

    With ``clusters``, the standard errors come from leaving out one cluster at a time
    (the jackknife), which allows unequal variances and dependence within a cluster.

    Returns:
        A table indexed by variable: ``estimate``, ``se``, ``lower``, ``upper`` and
        ``p_value``. What these rows cannot determine is left missing.
    """
    check_between("level", level, 0, 1)
    columns = ["estimate", "se", "lower", "upper", "p_value"]
    if np.shape(X)[1:] == (0,):
        return pd.DataFrame(columns=columns, dtype=float).rename_axis("variable")
    design = standardise(*check_data(X, y), keep_duplicates=True)
    n = len(design.y)
    U, d, Vt = np.linalg.svd(np.c_[np.ones(n), design.Z], full_matrices=False)
    keep = d > COLLINEAR * d[0]
    if keep.sum() >= n:
        raise ValueError(
            f"{n} rows are too few to estimate {len(design.names)} slopes."
        )
    U, to_slopes = U[:, keep], (Vt[keep].T / d[keep])[1:]
    residual = design.y - U @ (design.y @ U)
    if clusters is None:
        df = n - keep.sum()
        variance = (to_slopes**2).sum(axis=1) * (residual @ residual) / df
    else:
        codes = group_codes(X, clusters)
        df, variance = codes.max(), _jackknife(U, to_slopes, residual, codes)

    determined = (Vt[keep] ** 2).sum(axis=0)[1:] > 1 - COLLINEAR
    estimate = np.where(determined, to_slopes @ (design.y @ U), np.nan) / design.scale
    se = np.where(determined, np.sqrt(variance), np.nan) / design.scale
    half = stats.t.ppf((1 + level) / 2, df) * se
    p_value = 2 * stats.t.sf(np.abs(estimate / se), df)
    table = np.column_stack([estimate, se, estimate - half, estimate + half, p_value])
    result = pd.DataFrame(table, design.names, columns).reindex(design.all_names)
    return result.rename_axis("variable")


def _jackknife(U: Array, to_slopes: Array, residual: Array, codes: Array) -> Array:
    """Return each slope's variance over fits that omit one cluster, by algebra."""
    count = codes.max() + 1
    if count < 2:
        raise ValueError("Clustered standard errors need at least 2 clusters.")
    total = np.zeros(len(to_slopes))
    for rows in pd.Series(codes).groupby(codes).indices.values():
        left, root, right = np.linalg.svd(U[rows], full_matrices=False)
        effect = to_slopes @ right.T
        # Leverage 1 marks a direction that only this cluster can estimate.
        alone = 1 - root**2 < COLLINEAR
        pull = root * (residual[rows] @ left) / np.where(alone, np.inf, 1 - root**2)
        total += (effect @ pull) ** 2
        total[(np.abs(effect[:, alone]) > COLLINEAR).any(axis=1)] = np.nan
    return total * (count - 1) / count
