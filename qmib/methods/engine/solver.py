"""Minimise a loss plus a penalty, by Newton's method on the terms that are in play.

Away from zero the penalty is smooth. So each step lets in the terms that are pulled
hardest, moves as Newton would, and stops a term at zero if it would pass through.
Unlike coordinate descent, this is no slower when columns are nearly collinear.
"""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from scipy.linalg.lapack import dgesv, dposv

from qmib.checks import Array
from qmib.messages.errors import InputError
from qmib.methods.engine.exact import exact_path
from qmib.methods.engine.losses import Loss, Point
from qmib.methods.engine.penalty import TINY, Penalty, Slope

TOLERANCE = 1e-9  # on the slope, for an outcome of standard deviation 1
ROUNDING = 1e-14
MAX_STEPS = 2000
LARGE = 600  # rows, and columns


def solve(loss: Loss, penalty: Penalty, lambdas: Array) -> Array:
    """Return the minimum for each falling λ, in rows."""
    if min(loss.Q.shape) < LARGE or penalty.alpha == 0:
        return _solve_all(loss, penalty, lambdas)
    # Most columns of a large table never enter. So solve for the likeliest, and add
    # others until none is left that would move.
    working, room = penalty.weight == 0, 100
    gradient = null_fit(loss, penalty)[0].gradient
    urge = penalty.length(gradient) / (penalty.threshold + TINY)
    while True:
        urge[working] = 0
        working |= urge >= np.sort(urge)[-min(room, len(urge))]
        path = np.zeros((len(lambdas), len(working)))
        part = type(loss)(loss.Q[working], loss.y)
        path[:, working] = _solve_all(part, penalty.among(working), lambdas)
        pull = penalty.length(loss.gradient(path)) / lambdas[:, None]
        urge = pull.max(axis=0) / (penalty.threshold + TINY)
        if not (urge[~working] > 1).any():
            return path
        room = int(min((urge[~working] > 0.8).sum(), 3 * working.sum()))


def _solve_all(loss: Loss, penalty: Penalty, lambdas: Array) -> Array:
    path = exact_path(loss, penalty, lambdas)
    if path is None:
        return np.array(list(_descend(loss, penalty, lambdas)))
    # Rounding can mislead a formula, so its answers face the same test as any other.
    slope = penalty.slope(path, loss.at(path).gradient, lambdas[:, None])
    for row in np.flatnonzero(np.abs(slope.values).max(axis=1) > _tolerance(lambdas)):
        path[row] = _minimise(loss, penalty, lambdas[row], loss.at(path[row])).theta
    return path


def unpenalised(loss: Loss) -> Array:
    """Minimise the loss alone."""
    count = len(loss.Q)
    nothing = Penalty(1, np.ones(count, dtype=int), np.zeros(count))
    return _minimise(loss, nothing, 1, loss.at(np.zeros(count))).theta


def null_fit(loss: Loss, penalty: Penalty) -> tuple[Point, float]:
    """Fit the unpenalised columns, and return the λ at which the lasso adds more."""
    free = penalty.weight == 0
    theta = np.zeros(len(free))
    theta[free] = unpenalised(type(loss)(loss.Q[free], loss.y))
    point = Point(theta, loss.gradient(theta))
    price = (penalty.weight * np.sqrt(penalty.width))[~free]
    return point, float((penalty.length(point.gradient)[~free] / price).max(initial=0))


def _descend(loss: Loss, penalty: Penalty, lambdas: Array) -> Iterator[Array]:
    """Start each λ from the one before, in steps short enough to let few terms in."""
    start, first_knot = null_fit(loss, penalty)
    point = loss.at(start.theta)
    previous = first_knot / penalty.alpha if penalty.alpha else 0
    for lam in lambdas:
        while (previous := previous / 2) > lam:
            point = _minimise(loss, penalty, previous, point)
        point, previous = _minimise(loss, penalty, lam, point), lam
        yield point.theta


def _tolerance(lam: float | Array) -> Array:
    return np.minimum(TOLERANCE, 1e-6 * lam)


def _minimise(loss: Loss, penalty: Penalty, lam: float, point: Point) -> Point:
    wanted = _tolerance(lam)
    for _ in range(MAX_STEPS):
        slope = penalty.slope(point.theta, point.gradient, lam)
        steepness = penalty.length(slope.values)
        tolerance = wanted + ROUNDING * (1 + slope.size.sum())
        if steepness.max() <= tolerance:
            return point
        inside = (slope.size > 0) | (penalty.threshold == 0)
        entering = ~inside & (steepness > tolerance)
        if np.count_nonzero(entering) > (room := 8 + np.count_nonzero(inside) // 2):
            entering &= steepness >= np.sort(steepness[entering])[-room]
        while True:
            step = _newton(loss, penalty, lam, point, slope, inside | entering)
            outward = penalty.total(step * slope.heading)
            backward = entering & (outward < 0)
            if not backward.any():
                break
            entering &= ~backward
        point = _advance(loss, penalty, lam, point, step, slope, outward)
    raise InputError(
        f"No minimum was found in {MAX_STEPS} steps. The penalty is too light for "
        "columns that are so nearly collinear: raise lam, or leave some out."
    )


def _newton(
    loss: Loss, penalty: Penalty, lam: float, point: Point, slope: Slope, moving: Array
) -> Array:
    """Return Newton's step for the ``moving`` columns."""
    (columns,) = moving.nonzero()
    diagonal, downhill = lam * penalty.ridge[columns], -slope.values[columns]
    # The second derivatives are the loss's, plus the diagonal, minus VV' for these V.
    radial = np.empty((len(columns), 0))
    if penalty.grouped:  # a term's length curves in every direction but its own
        size = np.where(slope.size > 0, slope.size, penalty.length(slope.values))
        bend = (lam * penalty.threshold * (penalty.width > 1))[columns]
        bend /= np.maximum(size[columns], TOLERANCE)
        term = np.searchsorted(penalty.starts, columns, side="right")
        member = term[:, None] == np.unique(term[bend > 0])
        radial = member * (np.sqrt(bend) * slope.heading[columns])[:, None]
        diagonal += bend

    step = np.zeros(len(moving))
    if len(columns) > 1.5 * loss.n and np.median(diagonal) > 1e-6:
        root = loss.root(point, columns)
        step[columns] = _solve_wide(root, radial, diagonal.clip(min=1e-7), downhill)
        return step
    # Among collinear columns, a trace of damping sends the step far along the flat
    # direction, until one of them reaches zero.
    for damping in (1e-12, 1e-9, 1e-6, 1e-3):
        hessian = loss.hessian(point, columns)
        if radial.size:
            hessian -= radial @ radial.T
        hessian.flat[:: len(columns) + 1] += diagonal + damping
        _, step[columns], failed = dposv(hessian.T, downhill, lower=1, overwrite_a=1)
        if not failed:
            break
    return step


def _solve_wide(root: Array, radial: Array, diagonal: Array, target: Array) -> Array:
    """Use Woodbury's identity to solve one equation for each row, not each column."""
    both = np.hstack([root, radial]) / np.sqrt(diagonal)[:, None]
    small = both.T @ both
    signs = np.repeat([1, -1], [root.shape[1], radial.shape[1]])
    small.flat[:: len(small) + 1] += signs
    scaled = target / np.sqrt(diagonal)
    return (scaled - both @ dgesv(small, scaled @ both)[2]) / np.sqrt(diagonal)


def _advance(
    loss: Loss,
    penalty: Penalty,
    lam: float,
    point: Point,
    step: Array,
    slope: Slope,
    outward: Array,
) -> Point:
    """Take as much of ``step`` as helps. A term that reaches zero stays there."""
    crossing = (slope.size + outward < 0) & (penalty.threshold > 0)
    reach = slope.size[crossing] / -outward[crossing]
    (crossers,) = crossing.nonzero()
    first = reach.min(initial=1)
    # Going past the first zero may drop several terms at once, so try that first.
    bold = [share for share in (1, 0.5, 0.25) if share > first]
    for share in chain(bold, (first / 2**halvings for halvings in range(60))):
        theta = point.theta + share * step
        theta[crossers[reach <= share]] = 0
        new = loss.at(theta)
        if loss.rise(point, new) + lam * penalty.rise(point.theta, theta) < 1e-16:
            break
    return new
