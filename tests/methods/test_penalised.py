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
