import pandas as pd
import pytest

import qmib


def test_pooled_share_allows_for_dependence_within_a_replicate():
    hits = pd.Series([0, 1, 1, 0, 1])
    ones = pd.Series(1, hits.index)
    assert qmib.pooled_share(10 * hits, 10 * ones) == pytest.approx((0.6, hits.sem()))
