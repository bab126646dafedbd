"""The covariance test of each variable that enters the lasso path."""

import numpy as np
import pandas as pd
from scipy import stats

from qmib.checks import Column, Predictors
from qmib.inference.least_squares import noise_level, spare_rows
from qmib.methods.design import Design, make_design, standardise
from qmib.methods.paths import lasso_signs
from qmib.methods.walk import walk_design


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

    Example:
        >>> X, y = qmib.diabetes()
        >>> qmib.covariance_test(X, y)["p_value"].round(3).head(4).to_dict()
        {'bmi': 0.0, 's5': 0.0, 'bp': 0.004, 's3': 0.003}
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
