import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

import qmib


def test_least_squares_agrees_with_statsmodels(problem):
    theirs = sm.OLS(problem.y, problem.X.assign(one=1)).fit(method="qr")
    expected = np.c_[theirs.params, theirs.bse, theirs.conf_int(), theirs.pvalues][:-1]
    np.testing.assert_allclose(qmib.least_squares(problem.X, problem.y), expected, 1e-5)


def test_least_squares_with_very_different_scales():
    X = np.array([[1e7, 0], [-1e7, 0], [0, 1], [0, -1], [0, 0]])
    estimate = qmib.least_squares(X, [0, 0, 1, -1, 0.5])["estimate"]
    assert list(estimate) == pytest.approx([0, 1])


def test_clustered_errors_are_the_jackknife(problem):
    X, y, clusters = problem.X, problem.y, np.arange(40) % 7
    ours = qmib.least_squares(X, y, clusters=clusters)
    refits = [qmib.least_squares(X[clusters != g], y[clusters != g]) for g in range(7)]
    squares = sum((refit["estimate"] - ours["estimate"]) ** 2 for refit in refits)
    np.testing.assert_allclose(ours["se"], np.sqrt(squares * 6 / 7))
    half = stats.t.ppf(0.975, 6) * ours["se"]
    np.testing.assert_allclose(ours["upper"], ours["estimate"] + half)


def test_what_the_rows_cannot_determine_is_missing(problem):
    X = problem.X.assign(flat=1, again=problem.X["a"], rare=np.eye(40)[0])
    lower = qmib.least_squares(X, problem.y, clusters=np.arange(40))["lower"]
    assert list(lower.index[lower.isna()]) == ["a", "flat", "again", "rare"]
