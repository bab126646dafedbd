from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

import qmib


def test_posi_constant_in_the_cases_that_have_a_formula():
    rng = np.random.default_rng(0)
    orthogonal = np.linalg.qr(stats.zscore(rng.standard_normal((30, 5))))[0]
    exact = stats.norm.ppf((1 + 0.9**0.2) / 2)
    assert qmib.posi_constant(orthogonal, draws=100_000) == pytest.approx(
        exact, abs=0.015
    )
    single = qmib.posi_constant(orthogonal[:, :1], df=4, draws=100_000)
    assert single == pytest.approx(stats.t.ppf(0.95, 4), abs=0.03)
    many = qmib.posi_constant(rng.standard_normal((50, 20)), df=29)
    assert many == pytest.approx(np.sqrt(20 * stats.f.ppf(0.9, 20, 29)))


def test_simultaneous_intervals_are_least_squares_intervals_stretched():
    X, y = qmib.diabetes()
    ours = qmib.simultaneous_intervals(X, y, list(X))
    full = sm.OLS(y, X.assign(one=1)).fit()
    half = qmib.posi_constant(X, df=431) * full.bse[X.columns]
    np.testing.assert_allclose(ours["upper"], full.params[X.columns] + half)
    with pytest.raises(ValueError, match="'weight' cannot be in the model"):
        qmib.simultaneous_intervals(X, y, ["weight"])


def test_the_constant_is_a_quantile_of_the_largest_t_in_any_submodel():
    rng = np.random.default_rng(0)
    X = stats.zscore(rng.standard_normal((20, 4)).cumsum(axis=1).cumsum(axis=1))
    errors, largest = rng.standard_normal((20, 100_000)), 0
    for mask in list(product([False, True], repeat=4))[1:]:
        inverse = np.linalg.inv(X[:, mask].T @ X[:, mask])
        t = inverse @ X[:, mask].T @ errors / np.sqrt(np.diag(inverse))[:, None]
        largest = np.maximum(largest, np.abs(t).max(axis=0))
    constant = qmib.posi_constant(X, level=0.8, draws=100_000)
    assert (largest < constant).mean() == pytest.approx(0.8, abs=0.006)


def test_a_submodel_with_known_noise_gets_scheffes_interval_among_many_columns():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.standard_normal((30, 15))), rng.standard_normal(30)
    ours = qmib.simultaneous_intervals(X, y, [3, 5], sigma=2, level=0.8)
    fit = sm.OLS(y, X[[3, 5]].assign(one=1)).fit()
    half = np.sqrt(stats.chi2.ppf(0.8, 15) / fit.scale) * 2 * fit.bse
    np.testing.assert_allclose(ours["lower"], (fit.params - half)[[3, 5]])
