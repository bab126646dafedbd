"""Walk a selection path one move at a time, from covariances alone.

A walk never sees the data. It is given each column's covariance with the outcome, and
asks for a row of the correlation matrix only when that column enters, so a caller who
stops early pays for no more than it uses.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import daxpy, drot, dtrsv

from qmib.checks import Array
from qmib.methods.design import PERFECT, TIE, Design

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


def walk(moments: Moments, method: str) -> Iterator[Move]:
    """Yield the moves of ``method``, one of ``METHODS``, until the path ends."""
    if method.startswith("forward"):
        return _forward(moments, by_rss=method == "forward")
    return _least_angle(moments, lasso=method == "lasso")


def walk_design(design: Design, method: str) -> Iterator[Move]:
    """Walk the path of a checked design."""
    Z, y, n = design.Z, design.y, len(design.y)
    if not design.names:
        return iter(())

    def correlations(j: int) -> Array:
        return Z[:, j] @ Z / n

    moments = Moments(n, y @ y / n, y @ Z / n, correlations, design.break_tie)
    return walk(moments, method)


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

    def add(self, j: int) -> Array:
        earlier, row = self.rows[: len(self.active)], self.rows[len(self.active)]
        np.subtract(self.correlations(j), earlier[:, j] @ earlier, out=row)
        row /= math.sqrt(self.unexplained[j])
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
        for i in range(place, len(self.active)):
            a, b = self.rows[i : i + 2, self.active[i]]
            cosine, sine = a / math.hypot(a, b), b / math.hypot(a, b)
            for pair in (self.rows[i : i + 2], coordinates[i : i + 2]):
                drot(*pair, cosine, sine, overwrite_x=True, overwrite_y=True)
        row = self.rows[len(self.active)]
        self.unexplained += row * row
        return row


def _largest(merit: Array, moments: Moments) -> int:
    j = int(merit.argmax())
    (tied,) = (merit >= merit[j] * (1 - TIE)).nonzero()
    return j if len(tied) == 1 or merit[j] <= 0 else moments.break_tie(tied)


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


def _least_angle(moments: Moments, lasso: bool) -> Iterator[Move]:
    """Lower λ, keeping each active column's covariance with the residual at ±λ.

    Between moves, a column's covariance with the residual is ``level + λ * slope``.
    In the basis, the active coefficients are ``fitted - λ * pull``.
    """
    basis = _Basis(moments)
    level = moments.covariances.copy()
    slope, signs = np.zeros_like(level), np.zeros_like(level)
    coordinates = np.empty((basis.capacity, 2))
    fitted, pull = coordinates.T
    negligible = PERFECT * math.sqrt(moments.variance)
    lam = math.inf
    while True:
        # The λ at which each free column's covariance reaches ±λ.
        knots = np.abs(level)
        knots[(knots < negligible) | (basis.unexplained < SPANNED)] = 0
        knots /= np.maximum(1 - np.sign(level) * slope, TIE)
        m = len(basis.active)
        if lasso and m:
            # The λ at which each shrinking coefficient reaches zero.
            active = np.array(basis.active)
            factor = basis.rows[:m, active]
            end, rate = dtrsv(factor, fitted[:m]), dtrsv(factor, pull[:m])
            shrinking = signs[active] * rate < -TIE
            knots[active[shrinking]] = end[shrinking] / rate[shrinking]
        j = _largest(knots, moments)
        lam = min(lam, float(knots[j]))
        if lam <= negligible:
            return
        sign = 0 if signs[j] else 1 if level[j] > 0 else -1
        signs[j] = sign
        yield Move(j, sign, lam)
        if sign:
            row = basis.add(j)
            fitted[m], pull[m] = level[j] / row[j], (sign - slope[j]) / row[j]
            daxpy(row, level, a=-fitted[m])  # level -= fitted[m] * row, in place
            daxpy(row, slope, a=pull[m])
        else:
            row = basis.remove(j, coordinates)
            level += fitted[m - 1] * row
            slope -= pull[m - 1] * row
