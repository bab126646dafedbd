import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy.stats import zscore

import qmib


def test_double_ranking_agrees_with_statsmodels(case):
    full = sm.OLS(case.y, sm.add_constant(case.X.apply(zscore))).fit()
    ranking = qmib.double_ranking(case.X, case.y, "forward")
    assert list(ranking.index) == case.r["forward_order"]
    t_rank = full.tvalues[ranking.index].abs().rank(ascending=False)
    assert list(ranking["t_rank"]) == list(t_rank)
    size = (full.pvalues[ranking.index] < 0.05 / case.r["p"]).sum()
    size = size or ranking.attrs["shortlist"]
    assert ranking.attrs["shortlist"] == size > 0
    assert list(ranking["suspect"]) == list(
        (t_rank > size) & (ranking["entry_rank"] <= size)
    )


def test_double_ranking_still_screens_when_no_variable_is_significant():
    rng = np.random.default_rng(0)
    ranking = qmib.double_ranking(
        rng.standard_normal((37, 29)), rng.standard_normal(37)
    )
    assert ranking.attrs["shortlist"] == 6


def test_double_ranking_of_a_wide_table_and_its_labels():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((30, 60))).add_prefix("$cost_").add_suffix("$")
    ranking = qmib.double_ranking(X, X.iloc[:, :12].sum(axis=1), "lar", shortlist=10)
    assert ranking.attrs["ranked_by"] == "ridge"
    assert ranking["entry_rank"].count() == 29
    labels = [t for t in qmib.plot_double_ranking(ranking).texts if "$" in t.get_text()]
    assert (
        {t.get_text() for t in labels}
        == set(ranking.index[ranking["suspect"]])
        != set()
    )
    assert not any(t.get_parse_math() for t in labels)
