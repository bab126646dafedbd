"""What coefficients cost, and when they are worth it."""

from typing import NamedTuple

import numpy as np

from qmib.checks import Array

TINY = 1e-150


class Slope(NamedTuple):
    """The steepest way up the penalised loss, which is zero at its minimum.

    ``size`` is the length of each column's term, and ``heading`` its direction. For a
    term at zero, that is the direction in which it would enter.
    """

    values: Array
    size: Array
    heading: Array


class Penalty:
    """Σ w (α √d ‖θ‖ + (1 - α) ‖θ‖²/2), over terms of d consecutive columns.

    Every array here has an entry for each column, and a term's columns share theirs.
    """

    def __init__(self, alpha: float, widths: Array, weights: Array) -> None:
        self.alpha = alpha
        self.widths = widths
        self.starts = np.cumsum(widths) - widths
        self.grouped = bool((widths > 1).any())
        self.width = np.repeat(widths, widths)
        self.weight = np.repeat(weights, widths)
        self.threshold = alpha * self.weight * np.sqrt(self.width)
        self.ridge = (1 - alpha) * self.weight

    def among(self, columns: Array) -> "Penalty":
        """Return the penalty on the marked columns alone, which are whole terms."""
        terms = columns[self.starts]
        return Penalty(self.alpha, self.widths[terms], self.weight[self.starts][terms])

    def total(self, values: Array) -> Array:
        """Add ``values`` up within each term."""
        if not self.grouped:
            return values
        return np.add.reduceat(values, self.starts, axis=-1).repeat(self.widths, -1)

    def length(self, values: Array) -> Array:
        return np.sqrt(self.total(values**2)) if self.grouped else np.abs(values)

    def rise(self, old: Array, new: Array) -> float:
        """Return how much more ``new`` costs, without subtracting two large sums."""
        squares = (new - old) * (new + old)
        lengths = self.length(new) + self.length(old) + TINY
        return squares @ (self.threshold / lengths + self.ridge / 2)

    def slope(self, theta: Array, gradient: Array, lam: float | Array) -> Slope:
        """Add the penalty's slope to the loss's ``gradient``."""
        gradient = gradient + lam * self.ridge * theta
        size, pull = self.length(theta), self.length(gradient)
        at_zero = size == 0
        heading = np.where(at_zero, -gradient, theta)
        heading /= np.where(at_zero, pull, size) + TINY
        threshold = lam * self.threshold
        values = gradient + threshold * heading
        values[at_zero & (pull <= threshold)] = 0  # too weak a pull to move it
        return Slope(values, size, heading)
