"""A cross-section: rows that are independent of each other."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import logit

from qmib.checks import Array, is_constant
from qmib.inference.double_selection import checked_slope
from qmib.inference.least_squares import least_squares
from qmib.inference.one_slope import WeightedSum
from qmib.messages.advice import Settings
from qmib.messages.errors import InputError, Question
from qmib.methods.folds import Folds, each_in_turn, with_both_classes
from qmib.methods.resampling import random_half
from qmib.workflow.dependence.fixed_effects import ABSORBED
from qmib.workflow.dependence.looking_back import Past, Record
from qmib.workflow.dependence.model_frame import ModelFrame, among
from qmib.workflow.dependence.rows_to_model import History
from qmib.workflow.dependence.time_terms import TimeTerms
from qmib.workflow.preparing.prepared import Prepared

FOLDS = 10
# Given a fold's training and test rows, a forecast returns the latter's fitted values.
Forecast = Callable[[Array, Array], Array]


@dataclass(frozen=True, repr=False)
class CrossSection:
    """Each array has an entry for every row of the prepared table, in its order.

    Attributes:
        order: The rows' positions, sorted by their contents.
        groups, periods: Numbered from 0, if the table has them.
        times: The periods' times, as floats.
        followed: Whether most groups are followed over time.
    """

    data: Prepared
    order: Array
    groups: Array | None
    periods: Array | None
    times: Array
    followed: bool

    @cached_property
    def unit(self) -> str:
        """What counts as separate evidence: "rows", "groups" or "periods"."""
        return "rows"

    @cached_property
    def units(self) -> Array:
        """Each row's unit, numbered from 0. Periods are numbered in order."""
        found = {"groups": self.groups, "periods": self.periods}.get(self.unit)
        return self.order.argsort() if found is None else found

    @cached_property
    def blocks(self) -> Array:
        """Each row's unit, with neighbouring periods merged, as they are alike."""
        return self.units

    @property
    def fixed_effects(self) -> tuple[str, ...]:
        """Which of "group" and "period" an effect's estimate holds fixed."""
        return ()

    @property
    def within(self) -> bool:
        """Whether the prediction compares each group with its own past."""
        return False

    # What is modelled

    @cached_property
    def record(self) -> Record:
        values = np.column_stack([self.data.y, self.data.X])
        # With no group to look back in, a row looks back on all the others.
        own = self.groups if self.within and self.groups is not None else 0 * self.order
        return Record(values, own, self.times).take(self.order)

    @cached_property
    def history(self) -> History:
        """The prepared rows, and the way from them to what is modelled."""
        return History(self.data, self.record, self.period_effects(), self.time_terms)

    def period_effects(self) -> Array:
        """Return what is taken out of each column in each period."""
        return np.zeros((len(np.unique(self.times)), self.record.values.shape[1]))

    def time_terms(self, plain: TimeTerms, record: Record, past: Past) -> TimeTerms:
        """Choose between levels and changes, and what the outcome's past adds."""
        if plain.lags:
            seen = (
                "lags needs to know which earlier row goes with each row, so name the "
                "columns of both the time and the units (as group)."
            )
            raise InputError(Question(seen, {"If there are none": {"lags": 0}}))
        return plain

    @cached_property
    def frame(self) -> ModelFrame:
        """What is modelled: with time, that may be changes and lags."""
        data, history = self.data, self.history
        rows = history.record.take(history.usable)
        X, terms, autoregressive = history.modelled(rows, history.past)
        y = history.time_terms.measured(rows, history.past)[:, 0]
        if np.ptp(y) <= ABSORBED * np.ptp(data.y) or is_constant(y):
            raise self.nothing_left(f"The outcome {data.y.name!r} does not vary")
        least = {
            form: ABSORBED * spread
            for column, spread in (data.X.max() - data.X.min()).items()
            for form in history.time_terms.forms_of(column)
        }
        X = X.loc[:, X.max() - X.min() > [least.get(column, -1) for column in X]]
        if not (terms := among(terms, list(X))):
            raise self.nothing_left("No predictor varies")
        places = self.order[history.usable]
        return ModelFrame(
            X=X,
            y=y,
            rows=places,
            blocks=np.unique(self.blocks[places], return_inverse=True)[1],
            periods=None if self.periods is None else self.periods[places],
            terms=terms | autoregressive,
            keep=[name for name in data.keep if name in terms],
            autoregressive=list(autoregressive),
            model="linear" if data.yes is None else "logistic",
        )

    def nothing_left(self, what: str) -> InputError:
        remedy: Settings = {"time": None, "as_is": list(self.data.time_columns)}
        remedy |= {"lags": 0} if self.data.lags else {}
        seen = f"{what} once the periods and groups are allowed for."
        return InputError(Question(seen, {"To compare all rows directly": remedy}))

    def part(self, chosen: Array) -> ModelFrame:
        """Return the marked rows of the frame, with nothing of the others in them."""
        return self.frame.take(chosen)

    @cached_property
    def effect_frame(self) -> ModelFrame:
        """Return the complete rows: an imputed control would not be held fixed."""
        return self.frame.take(self.frame.X.notna().all(axis=1).to_numpy())

    def as_in_effect_frame(self, values: Array) -> Array:
        """Do to further columns of the prepared rows what was done to the controls."""
        values = np.column_stack([self.data.y, values])[self.order]
        record = self.record._replace(values=values)
        rows = record.take(self.order.argsort()[self.effect_frame.rows])
        return self.history.time_terms.measured(rows, Past(record))[:, 1:]

    def without_fixed_effects(self, values: Array, rows: Array) -> Array:
        """Take the fixed effects out of ``values``, which belong to those ``rows``."""
        return values - values.mean(axis=0)

    # Folds

    def shuffles(self, frame: ModelFrame, count: int, seed: int) -> list[Folds]:
        """Return ``count`` sets of folds, without any fold that cannot be fitted."""
        dealt = [
            [
                (train, test)
                for train, test in self.folds(frame, each)
                if len(test) and len(train) > 2 and np.ptp(frame.y[train])
            ]
            for each in np.random.SeedSequence(seed).generate_state(count).tolist()
        ]
        if min(map(len, dealt)) < 2:
            raise InputError(
                "The outcome varies in too few rows for cross-validation: nearly every "
                "fold would be trained on a single value. So rare an outcome is beyond "
                "this report."
            )
        return dealt

    def folds(self, frame: ModelFrame, seed: int) -> Folds:
        return random_folds(frame, FOLDS, seed)

    def folds_in_words(self, group: str) -> str:
        return "random folds"

    def selecting_half(self, seed: int) -> Array:
        return random_half(self.blocks, np.random.default_rng([seed, 1]))

    # Rivals

    def rivals(self, frame: ModelFrame) -> dict[str, Forecast]:
        """Return the forecasts that need no model, the plainest first."""
        if frame.model == "logistic":
            return {"the base rate": lambda train, test: logit(frame.y[train].mean())}
        return self.rivals_for_a_number(frame)

    def rivals_for_a_number(self, frame: ModelFrame) -> dict[str, Forecast]:
        return {"the mean": shifted(frame, self.guess(frame, None))}

    def guess(self, frame: ModelFrame, look_back: Callable | None) -> Array:
        """Return a look into each row's past, or 0, on the modelled outcome's scale."""
        history = self.history
        rows = history.record.take(self.order.argsort()[frame.rows])
        start = history.time_terms.starts(rows, history.past)[:, 0]
        return (look_back(rows)[:, 0] if look_back else 0) - start

    def looking_back(self, frame: ModelFrame, look_back: Callable) -> Forecast:
        """Forecast each row from its own past, with nothing learned from a fold."""
        guess = self.guess(frame, look_back)
        return lambda train, test: guess[test]

    # Standard errors

    def intervals(self, X: pd.DataFrame, frame: ModelFrame) -> pd.DataFrame:
        """Return least-squares intervals for the columns ``X`` of a frame."""
        return least_squares(X, frame.y, clusters=frame.blocks)

    def slope(self, X: pd.DataFrame, frame: ModelFrame) -> WeightedSum:
        """Return the effect of the first of the columns ``X``."""
        return checked_slope(X, frame.y, frame.blocks, self.unit[:-1], frame.terms)

    def variance(self, values: Array, frame: ModelFrame) -> tuple[float, int]:
        """Return the variance of a sum over the rows, and its number of parts."""
        return clustered_variance(values, frame.blocks)


def random_folds(frame: ModelFrame, count: int, seed: int) -> Folds:
    """Deal whole blocks into folds."""
    if frame.model == "logistic":
        return with_both_classes(frame.y, frame.blocks, count, seed)
    places = np.random.default_rng(seed).permutation(frame.blocks.max() + 1)
    return each_in_turn((places % count)[frame.blocks])


def shifted(frame: ModelFrame, guess: Array) -> Forecast:
    """Forecast by ``guess`` plus its mean error in the training rows."""
    return lambda train, test: guess[test] + np.mean(frame.y[train] - guess[train])


def clustered_variance(values: Array, clusters: Array) -> tuple[float, int]:
    sums = np.bincount(np.unique(clusters, return_inverse=True)[1], values)
    return float(sums @ sums * len(sums) / max(len(sums) - 1, 1)), len(sums)
