import numpy as np
import pytest

import qmib


def test_stability_paths_count_the_first_entrants(problem):
    stable = qmib.stability_selection(problem.X, problem.y, q=3, subsamples=30)
    np.testing.assert_allclose(stable.paths.sum(axis=1), [1, 2, 3])
    assert (stable.paths.diff().dropna() >= 0).all(axis=None)
    assert stable.selected[0] == "a"
    assert stable.bound == pytest.approx(9 / (0.5 * 8))


def test_stability_selection_keeps_within_its_bound_on_noise():
    def false_selections(rng):
        X, y = rng.standard_normal((40, 50)), rng.standard_normal(40)
        stable = qmib.stability_selection(X, y, q=5, subsamples=30)
        return len(stable.selected), stable.bound

    false, bound = np.mean(qmib.replicate(false_selections, 30, 0, n_jobs=1), axis=0)
    assert false < bound == 1
