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
from scipy.linalg.blas import daxpy, dtrsv

from qmib.design import PERFECT, TIE, Array, Design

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

    def remove(self, j: int) -> None:
        place = self.active.index(j)
        later, self.active = self.active[place + 1 :], self.active[:place]
        earlier = self.rows[:place]
        self.unexplained = 1 - np.einsum("ij,ij->j", earlier, earlier)
        self.unexplained[self.active] = 0
        for column in later:
            self.add(column)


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
        best = gain.max()
        if best <= negligible:
            return
        perfect = variance - best**2 < SPANNED * moments.variance
        if perfect and np.count_nonzero(gain > best * (1 - 1e-6)) > 1:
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
    fitted, pull = np.empty(basis.capacity), np.empty(basis.capacity)
    negligible = PERFECT * math.sqrt(moments.variance)

    def absorb(i: int) -> None:
        j, row = basis.active[i], basis.rows[i]
        fitted[i], pull[i] = level[j] / row[j], (signs[j] - slope[j]) / row[j]
        daxpy(row, level, a=-fitted[i])  # level -= fitted[i] * row, in place
        daxpy(row, slope, a=pull[i])

    lam = math.inf
    while True:
        # The λ at which each free column's covariance reaches ±λ.
        knots = np.abs(level)
        knots[(knots < negligible) | (basis.unexplained < SPANNED)] = 0
        knots /= np.maximum(1 - np.sign(level) * slope, TIE)
        if lasso and (m := len(basis.active)):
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
        if signs[j]:
            yield Move(j, 0, lam)
            place, m = basis.active.index(j), len(basis.active)
            level += fitted[place:m] @ basis.rows[place:m]
            slope -= pull[place:m] @ basis.rows[place:m]
            signs[j] = 0
            basis.remove(j)
            for i in range(place, m - 1):
                absorb(i)
        else:
            signs[j] = 1 if level[j] > 0 else -1
            yield Move(j, int(signs[j]), lam)
            basis.add(j)
            absorb(len(basis.active) - 1)
