import numpy as np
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
