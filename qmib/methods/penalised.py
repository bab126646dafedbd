"""Ridge, the lasso and the elastic net in the book's one convention.

Each minimises RSS/(2n) + λ(α‖β‖₁ + (1 - α)‖β‖²/2) on columns of standard deviation 1,
with an unpenalised intercept. This is the only place where λ is converted.
"""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.linear_model import enet_path, ridge_regression

from qmib.checks import (
    Array,
    Column,
    Predictors,
    check_between,
    check_choice,
    check_data,
    is_constant,
)
from qmib.methods.design import Design, standardise

PENALTIES = ("ridge", "lasso", "elastic_net")


@dataclass(frozen=True)
class Penalty:
    """A penalty's name and its α: 0 for ridge, 1 for the lasso."""

    name: str
    alpha: float

    @classmethod
    def named(cls, name: str, alpha: float | None = None) -> "Penalty":
        check_choice("penalty", name, PENALTIES)
        if name != "elastic_net":
            if alpha is not None:
                raise ValueError(f"alpha is for the elastic net only, not for {name}.")
            return cls(name, float(name == "lasso"))
        alpha = 0.5 if alpha is None else alpha
        if not 0 <= alpha <= 1:
            raise ValueError(f"alpha must be between 0 and 1, not {alpha!r}.")
        return cls(name, float(alpha))

    def design(self, values: Array, y: Array, names: list[Hashable]) -> Design:
        """Standardise. A ridge term shares weight between duplicates, so they stay."""
        return standardise(values, y, names, keep_duplicates=self.alpha < 1)

    def grid(self, design: Design, size: int = 60) -> Array:
        """Return falling values of λ, from an empty model to nearly least squares."""
        n, p = design.Z.shape
        if self.alpha == 0:  # p correlated columns can resist a penalty of about p
            return np.geomspace(max(1e3, 30 * p), 1e-4, size)
        largest = np.abs(design.y @ design.Z).max(initial=0) / n or 1.0
        if self.name == "elastic_net":
            largest /= design.y.std()
        # Starting a hair above the first knot keeps rounding from admitting anything.
        top = largest / self.alpha * (1 + 1e-9)
        return np.geomspace(top, largest * (1e-3 if n > p else 1e-2), size)

    def solve(self, design: Design, lambdas: Array, tol: float = 1e-11) -> Array:
        """Return coefficients per standard deviation, one row for each falling λ."""
        Z, y = design.Z, design.y
        n, p = Z.shape
        if p == 0 or is_constant(y + design.y_centre):
            return np.zeros((len(lambdas), p))
        if self.alpha == 0:
            copies = np.tile(y[:, None], len(lambdas))
            ridge = ridge_regression(Z, copies, n * lambdas, solver="svd")
            return ridge.reshape(len(lambdas), p)
        # Solving for a standardised outcome changes the lasso's λ but not its answer.
        unit = y.std()
        _, coefficients, _ = enet_path(
            np.asfortranarray(Z),
            y / unit,
            l1_ratio=self.alpha,
            alphas=lambdas / unit if self.name == "lasso" else lambdas,
            precompute=Z.T @ Z if p < 2 * n else False,
            Xy=y @ Z / unit,
            check_input=False,
            tol=tol,
            max_iter=1_000_000,
        )
        return coefficients.T * unit


@dataclass(frozen=True)
class Fit:
    """A penalised fit.

    Attributes:
        coef: The coefficients, in the predictors' own units.
        standardised: The coefficients per standard deviation of each predictor.
        intercept: The intercept that goes with ``coef``.
        left_out: Constant columns, and duplicates under the lasso, with the reason.
    """

    coef: pd.Series
    standardised: pd.Series
    intercept: float
    left_out: dict[Hashable, str]

    @property
    def selected(self) -> list[Hashable]:
        """The names with a coefficient other than zero."""
        return self.coef.index[self.coef != 0].tolist()

    def predict(self, X: Predictors) -> Array:
        """Predict new rows. The columns of a DataFrame are matched by name."""
        rows = X[self.coef.index] if isinstance(X, pd.DataFrame) else X
        return self.intercept + np.asarray(rows, dtype=float) @ self.coef.to_numpy()


def fit(
    X: Predictors,
    y: Column,
    lam: float,
    penalty: str = "lasso",
    alpha: float | None = None,
) -> Fit:
    """Minimise RSS/(2n) + λ(α‖β‖₁ + (1 - α)‖β‖²/2) on standardised columns.

    The intercept is not penalised. For the elastic net the outcome is standardised
    too, so its λ has no unit, and the coefficients are converted back.

    Args:
        X: Numeric predictors, in any units.
        y: The outcome.
        lam: The strength of the penalty, λ.
        penalty: ``"ridge"``, ``"lasso"`` or ``"elastic_net"``.
        alpha: The elastic net's α, 0.5 unless given.
    """
    check_between("lam", lam, 0)
    return fit_at(X, y, lam, Penalty.named(penalty, alpha))


def fit_at(X: Predictors, y: Column, lam: float, rule: Penalty) -> Fit:
    """Do the work of :func:`fit`, for a penalty that has been checked."""
    design = rule.design(*check_data(X, y))
    beta = rule.solve(design, np.array([float(lam)]))[0]
    slopes = beta / design.scale

    def by_name(values: Array) -> pd.Series:
        return pd.Series(values, design.names).reindex(design.all_names, fill_value=0.0)

    intercept = float(design.y_centre - design.centre @ slopes)
    return Fit(by_name(slopes), by_name(beta), intercept, design.left_out)


def coefficient_path(
    X: Predictors,
    y: Column,
    penalty: str = "lasso",
    alpha: float | None = None,
    lambdas: ArrayLike | None = None,
) -> pd.DataFrame:
    """Return :func:`fit`'s standardised coefficients, one row for each λ, falling."""
    return path_along(X, y, lambdas, Penalty.named(penalty, alpha))


def path_along(
    X: Predictors, y: Column, lambdas: ArrayLike | None, rule: Penalty
) -> pd.DataFrame:
    """Do the work of :func:`coefficient_path`, for a penalty that has been checked."""
    design = rule.design(*check_data(X, y))
    grid = rule.grid(design) if lambdas is None else falling(lambdas)
    index = pd.Index(grid, name="lam")
    path = pd.DataFrame(rule.solve(design, grid), index, design.names)
    return path.reindex(columns=design.all_names, fill_value=0.0)


def falling(lambdas: ArrayLike) -> Array:
    """Check a grid of λ, and sort it from the largest down."""
    grid = np.unique(np.asarray(lambdas, dtype=float))[::-1]
    if not len(grid) or not (np.isfinite(grid) & (grid > 0)).all():
        raise ValueError("lambdas must be one or more finite numbers above 0.")
    return grid.copy()
