"""Inference that allows for the lasso's having chosen the variables."""

import math

import numpy as np
import pandas as pd
from scipy import stats
from scipy.optimize import brentq
from scipy.special import log_ndtr

from qmib.design import (
    PERFECT,
    Column,
    Design,
    Predictors,
    check_between,
    make_design,
    standardise,
)
from qmib.paths import lasso_signs
from qmib.walk import walk_design


def lasso_inference(
    X: Predictors,
    y: Column,
    lam: float,
    sigma: float | None = None,
    level: float = 0.9,
) -> pd.DataFrame:
    """Give intervals conditional on the lasso's variables and signs (Lee et al., 2016).

    The target is the selected model's coefficients, with X held fixed. The result is
    exact for independent normal errors, known ``sigma``, and a ``lam`` that was fixed
    without looking at ``y``. Cross-validation looks at ``y``. An estimated sigma is
    treated as known, which makes the intervals too short when few rows are spare.

    Args:
        X: Numeric predictors, in any units.
        y: The outcome.
        lam: λ in RSS/(2n) + λ‖β‖₁, on standardised columns.
        sigma: The errors' standard deviation; by default, full least squares' estimate.
        level: The coverage of each interval.

    Returns:
        A table indexed by the selected variables, in their own units: the refitted
        ``estimate``, ``lower``, ``upper`` and a two-sided ``p_value``.
    """
    check_between("lam", lam, 0)
    check_between("level", level, 0, 1)
    design = make_design(X, y)
    sigma = noise_level(design, sigma)
    active, signs = lasso_signs(design, lam)
    index = pd.Index([design.names[j] for j in active], name="variable")
    columns = ["estimate", "lower", "upper", "p_value"]
    if not active:
        return pd.DataFrame(index=index, columns=columns, dtype=float)

    contrasts = np.linalg.pinv(design.Z[:, active])
    inverse = contrasts @ contrasts.T
    estimate, se = contrasts @ design.y, sigma * np.sqrt(np.diag(inverse))
    # The selection stands while every lasso coefficient keeps its sign. Raising
    # estimate j by one standard error moves coefficient i away from 0 by drift[i, j].
    margin = signs * (estimate - len(design.y) * lam * inverse @ signs)
    drift = signs[:, None] * inverse * sigma**2 / se
    with np.errstate(divide="ignore", invalid="ignore"):
        room = -margin.clip(min=0)[:, None] / drift
    below = np.where(drift > 0, room, -np.inf).max(axis=0)
    above = np.where(drift < 0, room, np.inf).min(axis=0)
    if np.minimum(-below, above).min() < 1e-6:
        raise ValueError(
            f"lam = {lam} is at a knot of the path, where a variable enters or leaves "
            "and the intervals are unbounded. Fix lam without looking at the outcome."
        )

    rows = []
    for value, unit, down, up in zip(estimate, se, below, above, strict=True):
        tails = (1 - level) / 2, (1 + level) / 2
        lower, upper = (value - unit * _invert(tail, down, up) for tail in tails)
        z = value / unit
        p_value = 2 * min(_upper_tail(z, down, up), _upper_tail(-z, -up, -down))
        rows.append([value, lower, upper, p_value])
    table = pd.DataFrame(rows, index, columns)
    table.iloc[:, :3] /= design.scale[active, None]
    return table


def _upper_tail(z: float, below: float, above: float) -> float:
    """Return P(Z > z) for a standard normal confined to (z + below, z + above).

    This is SciPy's ``truncnorm.sf``, without the overhead that a simulation would feel.
    Logarithms of the smaller tail keep it accurate far from the mean.
    """
    if z < 0:
        return 1 - _upper_tail(-z, -above, -below)
    low, here, high = log_ndtr([-z - below, -z, -z - above])
    return math.exp(here - low) * math.expm1(high - here) / math.expm1(high - low)


def _invert(tail: float, below: float, above: float) -> float:
    """Find how many standard errors above the mean leaves this upper ``tail``."""
    reach = 40 + 40 / min(-below, above)
    return brentq(lambda z: _upper_tail(z, below, above) - tail, -reach, reach)


def covariance_test(
    X: Predictors, y: Column, sigma: float | None = None, steps: int | None = None
) -> pd.DataFrame:
    """Test each variable as it first enters the lasso path (Lockhart et al., 2014).

    The null hypothesis is that every signal has already entered. The statistic is then
    roughly Exp(1), or smaller. With sigma estimated, it is F(2, n - p - 1).

    Args:
        X: Numeric predictors.
        y: The outcome.
        sigma: The errors' standard deviation; by default, full least squares' estimate.
        steps: Test only this many entrants.

    Returns:
        A table indexed by variable, in order of entry: ``statistic`` and ``p_value``.
    """
    design = make_design(X, y)
    null = stats.f(2, spare_rows(design)) if sigma is None else stats.expon()
    sigma = noise_level(design, sigma)
    moves = walk_design(design, "lasso")
    active: set[int] = set()
    statistics: dict[int, float] = {}
    move = next(moves, None)
    while move and len(statistics) != steps:
        following = next(moves, None)
        if move.sign and move.column not in statistics:
            lam = following.lam if following else 0.0
            after = _covariance(design, [*active, move.column], lam)
            gain = after - _covariance(design, [*active], lam)
            statistics[move.column] = max(gain, 0) / sigma**2
        active ^= {move.column}
        move = following
    index = pd.Index([design.names[j] for j in statistics], name="variable")
    values = np.array(list(statistics.values()))
    return pd.DataFrame({"statistic": values, "p_value": null.sf(values)}, index)


def _covariance(design: Design, columns: list[int], lam: float) -> float:
    """Return the outcome's inner product with the lasso's fit on ``columns`` alone."""
    part = standardise(design.Z[:, columns], design.y, list(columns))
    active, signs = lasso_signs(part, lam)
    Z, y = part.Z[:, active], part.y
    return float(y @ Z @ np.linalg.solve(Z.T @ Z, y @ Z - len(y) * lam * signs))


def spare_rows(design: Design) -> int:
    """Return the residual degrees of freedom of full least squares."""
    return len(design.y) - 1 - int(np.linalg.matrix_rank(design.Z, rtol=1e-10))


def noise_level(design: Design, sigma: float | None) -> float:
    """Return ``sigma`` if it is given, and otherwise full least squares' estimate."""
    if sigma is not None:
        check_between("sigma", sigma, 0)
        return sigma
    slopes = np.linalg.lstsq(design.Z, design.y, rcond=1e-10)[0]
    length = np.linalg.norm(design.y - design.Z @ slopes)
    n, p = design.Z.shape
    if (spare := spare_rows(design)) < 1 or length <= PERFECT * np.linalg.norm(
        design.y
    ):
        raise ValueError(
            f"sigma cannot be estimated, because {p} columns fit these {n} rows "
            "perfectly. Pass sigma=, the standard deviation of the errors."
        )
    return float(length / np.sqrt(spare))
