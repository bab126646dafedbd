"""The checklist of the last section, computed for one prepared table."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, TimeSeriesSplit

from qmib.checks import Array, check_choice, check_count, group_codes
from qmib.inference.double_ranking import double_ranking
from qmib.inference.least_squares import least_squares
from qmib.methods.engine.recipe import Problem, Recipe, mixture
from qmib.methods.penalised import Fit
from qmib.methods.resampling import half_samples, random_half
from qmib.methods.validation import CrossValidation, cross_validate
from qmib.template.preparing.table import Prepared

HALF_SAMPLES = 100
BAND = 1.5  # a variable is borderline if it enters or leaves within this factor of λ
TIME_BLOCKS = 20
SPLIT_ROWS, SPLIT_UNITS, ROWS_PER_COEFFICIENT = 60, 20, 3


@dataclass(frozen=True)
class Analysis:
    """One penalised regression and the checks that should go with it.

    Every resampling step keeps a group together, or respects time. Each result is
    computed when it is first asked for.

    Attributes:
        data: The result of :func:`prepare`.
        penalty: ``"lasso"``, ``"ridge"`` or ``"elastic_net"``.
        rule: ``"min"`` or ``"1se"``.
        alpha: The elastic net's α. By default it is cross-validated too.
        seed: Decides the folds, the half-samples and the split.
    """

    data: Prepared
    penalty: str = "lasso"
    rule: str = "1se"
    alpha: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        mixture(self.penalty, self.alpha)  # refuses a bad one
        check_choice("rule", self.rule, ("min", "1se"))
        check_count("seed", self.seed, least=0)
        if self.data.groups is not None and self.data.time is not None:
            raise ValueError(
                "Give a group column or a time column, not both: the group to predict "
                "new groups, or the time to predict later periods."
            )
        if (count := self.units.max() + 1) < 4:
            raise ValueError(
                f"The complete rows hold only {count} {self.unit}, and resampling "
                "needs 4. Use None instead, and that column will be a predictor."
            )

    @property
    def unit(self) -> str:
        """What is resampled: rows, groups or periods."""
        if self.data.time is not None:
            return "periods"
        groups = self.data.groups
        return "rows" if groups is None or groups.is_unique else "groups"

    @cached_property
    def units(self) -> Array:
        """Each row's unit, numbered from 0. Periods are numbered in order."""
        if self.data.time is not None:
            return pd.factorize(self.data.time, sort=True)[0]
        return group_codes(self.data.X, self.data.groups)

    @cached_property
    def blocks(self) -> Array:
        """Each row's unit, with neighbouring periods merged, as they are alike."""
        count = self.units.max() + 1
        if self.unit == "periods" and count > TIME_BLOCKS:
            return self.units * TIME_BLOCKS // count
        return self.units

    def folds(self, rows: Array | slice = slice(None)) -> list[tuple[Array, Array]]:
        """Return up to 10 folds of ``rows``, or up to 5 that predict the future."""
        distinct, units = np.unique(self.units[rows], return_inverse=True)
        if self.unit != "periods":
            count = min(10, len(distinct))
            splitter = GroupKFold(count, shuffle=True, random_state=self.seed)
            return list(splitter.split(units, groups=units))
        ahead = TimeSeriesSplit(
            min(5, len(distinct) // 2), test_size=max(1, len(distinct) // 10)
        )
        return [
            (
                np.flatnonzero(np.isin(units, past)),
                np.flatnonzero(np.isin(units, later)),
            )
            for past, later in ahead.split(distinct)
        ]

    @cached_property
    def cv(self) -> CrossValidation:
        """The cross-validation of the chosen penalty."""
        return self._tune(self.penalty)

    @cached_property
    def error_of_the_mean(self) -> float:
        """The cross-validated error of using no predictor at all."""
        y = self.data.y.to_numpy()
        errors = [np.mean((y[b] - y[a].mean()) ** 2) for a, b in self.folds()]
        return float(np.mean(errors))

    @cached_property
    def fit(self) -> Fit:
        """The fit at the chosen λ."""
        return self.cv.fit(self.rule)

    @cached_property
    def path(self) -> pd.DataFrame:
        """The standardised coefficients along the cross-validation grid."""
        return self.cv.path()

    @cached_property
    def borderline(self) -> list[str]:
        """The variables that enter or leave within a factor of 1.5 of the chosen λ."""
        band = self.cv.lam(self.rule) * np.geomspace(BAND, 1 / BAND, 9)
        near = self.cv.path(band) != 0
        return near.columns[near.any() & ~near.all()].tolist()

    @cached_property
    def selector(self) -> CrossValidation:
        """The cross-validation behind the shortlist: ridge borrows the lasso's."""
        if self.penalty != "ridge":
            return self.cv
        return self._tune("lasso")

    @cached_property
    def shortlist(self) -> list[Hashable]:
        """The variables that the selector keeps."""
        fit = self.fit if self.selector is self.cv else self.selector.fit(self.rule)
        return fit.selected

    @cached_property
    def frequency(self) -> pd.Series:
        """The share of half-samples that select each variable at the chosen λ."""
        alpha = self.selector.alpha if self.penalty == "elastic_net" else None
        lam = np.array([self.selector.lam(self.rule)])
        X, y = self.data.X.to_numpy(), self.data.y.to_numpy()
        counts = np.zeros(X.shape[1])
        for *half, order in half_samples(X, y, self.blocks, HALF_SAMPLES, self.seed):
            recipe = Recipe.checked(order, self.selector.penalty, alpha)
            counts[np.array(order)] += (
                Problem(recipe, *half).solve(lam).standardised[0] != 0
            )
        return pd.Series(counts / HALF_SAMPLES, self.data.X.columns)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """The double ranking, with the number selected as its threshold."""
        return double_ranking(self.data.X, self.data.y, shortlist=len(self.shortlist))

    @cached_property
    def selecting(self) -> Array:
        """Marks the half that chooses: the earlier one, if the rows are in time."""
        if self.unit == "periods":
            return self.blocks < (self.blocks.max() + 1) // 2
        return random_half(self.blocks, np.random.default_rng([self.seed, 1]))

    @cached_property
    def split(self) -> pd.DataFrame | str:
        """95% split-sample intervals, or the reason why there are none."""
        X, y, first = self.data.X, self.data.y, self.selecting
        if len(y) < SPLIT_ROWS:
            return f"it needs {SPLIT_ROWS} complete rows, and there are {len(y)}"
        if (count := self.units.max() + 1) < SPLIT_UNITS:
            return f"it needs {SPLIT_UNITS} {self.unit}, and there are {count}"
        if y[first].nunique() == 1 or y[~first].nunique() == 1:
            return "the outcome is constant in one half"
        chosen = self._tune(self.selector.penalty, first).fit(self.rule).selected
        if not chosen:
            return "the selecting half chose no variable"
        if (~first).sum() < (needed := ROWS_PER_COEFFICIENT * (len(chosen) + 1)):
            return (
                f"the selecting half chose {len(chosen)} variables, which with the "
                f"intercept need {needed} other rows, and there are {(~first).sum()}"
            )
        table = least_squares(
            X[~first][chosen], y[~first], clusters=self.blocks[~first]
        )
        return table[["estimate", "lower", "upper"]]

    def _tune(self, penalty: str, rows: Array | slice = slice(None)) -> CrossValidation:
        X, y = self.data.X[rows], self.data.y[rows]
        return cross_validate(X, y, penalty, cv=self.folds(rows), alpha=self.alpha)
