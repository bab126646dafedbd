"""The checklist of "What to report", computed for one prepared table."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from qmib.checks import Array, check_choice, check_count
from qmib.inference.double_ranking import double_ranking
from qmib.inference.double_selection import Effect
from qmib.methods.engine.recipe import Problem, mixture
from qmib.methods.folds import Folds
from qmib.methods.penalised import Fit
from qmib.methods.resampling import half_samples, random_half
from qmib.methods.validation import RULES, CrossValidation
from qmib.workflow.analysing.classification import Classification, classify
from qmib.workflow.analysing.effect import estimate_effect
from qmib.workflow.analysing.folds import most_shuffles, shuffles
from qmib.workflow.analysing.gain import Gain, measure_gain
from qmib.workflow.analysing.intervals import intervals
from qmib.workflow.analysing.new_rows import predict_rows
from qmib.workflow.analysing.sample import History, Sample
from qmib.workflow.analysing.structure import Structure, find_structure
from qmib.workflow.analysing.tuning import Tuning, progress, tune
from qmib.workflow.preparing.predictors import filled
from qmib.workflow.preparing.prepare import Prepared

HALF_SAMPLES = 100
STABLE = 0.75  # of the half-samples
# With fewer rows, the double ranking blames real variables too (benchmarks/flags.py).
RANKING_ROWS, RANKING_ROWS_PER_COLUMN = 80, 3
BAND = 1.5  # a variable is borderline if it enters or leaves within this factor of λ
SPLIT_ROWS, SPLIT_UNITS, ROWS_PER_COEFFICIENT = 60, 20, 3


@dataclass(frozen=True)
class Analysis:
    """One penalised regression and the checks that should go with it.

    A yes/no outcome gets the logistic model. Every resampling step keeps a group
    together and respects time, and none depends on the order of the rows or columns.
    Each result is computed when it is first asked for.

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
        check_choice("rule", self.rule, RULES)
        check_count("seed", self.seed, least=0)
        sample = self.sample
        kept = sample.columns(sample.keep + sample.habits)
        if sample.keep:
            recipe = sample.recipe(kept, "lasso", None)
            recipe.check(filled(sample.X[kept].to_numpy()), sample.y)

    @cached_property
    def structure(self) -> Structure:
        """How the rows depend on each other."""
        return find_structure(self.data)

    @cached_property
    def history(self) -> History:
        """The prepared rows, and the way from them to the sample."""
        return History(self.data, self.structure)

    @cached_property
    def sample(self) -> Sample:
        """What is modelled: with time, that may be changes and lags."""
        return self.history.sample()

    @property
    def unit(self) -> str:
        """What is resampled: rows, groups or periods."""
        return self.structure.unit

    @property
    def units(self) -> Array:
        """Each row's unit, numbered from 0. Periods are numbered in order."""
        return self.structure.units

    @property
    def blocks(self) -> Array:
        """Each row's unit, with neighbouring periods merged, as they are alike."""
        return self.structure.blocks

    def folds(self, rows: Array | slice = slice(None)) -> Folds:
        """Return the first shuffle's folds, as positions among ``rows`` of the data."""
        wanted = np.arange(len(self.data.y))[rows]
        part = self.sample.half(np.isin(self.sample.rows, wanted), shocks=False)
        places = pd.Index(wanted).get_indexer(part.rows)
        (folds,) = shuffles(part, self.unit, 1, self.seed)
        return [(places[train], places[test]) for train, test in folds]

    @cached_property
    def tuning(self) -> Tuning:
        """The cross-validation of the chosen penalty, shuffle by shuffle."""
        return self._tune(self.sample, self.penalty, most_shuffles(self.sample))

    @property
    def cv(self) -> CrossValidation:
        """The same, averaged over the shuffles."""
        return self.tuning.cv

    @cached_property
    def gain(self) -> Gain:
        """How much better the model predicts than the best simple forecast."""
        found = measure_gain(self.history, self.sample, self.tuning)
        if set(self.fit.selected_terms).isdisjoint(self.sample.candidates):
            # Some folds may have chosen something, but the model reported has not.
            estimate, lower = min(found.estimate, 0.0), min(found.lower, 0.0)
            error = max(found.error, found.rivals[found.benchmark])
            return replace(found, estimate=estimate, lower=lower, error=error)
        return found

    @property
    def error_of_the_mean(self) -> float:
        """The cross-validated error of using no predictor at all."""
        return next(iter(self.gain.rivals.values()))

    @cached_property
    def classification(self) -> Classification | None:
        """The held-out AUC and calibration, for a yes/no outcome."""
        return None if self.data.yes is None else classify(self.sample.y, self.tuning)

    @cached_property
    def effect(self) -> Effect | None:
        """The effect of the variable named in ``effect_of``, by double selection."""
        if self.data.effect_of is None:
            return None
        return estimate_effect(self.history, self.sample)

    @cached_property
    def fit(self) -> Fit:
        """The fit at the chosen λ."""
        return self.cv.fit(self.rule)

    def predict(self, table: pd.DataFrame) -> pd.Series:
        """Predict the outcome, or its probability, for rows in the file's own form.

        Only the columns that the model uses are needed, and the outcome is never read.
        A gap, a new level or a new group is given the average of the fitted rows. Later
        periods are predicted in turn, each from the predictions before it.
        """
        return predict_rows(self.history, self.sample, self.fit, table)

    @cached_property
    def path(self) -> pd.DataFrame:
        """The standardised coefficients along the cross-validation grid."""
        return self.cv.path()

    @cached_property
    def borderline(self) -> list[Hashable]:
        """The variables that enter or leave within a factor of 1.5 of the chosen λ."""
        band = self.cv.lam(self.rule) * np.geomspace(BAND, 1 / BAND, 9)
        near = self.sample.in_model(self.cv.path(band))
        return sorted(near.columns[near.any() & ~near.all()], key=str)

    @cached_property
    def selector(self) -> CrossValidation:
        """The cross-validation behind the shortlist: ridge borrows the lasso's."""
        if self.penalty != "ridge":
            return self.cv
        return self._tune(self.sample, "lasso", most_shuffles(self.sample)).cv

    @cached_property
    def shortlist(self) -> list[Hashable]:
        """The variables that the selector chooses, without those that must stay in."""
        fit = self.fit if self.penalty != "ridge" else self.selector.fit(self.rule)
        candidates = set(self.sample.candidates)
        return [name for name in fit.selected_terms if name in candidates]

    @cached_property
    def frequency(self) -> pd.Series:
        """The share of half-samples that select each variable at the chosen λ."""
        sample, selector = self.sample, self.selector
        lam, names = np.array([selector.lam(self.rule)]), sample.by_name.columns
        values = sample.by_name.to_numpy()
        slopes = np.zeros((HALF_SAMPLES, len(names)))
        halves = half_samples(values, sample.y, sample.blocks, HALF_SAMPLES, self.seed)
        with progress(HALF_SAMPLES, "Half-samples") as bar:
            for row, (X, y, order) in zip(slopes, halves, strict=True):
                recipe = sample.recipe(
                    list(names[order]), selector.penalty, selector.alpha
                )
                row[np.array(order)] = (
                    Problem(recipe, filled(X), y).solve(lam).standardised[0]
                )
                bar.update()
        return self.sample.in_model(pd.DataFrame(slopes, columns=names))[
            sample.candidates
        ].mean()

    @property
    def stable(self) -> list[Hashable]:
        """The variables in three half-samples of four, the most frequent first."""
        often = self.frequency[self.frequency >= STABLE]
        return sorted(self.by_size(often.index), key=lambda name: -often[name])

    def by_size(self, terms: Iterable[Hashable]) -> list[Hashable]:
        """Sort terms by how much they move the prediction."""

        def key(name: Hashable) -> tuple[float, str]:
            columns = self.sample.terms[name]
            size = (self.sample.X[columns] @ self.fit.coef[columns]).std()
            return -float(f"{size:.6g}"), str(name)

        return sorted(terms, key=key)

    @property
    def why_no_ranking(self) -> str | None:
        """Why the double ranking cannot tell noise from signal here, if it cannot."""
        sample = self.sample
        n, p = sample.X.shape
        if n < (needed := max(RANKING_ROWS, RANKING_ROWS_PER_COLUMN * p)):
            return (
                f"it needs {needed:,} rows to tell noise from signal here, and there "
                f"are {n:,}"
            )
        if self.unit != "rows" or sample.model != "linear":
            return "it has been tried only on independent rows with a numeric outcome"
        if len(sample.candidates) < p:
            return (
                "it cannot allow for categories with several levels, or for kept "
                "controls"
            )
        if self.ranking.attrs["ranked_by"] != "least squares":
            return "some columns are exact combinations of others"
        return None

    @cached_property
    def suspects(self) -> list[Hashable] | None:
        """The variables that the double ranking flags, or None where it cannot tell."""
        if self.why_no_ranking:
            return None
        flagged = self.ranking.index[self.ranking["suspect"]]
        return [self.fit.term_of.get(column, column) for column in flagged]

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """The double ranking, with the number selected as its threshold."""
        X = self.sample.by_name
        X = pd.DataFrame(filled(X.to_numpy()), columns=X.columns)
        size = len(self.sample.columns(self.shortlist))
        return double_ranking(X, self.sample.y, shortlist=size)

    @cached_property
    def selecting(self) -> Array:
        """Marks the half that chooses: the earlier one, if the rows are a series."""
        if self.unit == "periods":
            return self.blocks < (self.blocks.max() + 1) // 2
        return random_half(self.blocks, np.random.default_rng([self.seed, 1]))

    @cached_property
    def split(self) -> pd.DataFrame | str:
        """95% split-sample intervals, or the reason why there are none."""
        sample, chooses = self.sample, self.selecting[self.sample.rows]
        if len(sample.y) < SPLIT_ROWS:
            return f"it needs {SPLIT_ROWS} complete rows, and there are {len(sample.y)}"
        if (count := len(np.unique(self.units[sample.rows]))) < SPLIT_UNITS:
            return f"it needs {SPLIT_UNITS} {self.unit}, and there are {count}"
        first, second = (
            sample.half(h, self.structure.shocks) for h in (chooses, ~chooses)
        )
        if np.ptp(first.y) == 0 or np.ptp(second.y) == 0:
            return "the outcome is constant in one half"
        penalty = "lasso" if self.penalty == "ridge" else self.penalty
        try:
            tuning = self._tune(first, penalty, 1)
        except ValueError:
            return "the outcome varies too little in the selecting half"
        chosen = set(tuning.cv.fit(self.rule).selected_terms) - {
            *sample.keep,
            *sample.habits,
        }
        if not chosen:
            return "the selecting half chose no variable"
        shown = sample.columns(sorted([*chosen, *sample.keep], key=str))
        X = second.X[shown + sample.columns(sample.habits)]
        if len(X) < (needed := ROWS_PER_COEFFICIENT * (X.shape[1] + 1)):
            return (
                f"the selecting half's model has {X.shape[1] + 1} coefficients, which "
                f"need {needed} other rows, and there are {len(X)}"
            )
        X = pd.DataFrame(filled(X.to_numpy()), columns=X.columns)
        periods = second.periods if self.structure.shocks else None
        table = intervals(X, second.y, second.blocks, periods)
        return table.loc[shown, ["estimate", "lower", "upper"]]

    def _tune(self, sample: Sample, penalty: str, count: int) -> Tuning:
        dealt = shuffles(sample, self.unit, count, self.seed)
        return tune(sample, dealt, penalty, self.alpha, self.rule)
