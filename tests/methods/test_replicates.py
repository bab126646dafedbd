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
