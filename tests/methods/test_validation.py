import numpy as np
import pandas as pd
import pytest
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


def test_the_best_mixture_wins(problem):
    def tuned(alpha):
        return qmib.cross_validate(problem.X, problem.y, "elastic_net", alpha=alpha)

    errors = {alpha: tuned(alpha).curve["mse"].min() for alpha in (0.1, 0.5, 0.9, 1)}
    assert tuned(None).alpha == min(errors, key=errors.get)


def test_the_seed_shuffles_the_folds(problem):
    folds = KFold(5, shuffle=True, random_state=7)
    by_seed = qmib.cross_validate(problem.X, problem.y, seed=7)
    assert by_seed.curve.equals(
        qmib.cross_validate(problem.X, problem.y, cv=folds).curve
    )
