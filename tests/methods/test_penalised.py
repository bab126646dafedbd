import numpy as np
import pytest
from scipy.stats import zscore

import qmib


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


def test_the_top_of_the_grid_selects_nothing(problem):
    for penalty in ("lasso", "elastic_net"):
        path = qmib.coefficient_path(problem.X, problem.y, penalty)
        assert not path.iloc[0].any() and path.iloc[1].any()


@pytest.mark.parametrize(("rows", "depth"), [(40, 1e-3), (7, 1e-2)])
def test_the_default_grids_span_their_paths(problem, rows, depth):
    X, y = problem.X[:rows], problem.y[:rows]
    grid = qmib.coefficient_path(X, y).index
    first_knot = X.corrwith(y).abs().max() * y.std(ddof=0)
    assert [grid[0], grid[-1]] == pytest.approx([first_knot, depth * first_knot])
    ridge = qmib.coefficient_path(X, y, "ridge")
    Z = zscore(X.to_numpy())
    fitted = Z @ np.linalg.lstsq(Z, y - y.mean(), rcond=1e-8)[0]
    ends = ridge.iloc[[0, -1]] @ Z.T
    np.testing.assert_allclose(ends, [0 * fitted, fitted], atol=0.02 * y.std())


def test_the_elastic_net_is_half_and_half_by_default(problem):
    fits = [qmib.fit(problem.X, problem.y, 0.1, "elastic_net", a) for a in (None, 0.5)]
    assert fits[0].coef.equals(fits[1].coef)
