import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import qmib


def test_pooled_share_allows_for_dependence_within_a_replicate():
    hits = pd.Series([0, 1, 1, 0, 1])
    ones = pd.Series(1, hits.index)
    assert qmib.pooled_share(10 * hits, 10 * ones) == pytest.approx((0.6, hits.sem()))


def test_pooled_share_is_a_mean_with_clustered_errors():
    hits, counts = pd.Series([1, 6, 0, 3]), pd.Series([2, 9, 4, 3])
    tries = np.concatenate(
        [np.arange(n) < k for k, n in zip(hits, counts, strict=True)]
    )
    clusters = {"groups": np.repeat(range(4), counts)}
    mean = sm.OLS(1.0 * tries, np.ones(18)).fit(cov_type="cluster", cov_kwds=clusters)
    assert qmib.pooled_share(hits, counts) == pytest.approx((*mean.params, *mean.bse))


def test_simulate_gathers_rows_at_every_setting_on_the_same_luck():
    def trial(rng, shift, scale):
        draw = rng.random()
        return [{"x": shift + scale * draw}, {"x": 0.0, "extra": True}]

    results = qmib.simulate(trial, 3, seed=1, shift=[0, 10], scale=[1, 2])
    draws = np.array(qmib.replicate(lambda rng: rng.random(), 3, seed=1))
    first = results[results["extra"].isna()]
    assert len(results) == 24 and first["run"].tolist() == [0, 1, 2] * 4
    assert np.allclose(first["x"], np.r_[draws, 2 * draws, 10 + draws, 10 + 2 * draws])


def test_simulate_names_a_students_slip():
    with pytest.raises(qmib.InputError, match=r"n=\[5\]"):
        qmib.simulate(lambda rng, n: {"x": n}, 2, 0, n=5)
    with pytest.raises(qmib.InputError, match="returned float"):
        qmib.simulate(lambda rng: 0.5, 2, 0)
