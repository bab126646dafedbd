"""The two paths that have a formula: those of linear ridge and the linear lasso."""

from functools import partial

import numpy as np

from qmib.checks import Array
from qmib.methods.design import break_tie
from qmib.methods.engine.losses import Loss, Squared
from qmib.methods.engine.penalty import Penalty
from qmib.methods.walk import Moments, lasso_path


def exact_path(loss: Loss, penalty: Penalty, lambdas: Array) -> Array | None:
    """Return the coefficients for each falling λ, or None if there is no formula."""
    if not isinstance(loss, Squared):
        return None
    if penalty.alpha == 0:
        return _ridge(loss, penalty, lambdas)
    if penalty.alpha == 1 and not penalty.grouped:
        return _lasso(loss, penalty, lambdas)
    return None


def _lasso(loss: Squared, penalty: Penalty, lambdas: Array) -> Array:
    Q, gram = loss.Q, loss.gram

    # A walk expects n - 1 dimensions, but here the intercept is one of the columns.
    ties = partial(break_tie, Q.T, loss.y)
    wide = Q if gram is None else None
    rows = (Q if gram is None else gram).__getitem__
    moments = Moments(loss.n + 1, 1, loss.covariances, rows, ties, wide)
    return lasso_path(moments, penalty.weight, lambdas)


def _ridge(loss: Squared, penalty: Penalty, lambdas: Array) -> Array:
    free = penalty.weight == 0
    U, d, Vt = penalised_svd(loss, penalty)
    path = np.zeros((len(lambdas), len(free)))
    shrunk = (Vt @ loss.y) * d / (d**2 + loss.n * lambdas[:, None])
    path[:, ~free] = shrunk @ U.T / np.sqrt(penalty.weight[~free])
    path[:, free] = loss.covariances[free] - path @ (loss.Q @ loss.Q[free].T) / loss.n
    return path


def penalised_svd(loss: Loss, penalty: Penalty) -> tuple[Array, Array, Array]:
    """Decompose what the penalised columns add to the free, which are uncorrelated."""
    free, rest = loss.Q[penalty.weight == 0], loss.Q[penalty.weight > 0]
    rest -= rest @ free.T @ free / loss.n
    rest /= np.sqrt(penalty.weight[penalty.weight > 0, None])
    return np.linalg.svd(rest, full_matrices=False)
