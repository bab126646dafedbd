"""Choose λ over several shuffles, and predict every row without having seen it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from tqdm import tqdm

from qmib.checks import Array
from qmib.messages.printing import Result
from qmib.methods.design import imputed
from qmib.methods.engine.recipe import Problem, Recipe
from qmib.methods.folds import Folds, standard_error
from qmib.methods.validation import (
    ALPHAS,
    CrossValidation,
    beyond,
    choose,
    fold_errors,
    held_out_fits,
    summarise,
)
from qmib.workflow.dependence.fixed_effects import demean
from qmib.workflow.dependence.model_frame import ModelFrame

BATCH = 4  # shuffles: the fewest whose spread says whether more are needed
FEWEST, MOST = 2, 24  # shuffles; more than this seldom change what is kept
MOST_CELLS = 2_000_000  # summed over the shuffles, which bounds the time
RESAMPLES = 100  # enough for a 90% range of small whole numbers
SETTLED = 0.5  # the standard error of the number of variables that a shuffle keeps
LARGE = 300  # with this many rows and columns, the end of the path is slow
HOPELESS = 1.03  # times the lowest error: past this, a curve does not come back
SHORTEST, STEP = 10, 3  # values of λ: the grid is tried this far, then in such steps


@dataclass(frozen=True, repr=False)
class Tuning(Result):
    """Cross-validation, and what each of its shuffles found.

    Attributes:
        cv: The curve, averaged over the shuffles.
        shuffles: The folds of each.
        held_out: For each, every row's fitted value from the fold that hid it. That
            fold's λ is chosen without those rows too. A row never scored is missing.
        kept_alone: How many candidates each would have kept, had it been the only one.
        kept_again: The same for 100 resamples of all the shuffles together.
    """

    cv: CrossValidation
    shuffles: list[Folds]
    held_out: Array
    kept_alone: Array
    kept_again: Array

    def _summary(self) -> tuple[str, pd.DataFrame]:
        kept = pd.DataFrame({"kept": self.kept_alone}).rename_axis("shuffle")
        return "The candidates that each shuffle of the folds would keep.", kept


def progress(total: int, task: str) -> tqdm:
    """Return a progress bar that shows only once the work has taken two seconds."""
    return tqdm(total=total, desc=task, delay=2, leave=False)


def most_shuffles(frame: ModelFrame) -> int:
    """Small tables are most at the mercy of their folds, and the cheapest to redo."""
    return int(np.clip(MOST_CELLS // frame.X.size, FEWEST, MOST))


def tune(
    frame: ModelFrame,
    shuffles: list[Folds],
    penalty: str,
    alpha: float | None,
    rule: str,
) -> Tuning:
    """Use more of the ``shuffles`` until they agree on the size of the model."""
    alphas = ALPHAS if penalty == "elastic_net" and alpha is None else (alpha,)
    with progress(
        (len(shuffles) + len(alphas) - 1) * len(shuffles[0]), "Tuning"
    ) as bar:
        curves = [_Curve(frame, shuffles, penalty, each, rule, bar) for each in alphas]
        best = min(curves, key=lambda curve: curve.extend(1))
        for count in range(BATCH, len(shuffles) + BATCH, BATCH):
            best.extend(count)
            kept = best.kept(np.arange(len(best.errors))[:, None])
            if kept.std() <= SETTLED * np.sqrt(len(kept) - 1):
                break
    used = shuffles[: len(kept)]
    again = best.kept(
        np.random.default_rng(0).integers(len(used), size=(RESAMPLES, len(used)))
    )
    # The final fit has its columns in the reader's order.
    recipe = frame.recipe(list(frame.X), penalty, best.recipe.alpha)
    values, folds = imputed(frame.X.to_numpy()), [f for folds in used for f in folds]
    cv = summarise(recipe, values, frame.y, folds, best.grid, np.vstack(best.errors))
    return Tuning(cv, used, np.array(best.held_out), kept, again)


class _Curve:
    """The errors of one recipe along its grid, for each shuffle that has been run."""

    def __init__(
        self,
        frame: ModelFrame,
        shuffles: list[Folds],
        penalty: str,
        alpha: float | None,
        rule: str,
        bar: tqdm,
    ) -> None:
        self.frame, self.shuffles, self.rule, self.bar = frame, shuffles, rule, bar
        self.recipe: Recipe = frame.recipe(list(frame.ordered), penalty, alpha)
        self.values = frame.ordered.to_numpy()
        self.grid = self._whole().grid()
        self.end = self.grid[-1]
        if min(self.values.shape) > LARGE and self.recipe.alpha > 0:
            self._shorten(shuffles[0][-1:])
        self.errors: list[Array] = []
        self.held_out: list[Array] = []
        self.sizes = np.empty(0)

    def extend(self, count: int) -> float:
        """Run ``count`` shuffles on a long enough grid, and return the lowest error."""
        while True:
            for folds in self.shuffles[len(self.errors) : count]:
                self._run(folds)
            errors = np.vstack(self.errors)
            if not len(more := beyond(self.grid, errors, self.end)):
                return errors.mean(axis=0).min()
            self.grid, self.errors, self.held_out = np.r_[self.grid, more], [], []

    def kept(self, sets: Array) -> Array:
        """Count the candidates that each row of shuffles, by themselves, would keep."""
        if len(self.sizes) != len(self.grid):
            path = self._whole().solve(self.grid).standardised
            chosen = self.frame.in_model(
                pd.DataFrame(path, columns=self.frame.ordered.columns)
            )
            self.sizes = chosen[self.frame.candidates].sum(axis=1).to_numpy()
        places = []
        for each in sets:
            errors = np.vstack([self.errors[shuffle] for shuffle in each])
            se = standard_error(errors, self.shuffles[0])
            places.append(choose(errors.mean(axis=0), se, self.rule))
        return self.sizes[places]

    def _whole(self) -> Problem:
        return Problem(self.recipe, imputed(self.values), self.frame.y)

    def _shorten(self, fold: Folds) -> None:
        """Cut the grid where one fold's error has clearly turned upward."""
        for end in range(SHORTEST, len(self.grid), STEP):
            (errors,), _ = self._score(fold, self.grid[:end])
            hopeless = errors > HOPELESS * errors.min()
            if hopeless[-1]:
                self.grid = self.grid[: np.flatnonzero(~hopeless)[-1] + 2]
                return

    def _score(self, folds: Folds, grid: Array) -> tuple[Array, list[Array]]:
        fitted = []
        for each in held_out_fits(self.recipe, self.values, self.frame.y, folds, grid):
            fitted.append(each)
            self.bar.update()
        return fold_errors(self.recipe, self.frame.y, folds, fitted), fitted

    def _run(self, folds: Folds) -> None:
        errors, fitted = self._score(folds, self.grid)
        periods = self.frame.periods
        stretch = np.array(
            [0 if periods is None else periods[a].max() for a, _ in folds]
        )
        self.errors.append(_levelled(errors, stretch))

        # Each fold gets the λ that the others choose, apart from any that come later.
        advisers = (stretch <= stretch[:, None]) & ~np.eye(len(folds), dtype=bool)
        self.held_out.append(np.full(len(self.values), np.nan))
        for (_, test), values, others in zip(folds, fitted, advisers, strict=True):
            if others.any():
                seen = _levelled(errors[others], stretch[others])
                se = seen.std(axis=0) / np.sqrt(len(folds) - 1)  # as with all the folds
                self.held_out[-1][test] = values[
                    choose(seen.mean(axis=0), se, self.rule)
                ]


def _levelled(errors: Array, stretch: Array) -> Array:
    """Remove what a panel's folds share because they test the same periods.

    That a year was hard to predict says nothing about which λ is best.
    """
    if not 1 < len(np.unique(stretch)) <= len(stretch) / 2:
        return errors
    return demean(errors, stretch) + errors.mean(axis=0)
