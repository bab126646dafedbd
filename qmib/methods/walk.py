"""Walk a selection path one move at a time, from covariances alone.

A walk never sees the data. It is given each column's covariance with the outcome, and
asks for a row of the correlation matrix only when that column enters, so a caller who
stops early pays for no more than it uses.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import daxpy, drot, dtpsv

from qmib.checks import Array
from qmib.methods.design import PERFECT, TIE, Design, break_tie

METHODS = ("forward", "forward_correlation", "lar", "lasso")
# Covariances square the rounding error, so this is looser than design.COLLINEAR**2.
SPANNED = 1e-11


class Move(NamedTuple):
    """A column enters with ``sign`` 1 or -1, or leaves with ``sign`` 0, at ``lam``."""

    column: int
    sign: int
    lam: float


@dataclass(frozen=True)
class Moments:
    """All that a walk needs to know about standardised columns and an outcome."""

    n: int
    variance: float  # of the outcome
    covariances: Array  # of each column with the outcome
    correlations: Callable[[int], Array]  # of column j with every column
    break_tie: Callable[[Array], int]
    columns: Array | None = None  # one to a row: if given, they serve for correlations


def walk(moments: Moments, method: str) -> Iterator[Move]:
    """Yield the moves of ``method``, one of ``METHODS``, until the path ends."""
    if method.startswith("forward"):
        return _forward(moments, by_rss=method == "forward")
    return _LeastAngle(moments, lasso=method == "lasso").moves()


def walk_design(design: Design, method: str) -> Iterator[Move]:
    """Walk the path of a checked design."""
    Z, y, n = design.Z, design.y, len(design.y)
    if not design.names:
        return iter(())

    def correlations(j: int) -> Array:
        return Z[:, j] @ Z / n

    moments = Moments(n, y @ y / n, y @ Z / n, correlations, partial(break_tie, Z, y))
    return walk(moments, method)


def lasso_path(moments: Moments, weights: Array, lambdas: Array) -> Array:
    """Return the coefficients at each falling λ. Column j costs λ ``weights[j]``."""
    state = _LeastAngle(moments, lasso=True, weights=weights)
    path, done = np.zeros((len(lambdas), len(weights))), 0
    # The limit is far beyond any real path. It stops rounding from causing a cycle.
    knots = (move.lam for move in islice(state.moves(), 50 * state.basis.capacity))
    for knot in chain(knots, [0.0]):
        while done < len(lambdas) and lambdas[done] >= knot:
            path[done, state.active] = state.end - lambdas[done] * state.rate
            done += 1
        if done == len(lambdas):
            break
    return path


class _Basis:
    """Gram-Schmidt on the active columns, done on their correlations.

    Row i holds every column's covariance with the new part of the i-th active column.
    ``unexplained`` is the share of each column's variance outside the active ones.
    """

    def __init__(self, moments: Moments) -> None:
        p = len(moments.covariances)
        self.correlations = moments.correlations
        self.capacity = min(p, moments.n - 1)
        self.rows = np.empty((self.capacity, p))
        self.active: list[int] = []
        self.unexplained = np.ones(p)
        # In a wide table it is quicker to keep each new part itself.
        self.columns = moments.columns
        self.parts = np.empty(
            (self.capacity, 0 if self.columns is None else len(self.columns.T))
        )

    def add(self, j: int) -> Array:
        m, scale = len(self.active), 1 / math.sqrt(self.unexplained[j])
        earlier, row = self.rows[:m], self.rows[m]
        if self.columns is None:
            np.subtract(self.correlations(j), earlier[:, j] @ earlier, out=row)
            row *= scale
        else:
            part = self.parts[m] = (
                self.columns[j] - earlier[:, j] @ self.parts[:m]
            ) * scale
            np.matmul(self.columns, part / len(part), out=row)
        self.unexplained -= row * row
        self.unexplained[j] = 0
        self.active.append(j)
        if len(self.active) == self.capacity:
            self.unexplained[:] = 0
        return row

    def remove(self, j: int, coordinates: Array) -> Array:
        """Rotate column j's part into the last row, and return that row.

        ``coordinates`` holds vectors written in this basis, and is rotated with it.
        """
        place = self.active.index(j)
        self.active.remove(j)
        rotated = [rows for rows in (self.rows, coordinates, self.parts) if rows.size]
        for i, column in enumerate(self.active[place:], place):
            a, b = self.rows.item(i, column), self.rows.item(i + 1, column)
            cosine, sine = a / math.hypot(a, b), b / math.hypot(a, b)
            for rows in rotated:
                drot(rows[i], rows[i + 1], cosine, sine, overwrite_x=1, overwrite_y=1)
        row = self.rows[len(self.active)]
        self.unexplained += row * row
        return row


def _largest(merit: Array, moments: Moments) -> int:
    j = int(merit.argmax())
    tied = merit >= merit.item(j) * (1 - TIE)
    if np.count_nonzero(tied) == 1 or merit[j] <= 0:
        return j
    return moments.break_tie(np.flatnonzero(tied))


def _forward(moments: Moments, by_rss: bool) -> Iterator[Move]:
    basis = _Basis(moments)
    covariances, variance = moments.covariances.copy(), moments.variance
    negligible = PERFECT * math.sqrt(variance)
    while True:
        size = np.abs(covariances)
        size[basis.unexplained < SPANNED] = 0
        # The square of gain is the fall in RSS/n if the column enters.
        gain = size / np.sqrt(np.maximum(basis.unexplained, SPANNED))
        perfect = variance - gain**2 < SPANNED * moments.variance
        if gain.max() <= negligible or np.count_nonzero(perfect & (size > 0)) > 1:
            return
        j = _largest(gain if by_rss else size, moments)
        yield Move(j, 1 if covariances[j] > 0 else -1, float(size[j]))
        step = covariances[j] / math.sqrt(basis.unexplained[j])
        covariances -= step * basis.add(j)
        variance -= step**2


class _LeastAngle:
    """Lower λ, keeping each active column's covariance with the residual at ±λ.

    Between moves, a column's covariance with the residual is ``level + λ * slope``.
    The coefficients of the ``active`` columns are ``end - λ * rate``, and in the basis
    they are ``fitted - λ * pull``. A weight multiplies a column's λ.
    """

    def __init__(
        self, moments: Moments, lasso: bool, weights: Array | None = None
    ) -> None:
        self.moments, self.lasso, self.basis = moments, lasso, _Basis(moments)
        self.level = moments.covariances.copy()
        self.slope, self.signs = np.zeros((2, len(self.level)))
        self.weights = np.ones_like(self.level) if weights is None else weights
        size = self.basis.capacity
        self.coordinates = np.empty((size, 2))
        # The active columns in the basis: a triangle, packed column after column.
        self.triangle = np.empty(size * (size + 1) // 2 if lasso else 0)
        self.order = np.empty(size, dtype=int)
        self.active = self.order[:0]
        self.end = self.rate = np.empty(0)
        self.slopes, self.unit = np.zeros((2, size)), np.r_[np.zeros(size), 1]
        for j in np.flatnonzero(self.weights == 0).tolist():
            self._enter(j, 0)

    def moves(self) -> Iterator[Move]:
        level, slope, signs = self.level, self.slope, self.signs
        unexplained, floor = self.basis.unexplained, np.full_like(level, TIE)
        negligible = PERFECT * math.sqrt(self.moments.variance)
        lam = math.inf
        while True:
            # The λ at which each free column's covariance reaches ±λ.
            knots = np.abs(level)
            np.putmask(knots, (knots < negligible) | (unexplained < SPANNED), 0)
            closing = np.sign(level)
            closing *= slope
            np.subtract(self.weights, closing, out=closing)
            knots /= np.maximum(closing, floor, out=closing)
            if len(self.active):
                # The λ at which each shrinking coefficient reaches zero.
                (shrinking,) = (signs[self.active] * self.rate < -TIE).nonzero()
                knots[self.active[shrinking]] = (
                    self.end[shrinking] / self.rate[shrinking]
                )
            j = _largest(knots, self.moments)
            lam = min(lam, float(knots[j]))
            if lam <= negligible:
                return
            sign = 0 if signs[j] else 1 if level[j] > 0 else -1
            signs[j] = sign
            yield Move(j, sign, lam)
            if sign:
                self._enter(j, sign)
            else:
                self._leave(j)

    def _enter(self, j: int, sign: int) -> None:
        m, row = len(self.basis.active), self.basis.add(j)
        fitted = self.level.item(j) / row.item(j)
        pull = (sign * self.weights.item(j) - self.slope.item(j)) / row.item(j)
        self.coordinates[m] = fitted, pull
        daxpy(row, self.level, a=-fitted)  # level -= fitted * row, in place
        daxpy(row, self.slope, a=pull)
        if self.lasso:
            self._pack(m)
            # Only the last coordinate is new, so one solution updates both.
            last = dtpsv(m + 1, self.triangle, self.unit[-m - 1 :])
            self.active, self.end, self.rate = (
                a[: m + 1] for a in (self.order, *self.slopes)
            )
            daxpy(last, self.end, a=fitted)
            daxpy(last, self.rate, a=pull)

    def _leave(self, j: int) -> None:
        place = self.basis.active.index(j)
        row = self.basis.remove(j, self.coordinates)
        fitted, pull = self.coordinates[len(self.basis.active)]
        daxpy(row, self.level, a=fitted)
        daxpy(row, self.slope, a=-pull)
        for later in range(place, len(self.basis.active)):
            self._pack(later)
        m = len(self.basis.active)
        self.slopes[:] = 0
        for slopes, coordinates in (
            zip(self.slopes, self.coordinates.T, strict=True) if m else ()
        ):
            slopes[:m] = dtpsv(m, self.triangle, coordinates[:m])
        self.active, self.end, self.rate = (a[:m] for a in (self.order, *self.slopes))

    def _pack(self, m: int) -> None:
        start, self.order[m] = m * (m + 1) // 2, self.basis.active[m]
        self.triangle[start : start + m + 1] = self.basis.rows[: m + 1, self.order[m]]
