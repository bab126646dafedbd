"""A series: rows that follow one another in time, with few side by side."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from qmib.checks import Array
from qmib.methods.folds import Folds
from qmib.workflow.dependence.kinds.cross_section import FOLDS, Forecast, shifted
from qmib.workflow.dependence.kinds.forward_folds import OverTime, forward_folds
from qmib.workflow.dependence.looking_back import Past, Record
from qmib.workflow.dependence.model_frame import ModelFrame
from qmib.workflow.dependence.specification import (
    is_non_stationary,
    with_lags_on_offer,
    with_own_past,
    with_stationary_levels,
)
from qmib.workflow.dependence.time_terms import TimeTerms, level_of
from qmib.workflow.preparing.design.units import LEAST_UNITS

TIME_BLOCKS = 20  # enough for a t-test, yet each longer than most series' memory


class Series(OverTime):
    """It is modelled in changes if it is non-stationary, and must beat "no change"."""

    @cached_property
    def unit(self) -> str:
        # Two or three long series are too few as groups, so their periods count.
        few = self.groups is None or (
            self.followed and self.groups.max() + 1 < LEAST_UNITS
        )
        return "periods" if few else "groups"

    @cached_property
    def blocks(self) -> Array:
        count = self.units.max() + 1
        merged = self.unit == "periods" and count > TIME_BLOCKS
        return self.units * TIME_BLOCKS // count if merged else self.units

    @property
    def within(self) -> bool:
        return self.followed

    def time_terms(self, plain: TimeTerms, record: Record, past: Past) -> TimeTerms:
        later = record.take(past.reaches(record, 1))
        terms = replace(plain, start="average" if self.within else None)
        if len(later.times) and (self.within or not plain.yes_or_no):
            usual = past.average(later)[:, 0] if self.within else 0
            if is_non_stationary(later, past, usual):
                terms = with_stationary_levels(
                    replace(plain, start="last"), later, past
                )
        terms = with_own_past(terms, record, past)
        return terms if terms.terms else with_lags_on_offer(terms)

    @cached_property
    def effect_frame(self) -> ModelFrame:
        """Hold the previous levels fixed, since this period's would hold the change."""
        frame = super().effect_frame
        X = frame.X.copy()
        for column in self.data.X:
            if column in X and level_of(column) in X:
                X[level_of(column)] -= X[column]
        return replace(frame, X=X)

    def shuffles(self, frame: ModelFrame, count: int, seed: int) -> list[Folds]:
        """The calendar can be dealt in only one way."""
        return super().shuffles(frame, 1 if self.unit == "periods" else count, seed)

    def folds(self, frame: ModelFrame, seed: int) -> Folds:
        if self.unit == "groups" or frame.periods is None:
            return super().folds(frame, seed)
        everything = np.arange(len(frame.y))
        return forward_folds(frame.periods, [(everything, everything)], FOLDS)

    def folds_in_words(self, group: str) -> str:
        if self.unit == "groups":
            return super().folds_in_words(group)
        return "folds that each predicted later periods from earlier ones"

    def selecting_half(self, seed: int) -> Array:
        if self.unit == "groups":
            return super().selecting_half(seed)
        return self.blocks < (self.blocks.max() + 1) // 2

    def rivals_for_a_number(self, frame: ModelFrame) -> dict[str, Forecast]:
        rivals, past = super().rivals_for_a_number(frame), self.history.past
        rivals["no change"] = self.looking_back(frame, past.last)
        if self.history.time_terms.start == "last":
            rivals["the usual change"] = shifted(frame, self.guess(frame, past.last))
        if cycle := self.history.time_terms.cycle:
            earlier = partial(past.last, lag=cycle)
            rivals["the same season before"] = shifted(
                frame, self.guess(frame, earlier)
            )
        if self.within:
            rivals["the group's own average"] = self.looking_back(frame, past.average)
        return rivals
