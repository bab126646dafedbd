"""Choose λ by cross-validation, with the scaling fitted inside each fold."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import GroupKFold, KFold, check_cv

from qmib.checks import Array, Column, Predictors, check_choice, check_data, group_codes
from qmib.methods.penalised import Fit, Penalty, falling, fit_at, path_along

ALPHAS = (0.1, 0.5, 0.9, 1.0)


@dataclass(frozen=True)
class CrossValidation:
    """A cross-validation curve and the two usual choices from it.

    Attributes:
        penalty: The penalty's name.
        alpha: Its α; for the elastic net, the one with the lowest error.
        curve: Indexed by falling λ: ``mse``, the mean of the folds' mean squared
            errors, and ``se``, their standard deviation over √K.
        lam_min: The λ with the lowest error.
        lam_1se: The largest λ within one standard error of that lowest error.
    """

    penalty: str
    alpha: float
    curve: pd.DataFrame = field(repr=False)
    lam_min: float
    lam_1se: float
    _data: tuple[pd.DataFrame, Array] = field(repr=False)

    def lam(self, rule: str = "min") -> float:
        """Return the λ that ``rule``, ``"min"`` or ``"1se"``, chooses."""
        check_choice("rule", rule, ("min", "1se"))
        return self.lam_min if rule == "min" else self.lam_1se

    def fit(self, rule: str = "min") -> Fit:
        """Refit on all the rows, at the λ that ``rule`` chooses."""
        return fit_at(*self._data, self.lam(rule), Penalty(self.penalty, self.alpha))

    def path(self, lambdas: ArrayLike | None = None) -> pd.DataFrame:
        """Return the :func:`coefficient_path` along the curve, or along ``lambdas``."""
        grid = self.curve.index if lambdas is None else lambdas
        return path_along(*self._data, grid, Penalty(self.penalty, self.alpha))


def cross_validate(
    X: Predictors,
    y: Column,
    penalty: str = "lasso",
    *,
    cv: Any = 5,
    groups: Column | None = None,
    alpha: float | Sequence[float] | None = None,
    lambdas: ArrayLike | None = None,
    seed: int = 0,
) -> CrossValidation:
    """Estimate the prediction error of :func:`fit` along a grid of λ.

    Args:
        X: Numeric predictors, in any units.
        y: The outcome.
        penalty: ``"ridge"``, ``"lasso"`` or ``"elastic_net"``.
        cv: A number of shuffled folds, any scikit-learn splitter, or a list of
            (training rows, test rows).
        groups: Each row's group. A number of folds then keeps groups together.
        alpha: The elastic net's α, or several to try: 0.1, 0.5, 0.9 and 1 by default.
        lambdas: The grid. The default has 60 values; for the lasso they fall from the
            first knot to a thousandth of it (a hundredth when p ≥ n).
        seed: Shuffles the folds when ``cv`` is a number.
    """
    values, outcome, names = check_data(X, y)
    codes = None if groups is None else group_codes(X, groups)
    if isinstance(cv, int | np.integer):
        splitter = KFold if codes is None else GroupKFold
        cv = splitter(cv, shuffle=True, random_state=seed)
    folds = list(check_cv(cv).split(values, outcome, codes))
    if len(folds) < 2:
        raise ValueError("A standard error needs at least 2 folds.")
    if alpha is None and penalty == "elastic_net":
        alpha = ALPHAS
    alphas: list[Any] = np.ravel(np.array(alpha)).tolist()
    rules = [Penalty.named(penalty, value) for value in alphas]

    def fold_error(rule: Penalty, grid: Array, train: Array, test: Array) -> Array:
        design = rule.design(values[train], outcome[train], list(range(len(names))))
        held_out = values[test][:, np.array(design.names, dtype=int)]
        held_out = (held_out - design.centre) / design.scale
        predicted = design.y_centre + rule.solve(design, grid, tol=1e-8) @ held_out.T
        return ((outcome[test] - predicted) ** 2).mean(axis=1)

    def curve_of(rule: Penalty) -> pd.DataFrame:
        whole = rule.design(values, outcome, names)
        grid = rule.grid(whole) if lambdas is None else falling(lambdas)
        errors = np.array([fold_error(rule, grid, *fold) for fold in folds])
        se = errors.std(axis=0, ddof=1) / np.sqrt(len(folds))
        index = pd.Index(grid, name="lam")
        return pd.DataFrame({"mse": errors.mean(axis=0), "se": se}, index)

    curves = {rule: curve_of(rule) for rule in rules}
    best = min(rules, key=lambda rule: curves[rule]["mse"].min())
    curve = curves[best]
    lam_min = float(curve["mse"].idxmin())
    lam_1se = float(curve.index[curve["mse"] <= curve.loc[lam_min].sum()][0])
    data = pd.DataFrame(values, columns=names), outcome.copy()
    return CrossValidation(penalty, best.alpha, curve, lam_min, lam_1se, data)
