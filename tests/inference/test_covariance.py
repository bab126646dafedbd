import json

import numpy as np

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
