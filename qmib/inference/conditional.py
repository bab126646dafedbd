"""Intervals that are conditional on what the lasso chose."""

import math

import numpy as np
import pandas as pd

from qmib.checks import Column, Predictors, check_between
from qmib.inference.least_squares import noise_level, spare_rows
from qmib.inference.truncated import invert, upper_tail
from qmib.messages.errors import InputError
from qmib.methods.design import make_design
from qmib.methods.paths import lasso_signs

# A limit this few standard errors from the estimate is a knot, but for rounding.
AT_A_KNOT = 1e-6


def lasso_inference(
    X: Predictors,
    y: Column,
    lam: float,
    sigma: float | None = None,
    level: float = 0.9,
) -> pd.DataFrame:
    """Give intervals conditional on the lasso's variables and signs (Lee et al., 2016).

    The target is the selected model's coefficients, with X held fixed. The result is
    exact for independent normal errors of one variance, and a ``lam`` that was fixed
    without looking at ``y``. Cross-validation looks at ``y``. Without ``sigma``, it
    inverts the selective t-test (Fithian, Sun and Taylor, 2014), which is exact if the
    mean of ``y`` is linear in all of X.

    Args:
        X: Numeric predictors, in any units.
        y: The outcome.
        lam: λ in RSS/(2n) + λ‖β‖₁, on standardised columns.
        sigma: The errors' standard deviation; by default, full least squares' estimate.
        level: The coverage of each interval.

    Returns:
        A table indexed by the selected variables, in their own units: the refitted
        ``estimate``, ``lower``, ``upper`` and a two-sided ``p_value``.

    Example:
        >>> X, y = qmib.diabetes()
        >>> table = qmib.lasso_inference(X, y, lam=10)
        >>> table.loc["bmi", ["lower", "upper"]].round(1).tolist()
        [4.8, 7.1]
    """
    check_between("lam", lam, 0)
    check_between("level", level, 0, 1)
    design = make_design(X, y)
    df = spare_rows(design) if sigma is None else math.inf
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
    if np.minimum(-below, above).min() < AT_A_KNOT:
        raise InputError(
            f"lam = {lam} is at a knot of the path, where a variable enters or leaves "
            "and the intervals are unbounded. Fix lam without looking at the outcome."
        )

    rows = []
    for value, unit, down, up in zip(estimate, se, below, above, strict=True):
        tails = (1 - level) / 2, (1 + level) / 2
        lower, upper = (value - unit * invert(tail, down, up, df) for tail in tails)
        z = value / unit
        p_value = 2 * min(upper_tail(z, down, up, df), upper_tail(-z, -up, -down, df))
        rows.append([value, lower, upper, p_value])
    table = pd.DataFrame(rows, index, columns)
    table.iloc[:, :3] /= design.scale[active, None]
    return table
