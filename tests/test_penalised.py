import numpy as np
import pandas as pd
import pytest
from scipy.stats import zscore
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import ElasticNet, Lasso, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import qmib

PENALTIES = ["ridge", "lasso", "elastic_net"]


class BookRidge(Ridge):
    """scikit-learn's alpha is n times λ, and n differs from fold to fold."""

    def fit(self, X, y):
        model = Ridge(self.alpha * len(y)).fit(X, y)
        self.coef_, self.intercept_ = model.coef_, model.intercept_
        return self


def test_ridge_closed_form(problem):
    Z, y = zscore(problem.X.to_numpy()), problem.y.to_numpy()
    expected = np.linalg.solve(Z.T @ Z + 40 * 0.3 * np.eye(8), Z.T @ y)
    fit = qmib.fit(problem.X, problem.y, 0.3, "ridge")
    np.testing.assert_allclose(fit.standardised, expected)
    np.testing.assert_allclose(fit.predict(problem.X), y.mean() + Z @ expected)


@pytest.mark.parametrize("alpha", [0, 0.3, 1])
@pytest.mark.parametrize("rows", [4, 40])
def test_optimality_conditions(problem, alpha, rows):
    X, y, lam = problem.X[:rows], problem.y[:rows], 0.05
    fit = qmib.fit(X, y, lam, "elastic_net", alpha)
    beta = fit.standardised.to_numpy() / y.std(ddof=0)
    covariance = zscore(X.to_numpy()).T @ (y - fit.predict(X)) / rows / y.std(ddof=0)
    pull = covariance - lam * (1 - alpha) * beta
    kept = beta != 0
    np.testing.assert_allclose(pull[kept], lam * alpha * np.sign(beta[kept]), atol=1e-7)
    assert (np.abs(pull[~kept]) <= lam * alpha + 1e-7).all()


def test_lasso_matches_r(case):
    answer = case.r["selective"]
    fit = qmib.fit(case.X, case.y, answer["lambda"])
    assert fit.selected == answer["variables"]
    np.testing.assert_allclose(
        fit.standardised[fit.selected], answer["lasso_coef"], 1e-5
    )


@pytest.mark.parametrize("penalty", PENALTIES)
def test_units_and_column_order(problem, penalty):
    before = qmib.cross_validate(problem.X, problem.y, penalty).fit("1se")
    units = pd.Series(10.0 ** problem.rng.integers(-3, 4, 8), problem.X.columns)
    X = (problem.X * units).iloc[:, ::-1]
    after = qmib.cross_validate(X, 1000 * problem.y + 5, penalty).fit("1se")
    assert set(after.selected) == set(before.selected)
    np.testing.assert_allclose(
        (after.coef * units)[units.index], 1000 * before.coef, 1e-5
    )


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize(
    "splitter",
    [KFold(4, shuffle=True, random_state=1), GroupKFold(3), TimeSeriesSplit(3)],
)
def test_curve_matches_a_pipeline_in_grid_search(penalty, splitter):
    X, y = qmib.diabetes()
    groups = np.arange(442) % 11 if isinstance(splitter, GroupKFold) else None
    tight = {"tol": 1e-12, "max_iter": 100_000}
    net = ElasticNet(l1_ratio=0.4, **tight)
    model = {
        "ridge": TransformedTargetRegressor(BookRidge()),
        "lasso": TransformedTargetRegressor(Lasso(**tight)),
        "elastic_net": TransformedTargetRegressor(net, transformer=StandardScaler()),
    }[penalty]
    grid = np.geomspace(20, 0.01, 9)
    search = GridSearchCV(
        make_pipeline(StandardScaler(), model),
        {"transformedtargetregressor__regressor__alpha": grid},
        cv=splitter,
        scoring="neg_mean_squared_error",
    ).fit(X, y, groups=groups)
    mse = -search.cv_results_["mean_test_score"]
    se = search.cv_results_["std_test_score"] / np.sqrt(search.n_splits_ - 1)

    alpha = 0.4 if penalty == "elastic_net" else None
    cv = qmib.cross_validate(
        X, y, penalty, cv=splitter, groups=groups, alpha=alpha, lambdas=grid
    )
    np.testing.assert_allclose(cv.curve, np.c_[mse, se], rtol=1e-4)
    assert cv.lam_min == grid[search.best_index_]
    assert cv.lam_1se == grid[mse <= (mse + se)[search.best_index_]].max()
    np.testing.assert_allclose(cv.fit().predict(X), search.predict(X), rtol=1e-5)


def test_groups_alone_keep_groups_together():
    world = qmib.load_world()
    folds = GroupKFold(5, shuffle=True, random_state=0).split(
        world.X, groups=world.country
    )
    by_hand = qmib.cross_validate(world.X, world.y, cv=list(folds))
    assert qmib.cross_validate(world.X, world.y, groups=world.country).curve.equals(
        by_hand.curve
    )


def test_the_top_of_the_grid_selects_nothing(problem):
    for penalty in ("lasso", "elastic_net"):
        path = qmib.coefficient_path(problem.X, problem.y, penalty)
        assert not path.iloc[0].any() and path.iloc[1].any()


def test_duplicates_and_a_column_that_is_constant_in_a_fold(problem):
    X = problem.X.assign(again=problem.X["a"], rare=np.eye(40)[0], flat=0.1)
    lasso = qmib.cross_validate(X, problem.y)
    assert np.isfinite(lasso.curve).all(axis=None)
    assert lasso.fit().left_out == {"again": "duplicate of a", "flat": "constant"}
    ridge = qmib.fit(X, problem.y, 0.1, "ridge").coef
    assert ridge["again"] == pytest.approx(ridge["a"]) and ridge["flat"] == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"penalty": "net"}, "'ridge', 'lasso', 'elastic_net'"),
        ({"alpha": 0.5}, "for the elastic net only"),
        ({"penalty": "elastic_net", "alpha": 2}, "between 0 and 1"),
        ({"lambdas": [1, 0]}, "above 0"),
        ({"groups": [1, 2]}, "442 rows but groups has 2"),
        ({"groups": [1, None] * 221}, "groups has missing"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        qmib.cross_validate(*qmib.diabetes(), **options)
