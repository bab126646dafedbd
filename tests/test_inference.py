import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

import qmib
from qmib.inference.conditional import _upper_tail
from tests.conftest import REFERENCE


def test_conditional_intervals_match_r(case):
    answer = case.r["selective"]
    ours = qmib.lasso_inference(
        case.X, case.y, lam=answer["lambda"], level=answer["level"]
    )
    assert list(ours.index) == answer["variables"]
    for column in ("estimate", "lower", "upper"):
        per_sd = ours[column] * case.X[ours.index].std(ddof=0)
        assert ((per_sd - answer[column]).abs() / answer["sd"]).max() < 0.001
    one_sided = np.array(answer["p_one_sided"])
    two_sided = 2 * np.minimum(one_sided, 1 - one_sided)
    np.testing.assert_allclose(ours["p_value"], two_sided, rtol=1e-6)


@pytest.mark.parametrize("z", [-300, -8, -0.5, 0, 2, 40, 2000])
@pytest.mark.parametrize("room", [(-0.001, 5), (-2, np.inf), (-np.inf, 0.01), (-1, 1)])
def test_tail_agrees_with_scipy(z, room):
    expected = stats.truncnorm.sf(z, z + room[0], z + room[1])
    assert _upper_tail(z, *room) == pytest.approx(expected, rel=1e-6, abs=1e-15)


def test_conditional_intervals_follow_the_units(problem):
    before = qmib.lasso_inference(problem.X, problem.y, lam=0.1)
    after = qmib.lasso_inference(problem.X.iloc[:, ::-1] / 100, 3 * problem.y, lam=0.3)
    np.testing.assert_allclose(after[::-1], before * [300, 300, 300, 1], rtol=1e-6)


def test_empty_selection_unknown_sigma_and_a_knot():
    X, y = qmib.diabetes()
    empty = qmib.lasso_inference(X, y, lam=1000)
    assert empty.empty and list(empty) == ["estimate", "lower", "upper", "p_value"]
    with pytest.raises(ValueError, match="Pass sigma="):
        qmib.lasso_inference(X[:9], y[:9], lam=5)
    assert np.isfinite(qmib.lasso_inference(X[:9], y[:9], lam=5, sigma=50)).all(
        axis=None
    )
    knot = qmib.selection_path(X, y).lambdas[3]
    with pytest.raises(ValueError, match="at a knot"):
        qmib.lasso_inference(X, y, lam=knot * (1 - 1e-12))


def test_covariance_test_matches_r():
    r = json.loads((REFERENCE / "diabetes.json").read_text("utf-8"))
    answer = r["covariance_test"]
    ours = qmib.covariance_test(*qmib.diabetes(), sigma=r["ols"]["sigma"])
    assert list(ours.index) == answer["variables"]
    for column in ("statistic", "p_value"):
        np.testing.assert_allclose(ours[column], answer[column], atol=0.00005)
    estimated = qmib.covariance_test(*qmib.diabetes())["p_value"]
    np.testing.assert_allclose(estimated, (1 + 2 * ours["statistic"] / 431) ** -215.5)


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


def test_what_the_rows_cannot_determine_is_missing(problem):
    X = problem.X.assign(flat=1, again=problem.X["a"], rare=np.eye(40)[0])
    lower = qmib.least_squares(X, problem.y, clusters=np.arange(40))["lower"]
    assert list(lower.index[lower.isna()]) == ["a", "flat", "again", "rare"]


def test_a_split_hides_whole_groups_from_the_selector(problem):
    groups, seen = np.arange(40) % 10, []
    split = qmib.split_inference(
        problem.X, problem.y, lambda X, y: seen.extend(X.index) or ["a"], groups=groups
    )
    assert seen == list(split.selecting)
    assert sorted([*split.selecting, *split.estimating]) == list(range(40))
    assert not set(groups[split.selecting]) & set(groups[split.estimating])
    assert qmib.split_inference(problem.X, problem.y, lambda X, y: []).intervals.empty


def standard_errors_above_nominal(trial, level):
    covered = qmib.replicate(trial, 500, seed=0, n_jobs=1)
    share, error = qmib.pooled_share(
        pd.Series(map(sum, covered)), pd.Series(map(len, covered))
    )
    return (share - level) / error


def covers(intervals, target):
    return (intervals["lower"] <= target) & (target <= intervals["upper"])


@pytest.mark.parametrize(
    ("method", "low", "high"),
    [("conditional", -3, 3), ("simultaneous", 0, np.inf), ("naive", -np.inf, -3)],
)
def test_coverage_after_the_lasso(method, low, high):
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.standard_normal((60, 8)) + 0.5 * rng.standard_normal((60, 1)))
    mean, constant = X @ [0.3, -0.2, 0, 0, 0, 0, 0, 0], qmib.posi_constant(X)

    def trial(rng):
        y = mean + rng.standard_normal(60)
        intervals = qmib.lasso_inference(X, y, lam=0.15, sigma=1)
        chosen = intervals.index
        if method == "simultaneous":
            intervals = qmib.simultaneous_intervals(X, y, chosen, 1, constant=constant)
        elif method == "naive":
            intervals = qmib.least_squares(X[chosen], y, level=0.9)
        return covers(intervals, np.linalg.lstsq(X[chosen] - X[chosen].mean(), mean)[0])

    assert low < standard_errors_above_nominal(trial, 0.9) < high


def test_split_intervals_cover():
    beta = pd.Series([0.4, -0.3, 0.2] + [0.0] * 9)

    def trial(rng):
        X = pd.DataFrame(rng.standard_normal((80, 12)))
        y = X @ beta + rng.standard_normal(80)
        split = qmib.split_inference(X, y, lambda X, y: qmib.stepwise(X, y).selected)
        # With independent columns, every submodel has the true coefficients.
        return covers(split.intervals, beta[split.intervals.index].to_numpy())

    assert abs(standard_errors_above_nominal(trial, 0.95)) < 3


def test_split_intervals_allow_for_unequal_variances():
    def trial(rng):
        x = rng.standard_normal(400)
        y = x + x * rng.standard_normal(400)
        return covers(
            qmib.split_inference(x[:, None], y, lambda X, y: ["x0"]).intervals, 1
        )

    assert abs(standard_errors_above_nominal(trial, 0.95)) < 3


def test_pooled_share_allows_for_dependence_within_a_replicate():
    hits = pd.Series([0, 1, 1, 0, 1])
    ones = pd.Series(1, hits.index)
    assert qmib.pooled_share(10 * hits, 10 * ones) == pytest.approx((0.6, hits.sem()))


def test_stability_paths_count_the_first_entrants(problem):
    stable = qmib.stability_selection(problem.X, problem.y, q=3, subsamples=30)
    np.testing.assert_allclose(stable.paths.sum(axis=1), [1, 2, 3])
    assert (stable.paths.diff().dropna() >= 0).all(axis=None)
    assert stable.selected[0] == "a"
    assert stable.bound == pytest.approx(9 / (0.5 * 8))


def test_stability_selection_keeps_within_its_bound_on_noise():
    def false_selections(rng):
        X, y = rng.standard_normal((40, 50)), rng.standard_normal(40)
        stable = qmib.stability_selection(X, y, q=5, subsamples=30)
        return len(stable.selected), stable.bound

    false, bound = np.mean(qmib.replicate(false_selections, 30, 0, n_jobs=1), axis=0)
    assert false < bound == 1
