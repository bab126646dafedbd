import json

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LassoLars, lars_path

import qmib
from tests.conftest import REFERENCE


def test_covariance_test_matches_r():
    r = json.loads((REFERENCE / "diabetes.json").read_text("utf-8"))
    answer = r["covariance_test"]
    ours = qmib.covariance_test(*qmib.diabetes(), sigma=r["ols"]["sigma"])
    assert list(ours.index) == answer["variables"]
    for column in ("statistic", "p_value"):
        np.testing.assert_allclose(ours[column], answer[column], atol=0.00005)
    estimated = qmib.covariance_test(*qmib.diabetes())["p_value"]
    np.testing.assert_allclose(estimated, (1 + 2 * ours["statistic"] / 431) ** -215.5)


def test_the_statistic_follows_its_definition_after_a_variable_leaves():
    X, y = qmib.diabetes(expanded=True)
    Z, y = stats.zscore(X.to_numpy()), (y - y.mean()).to_numpy()
    knots, _, path = lars_path(Z, y, method="lasso", max_iter=500)
    path[np.abs(path) < 1e-9] = 0
    assert ((path[:, :-1] != 0) & (path[:, 1:] == 0)).any()
    ours = qmib.covariance_test(X, y, sigma=1)["statistic"]
    for j in np.flatnonzero(path.any(axis=1) & (path[:, 1] == 0)):
        step = (path[j] != 0).argmax()
        before = Z[:, path[:, step - 1] != 0]
        without = LassoLars(knots[step]).fit(before, y).predict(before)
        gain = y @ (Z @ path[:, step] - without)
        assert ours[X.columns[j]] == pytest.approx(gain, rel=1e-5)
