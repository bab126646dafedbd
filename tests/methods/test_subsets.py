from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import qmib


@pytest.mark.parametrize("criterion", ["aic", "bic"])
@pytest.mark.parametrize("seed", range(4))
def test_it_agrees_with_fitting_every_subset(seed, criterion):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.standard_normal((20, 6)) + rng.standard_normal((20, 1)))
    y = X[0] - X[3] + rng.standard_normal(20)
    sets = [list(c) for size in range(7) for c in combinations(X, size)]
    fits = [sm.OLS(y, X[columns].assign(one=1.0)).fit() for columns in sets]
    best = np.argmin([getattr(fit, criterion) for fit in fits])
    found = qmib.best_subset(X * 10.0 ** rng.integers(-6, 6, 6), y, criterion)
    assert found.selected == sets[best]
    assert found.rss == pytest.approx(fits[best].ssr)


def test_it_finds_a_pair_that_forward_selection_misses():
    a, b, error = np.random.default_rng(0).standard_normal((3, 60))
    X = pd.DataFrame({"a": a, "near a": a + b / 50, "same": 2 * a, "flat": 1})
    y = b + error / 10
    assert qmib.stepwise(X, y, criterion="bic").selected == []
    found = qmib.best_subset(X, y, "bic")
    assert found.selected == ["a", "near a"] and set(found.left_out) == {"same", "flat"}


def test_a_perfect_fit_is_no_candidate_and_too_many_columns_are_refused():
    rng = np.random.default_rng(0)
    found = qmib.best_subset(rng.random((6, 9)), rng.random(6), "aic")
    assert found.saturated and len(found.selected) < 5
    with pytest.raises(ValueError, match="the limit is 22"):
        qmib.best_subset(rng.random((50, 23)), rng.random(50))
