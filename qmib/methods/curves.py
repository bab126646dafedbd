"""Each number's curve, as a term that a lasso can take or leave.

A curve is a natural cubic spline, less its straight-line part. So the column itself
still carries the trend, and the curve is selected only if the relation bends. A skewed
amount, such as income, has its spline on the log scale.
"""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from qmib.checks import Array

LEAST_VALUES = 3  # through two, any relation is a straight line
KNOTS = 3  # the quartiles: enough for a peak, a threshold or an S
SKEWED = 5  # times as far from the median to the top of an amount as to the bottom
LUMP = 0.1  # of the rows at a column's floor, as at no earnings, get their own level
NEW = 1e-8  # of a column's variance: less than this is a repeat of the others


@dataclass(frozen=True)
class Curve:
    """The name of a curve, or of one ``part`` of it. No reader's column can have it."""

    of: Hashable
    part: int | None = None

    def __str__(self) -> str:
        return f"{self.of} (curve)"


@dataclass(frozen=True)
class Product:
    """The name of an interaction, or of the first column divided by the second."""

    first: Hashable
    second: Hashable
    is_ratio: bool = False

    def __str__(self) -> str:
        return f"{self.first} × {self.second}"


@dataclass(frozen=True)
class Step:
    """The name of a dummy for a number's reaching the ``cut``."""

    of: Hashable
    cut: float


class Curves:
    """The knots and the scaling, learned from some rows and applied to any.

    Attributes:
        of: For each column that is added, the place of the one that it bends.
        fitted: Those columns, in the rows that they were learned from.
    """

    def __init__(self, values: Array, knots: int = KNOTS) -> None:
        ordered = np.sort(values.T)
        distinct = 1 + np.count_nonzero(np.diff(ordered), axis=1)
        (self._numbers,) = np.nonzero(distinct >= LEAST_VALUES)
        ordered, n = ordered[self._numbers], len(values)
        self._low, self._high = ordered[:, :1], ordered[:, -1:]
        # Knots are placed among the rows between the floor and the ceiling.
        first = np.sum(ordered == self._low, axis=1, keepdims=True)
        last = np.sum(ordered < self._high, axis=1, keepdims=True) - 1
        places = np.rint(first + np.linspace(0, 1, knots + 2)[1:-1] * (last - first))
        self._lumps = first > LUMP * n
        middle = np.take_along_axis(ordered, (first + last) // 2, axis=1)
        skewed = self._high - middle > SKEWED * (middle - self._low)
        self._logged = skewed[:, 0]
        # The logarithm is taken from zero, or from just below any other floor.
        above = np.take_along_axis(ordered, first, axis=1) - self._low
        gap = np.maximum(above, (middle - self._low) / 20)
        self._origin = np.where(
            (self._low > 0) & (self._low < 10 * gap), 0, self._low - gap
        )
        inner = self._scaled(np.take_along_axis(ordered, places.astype(int), axis=1))
        self._knots = np.c_[np.zeros(len(inner)), inner][..., None]

        shapes = self._shapes(values)
        self._centre = shapes.mean(axis=2, keepdims=True)
        shapes -= self._centre
        self._rotation, self._real = _beyond_the_line(shapes @ shapes.mT / n)
        self.of = self._numbers[self._real.nonzero()[0]]
        self.fitted = (self._rotation @ shapes)[self._real].T
        self._ends = self.fitted.min(axis=0), self.fitted.max(axis=0)

    def columns(self, values: Array) -> Array:
        """Return the added columns for other rows.

        Beyond the fitted range a curve stays level. Nor can it swing wide in a gap
        between the fitted values, as it is held to the values that it took there.
        """
        columns = (self._rotation @ (self._shapes(values) - self._centre))[self._real]
        return columns.T.clip(*self._ends)

    def _scaled(self, x: Array) -> Array:
        """Put each number's row on the scale of its spline, from 0 to 1."""
        x = np.hstack([x, self._low, self._high])
        x[self._logged] = np.log((x - self._origin)[self._logged])
        return (x[:, :-2] - x[:, -2:-1]) / (x[:, -1:] - x[:, -2:-1])

    def _shapes(self, values: Array) -> Array:
        """For each number, return rows for itself, its log, its lump and its bends."""
        x = values.T[self._numbers].clip(self._low, self._high)
        t, line = self._scaled(x), (x - self._low) / (self._high - self._low)
        rise = np.maximum(t[:, None] - self._knots, 0)
        cubics = rise * rise * rise / np.maximum(1 - self._knots, NEW)
        plain = np.stack([line, t, self._lumps & (x == self._low)], axis=1)
        return np.hstack([plain, cubics[:, :-1] - cubics[:, -1:]])


def _beyond_the_line(covariance: Array) -> tuple[Array, Array]:
    """Turn each number's shapes into uncorrelated ones that owe nothing to the first.

    Also mark those that are real: knots that coincide give fewer.
    """
    slopes = covariance[:, 1:, :1] / covariance[:, :1, :1]
    size = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))[:, 1:, None]
    others = np.broadcast_to(np.eye(size.shape[1]), covariance[:, 1:, 1:].shape)
    residual = np.dstack([-slopes, others]) / np.where(size > 0, size, np.inf)
    variances, directions = np.linalg.eigh(residual @ covariance @ residual.mT)
    rotation = directions.mT @ residual / np.sqrt(variances.clip(min=NEW))[..., None]
    return rotation, variances > NEW
