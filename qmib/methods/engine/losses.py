"""How badly coefficients fit. A new kind of outcome needs only a new loss."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.special import expit

from qmib.checks import Array
from qmib.methods.design import PERFECT


class Point(NamedTuple):
    """Coefficients, with the loss's gradient there and, if it needs it, their fit."""

    theta: Array
    gradient: Array
    fitted: Array = np.empty(0)


class Loss(ABC):
    """L/n, for an outcome ``y`` and a design with one column in each row of ``Q``."""

    error_name: ClassVar[str]

    def __init__(self, Q: Array, y: Array) -> None:
        self.Q, self.y, self.n = Q, y, len(y)

    @staticmethod
    @abstractmethod
    def origin(y: Array) -> tuple[float, float]:
        """Return the centre and the unit that put ``y`` on the solver's scale."""

    @staticmethod
    @abstractmethod
    def predict(fitted: Array) -> Array:
        """Turn the intercept plus Xβ into a prediction of the outcome."""

    @staticmethod
    @abstractmethod
    def errors(y: Array, fitted: Array) -> Array:
        """Score each row, as cross-validation does."""

    @abstractmethod
    def at(self, theta: Array) -> Point: ...

    @abstractmethod
    def rise(self, old: Point, new: Point) -> float:
        """Return how much higher the loss is at ``new``."""

    @abstractmethod
    def root(self, point: Point, columns: Array) -> Array:
        """Return B such that the second derivatives in ``columns`` are BB'."""

    @abstractmethod
    def is_perfect(self, theta: Array) -> bool:
        """Say whether nothing is left to explain."""

    def gradient(self, theta: Array) -> Array:
        """Return the gradient at each row of ``theta``, straight from the residuals."""
        return (self.predict(theta @ self.Q) - self.y) @ self.Q.T / self.n

    def hessian(self, point: Point, columns: Array) -> Array:
        root = self.root(point, columns)
        return root @ root.T


class Squared(Loss):
    """L is half of the residual sum of squares."""

    error_name = "mse"

    @staticmethod
    def origin(y: Array) -> tuple[float, float]:
        return float(y.mean()), float(y.std()) or 1.0

    @staticmethod
    def predict(fitted: Array) -> Array:
        return fitted

    @staticmethod
    def errors(y: Array, fitted: Array) -> Array:
        return (y - fitted) ** 2

    @cached_property
    def covariances(self) -> Array:
        return self.Q @ self.y / self.n

    @cached_property
    def gram(self) -> Array | None:
        """The columns' correlations, unless they would dwarf the table itself."""
        return self.Q @ self.Q.T / self.n if len(self.Q) < 2 * self.n else None

    def at(self, theta: Array) -> Point:
        if self.gram is None:
            return Point(theta, self.gradient(theta))
        return Point(theta, theta @ self.gram - self.covariances)

    def rise(self, old: Point, new: Point) -> float:
        # Exact for a quadratic, and free of the rounding in a difference of two sums.
        return (new.theta - old.theta) @ (old.gradient + new.gradient) / 2

    def root(self, point: Point, columns: Array) -> Array:
        return self.Q[columns] / self.n**0.5

    def hessian(self, point: Point, columns: Array) -> Array:
        if self.gram is None:
            return super().hessian(point, columns)
        return self.gram.take(columns, 0).take(columns, 1)

    def is_perfect(self, theta: Array) -> bool:
        return bool(np.abs(self.y - theta @ self.Q).max() < PERFECT)


class Logistic(Loss):
    """L is minus the log-likelihood of an outcome that is 0 or 1."""

    error_name = "log_loss"

    @staticmethod
    def origin(y: Array) -> tuple[float, float]:
        return 0.0, 1.0

    @staticmethod
    def predict(fitted: Array) -> Array:
        return expit(fitted)

    @staticmethod
    def errors(y: Array, fitted: Array) -> Array:
        return np.logaddexp(0, (1 - 2 * y) * fitted)

    def at(self, theta: Array) -> Point:
        fitted = theta @ self.Q
        return Point(theta, self.Q @ (expit(fitted) - self.y) / self.n, fitted)

    def rise(self, old: Point, new: Point) -> float:
        before, after = (self.errors(self.y, point.fitted) for point in (old, new))
        return (after - before).sum() / self.n

    def root(self, point: Point, columns: Array) -> Array:
        root = self.Q[columns]
        root *= np.sqrt(expit(point.fitted) * expit(-point.fitted) / self.n)
        return root

    def is_perfect(self, theta: Array) -> bool:
        return bool(((2 * self.y - 1) * (theta @ self.Q) > 1).all())


LOSSES: dict[str, type[Loss]] = {"linear": Squared, "logistic": Logistic}
