"""Newton's step, and two short cuts that take it where a good guess is at hand."""

import numpy as np
from scipy.linalg.lapack import dgesv, dposv, dpotrs

from qmib.checks import Array
from qmib.methods.engine.losses import Loss, Point
from qmib.methods.engine.penalty import Penalty, Slope

DEAR = 500_000  # operations: with fewer, second derivatives are not worth keeping
ROUNDS = 8  # of a short cut, after which the solver takes over
LONGEST = 0.2  # of the coefficients' size: a longer step may be far off
FEW_CALLS = 5_000_000  # operations in a step: with more, the calls hardly count
SHORTEST = 1e-9  # a term's length is taken to be at least this


class Newton:
    """Steps that use the loss's second derivatives at one point, however far they go.

    Attributes:
        is_dear: Whether those took long enough to form to be worth using again.
    """

    def __init__(self, loss: Loss, point: Point, rough: bool) -> None:
        self.loss, self.point, self.rough, self.is_dear = loss, point, rough, False
        self._formed: tuple[Array, Array] | None = None
        self._factored: tuple[Array, Array] | None = None

    def step(self, penalty: Penalty, lam: float, slope: Slope, moving: Array) -> Array:
        """Return the step for the ``moving`` columns."""
        (columns,) = moving.nonzero()
        step, downhill = np.zeros(len(moving)), -slope.values[columns]
        if self._factored and np.array_equal(self._factored[0], columns):
            step[columns] = dpotrs(self._factored[1], downhill, lower=1)[0]
            return step
        # The Hessian is the loss's, plus the diagonal, minus VV' for these V.
        diagonal, radial = lam * penalty.ridge[columns], np.empty((len(columns), 0))
        if penalty.grouped:  # a term's length curves in every direction but its own
            size = np.where(slope.size > 0, slope.size, penalty.length(slope.values))
            bend = (lam * penalty.threshold * (penalty.width > 1))[columns]
            bend /= np.maximum(size[columns], SHORTEST)
            term = np.searchsorted(penalty.starts, columns, side="right")
            member = term[:, None] == np.unique(term[bend > 0])
            radial = member * (np.sqrt(bend) * slope.heading[columns])[:, None]
            diagonal += bend

        loss = self.loss
        if len(columns) > 1.5 * loss.n and np.median(diagonal) > 1e-6:
            root = loss.Q[columns] * np.sqrt(loss.weights(self.point.fitted) / loss.n)
            step[columns] = _solve_wide(root, radial, diagonal.clip(min=1e-7), downhill)
            return step
        # Among collinear columns, a trace of damping sends the step far along the flat
        # direction, until one of them reaches zero.
        for damping in (1e-12, 1e-9, 1e-6, 1e-3):
            hessian = self._hessian(columns)
            if radial.size:
                hessian -= radial @ radial.T
            hessian.flat[:: len(columns) + 1] += diagonal + damping
            factor, step[columns], failed = dposv(
                hessian.T, downhill, lower=1, overwrite_a=1
            )
            if not failed:
                self._factored = (
                    (columns, factor) if self.is_dear and not radial.size else None
                )
                break
        return step

    def _hessian(self, columns: Array) -> Array:
        if self._formed:
            known, hessian = self._formed
            places = known.searchsorted(columns)
            if (known.take(places, mode="clip") == columns).all():
                return hessian.take(places, 0).take(places, 1).astype(float, copy=False)
        self.is_dear = self.loss.cost(len(columns)) > DEAR
        if not self.is_dear:
            return self.loss.hessian(self.point, columns)
        self._formed = columns, self.loss.hessian(self.point, columns, self.rough)
        return self._formed[1].astype(float)


def _solve_wide(root: Array, radial: Array, diagonal: Array, target: Array) -> Array:
    """Use Woodbury's identity to solve one equation for each row, not each column."""
    both = np.hstack([root, radial]) / np.sqrt(diagonal)[:, None]
    small = both.T @ both
    signs = np.repeat([1, -1], [root.shape[1], radial.shape[1]])
    small.flat[:: len(small) + 1] += signs
    scaled = target / np.sqrt(diagonal)
    return (scaled - both @ dgesv(small, scaled @ both)[2]) / np.sqrt(diagonal)


def chase(
    loss: Loss, penalty: Penalty, lam: float, guess: Point, tolerance: float
) -> Array:
    """Improve a good guess, supposing that it shows which columns are in, and how.

    Those alone make a smooth problem, whose steps need few calls. No term may have
    several columns, and the solver checks the result.
    """
    threshold, theta = lam * penalty.threshold, guess.theta
    (columns,) = ((theta != 0) | (np.abs(guess.gradient) >= threshold)).nonzero()
    if len(columns) >= loss.n or not 0 < loss.n * len(columns) ** 2 < FEW_CALLS:
        return theta
    Q, own, ridge = loss.Q[columns], theta[columns], lam * penalty.ridge[columns]
    push = np.sign(np.where(own, own, -guess.gradient[columns])) * threshold[columns]
    before, factor = np.inf, None
    for _ in range(ROUNDS):
        fitted = own @ Q
        slope = Q @ (loss.predict(fitted) - loss.y) / loss.n + push + ridge * own
        if (steepness := slope @ slope) < tolerance**2:
            break
        if steepness > before:
            return theta
        if factor is None or steepness > tolerance * lam:
            hessian = Q * (loss.weights(fitted) / loss.n) @ Q.T
            hessian.flat[:: len(own) + 1] += ridge
            factor, step, failed = dposv(hessian.T, slope, lower=1, overwrite_a=1)
            if failed:
                return theta
        else:
            step = dpotrs(factor, slope, lower=1)[0]
        own, before = own - step, steepness
        if (own * push).min() < 0:  # some column has gone through zero, and so leaves
            if np.abs(step).sum() > LONGEST * (1 + np.abs(own + step).sum()):
                return theta
            stays, before, factor = own * push >= 0, np.inf, None
            columns, Q, own, ridge, push = (
                a[stays] for a in (columns, Q, own, ridge, push)
            )
    better = np.zeros(len(theta))
    better[columns] = own
    return better if steepness < tolerance else theta


def polish(
    loss: Loss, penalty: Penalty, lambdas: Array, path: Array, tolerance: Array
) -> Array:
    """Improve a good guess at a whole path. No term may have several columns.

    In a small table the time goes on calls, and not on arithmetic, so one call serves
    every λ. Nothing here ensures progress: the solver checks each row afterwards.
    """
    rows, Q = np.arange(len(path)), loss.Q
    for _ in range(ROUNDS):
        theta, lam = path[rows], lambdas[rows, None]
        point = Loss.at(loss, theta)
        slope = penalty.slope(theta, point.gradient, lam)
        steepest = np.abs(slope.values).max(axis=1)
        if not (unsettled := steepest > tolerance[rows]).any():
            break
        rows, free = rows[unsettled], penalty.threshold == 0
        theta, values, heading = (
            a[unsettled] for a in (theta, slope.values, slope.heading)
        )
        moving = (theta != 0) | free | (np.abs(values) >= steepest[unsettled, None] / 2)
        # Each row's moving columns come first, and any others are given no say.
        order = np.argsort(~moving, kind="stable")[:, : moving.sum(axis=1).max()]
        own = np.arange(len(rows))[:, None], order
        root = (
            Q[order]
            * np.sqrt(loss.weights(point.fitted[unsettled]) / loss.n)[..., None, :]
        )
        root *= moving[own][..., None]
        hessians = root @ root.mT
        diagonals = hessians.reshape(len(rows), -1)[:, :: order.shape[1] + 1]
        diagonals += lam[unsettled] * penalty.ridge[order] + ~moving[own] + 1e-12
        step = np.linalg.solve(hessians, (values * moving)[own][..., None])[..., 0]
        longest = LONGEST * (1 + np.abs(theta).sum(axis=1, keepdims=True))
        theta[own] -= step / np.maximum(
            np.abs(step).sum(axis=1, keepdims=True) / longest, 1
        )
        path[rows] = theta * (free | (theta * heading > 0))
    return path
