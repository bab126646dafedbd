"""What the rows of a period, or of a group, have in common."""

import numpy as np
import pandas as pd

from qmib.checks import Array
from qmib.methods.design import imputed

ABSORBED = 1e-6  # of a column's spread: less than this is left over from rounding
CONVERGED = 1e-10  # of a column's standard deviation: far below any printed digit
MOST_ROUNDS = 500  # even a very unbalanced panel needs fewer


def means_by(values: Array, codes: Array) -> Array:
    """Return the columns' means for each code from 0, passing over missing values."""
    means = pd.DataFrame(values).groupby(codes).mean()
    return imputed(means.reindex(range(codes.max() + 1)).to_numpy())


def demean(values: Array, codes: Array) -> Array:
    """Subtract from each row the mean of those that share its code."""
    return values - means_by(values, codes)[codes].reshape(values.shape)


def period_effects(values: Array, periods: Array, groups: Array | None) -> Array:
    """Return what each period adds to each column, apart from the groups in it.

    These are the period coefficients of least squares with a dummy for every period and
    every group. In a balanced panel they are found in one round.
    """
    effects = means_by(values, periods)
    if groups is None:
        return effects
    settled = CONVERGED * np.nan_to_num(pd.DataFrame(values).std().to_numpy())
    for _ in range(MOST_ROUNDS):
        own = means_by(values - effects[periods], groups)[groups]
        effects, before = means_by(values - own, periods), effects
        if (np.abs(effects - before) <= settled).all():
            break
    return effects
