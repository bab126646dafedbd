"""A repeated cross-section: a new sample in each period."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import stats

from qmib.checks import Array
from qmib.inference.least_squares import least_squares
from qmib.inference.one_slope import WeightedSum, slope
from qmib.workflow.dependence.fixed_effects import ABSORBED, demean, period_effects
from qmib.workflow.dependence.kinds.cross_section import Forecast, clustered_variance
from qmib.workflow.dependence.kinds.forward_folds import OverTime
from qmib.workflow.dependence.model_frame import ModelFrame, among

LEAST_PERIODS = 3  # two give a variance with one degree of freedom, which says nothing
CLEARLY = 0.9  # the quantile that a variance over periods must pass, to be preferred


class RepeatedCrossSection(OverTime):
    """Each period has a fixed effect, so rows are compared only within it.

    A period may hit large firms harder than small ones, and then its fixed effect does
    not remove all of it. So a variance over periods is used if it is clearly larger.
    """

    @property
    def fixed_effects(self) -> tuple[str, ...]:
        return ("period",)

    def period_effects(self) -> Array:
        values, groups, times = self.record
        periods = np.unique(times, return_inverse=True)[1]
        effects = period_effects(
            values, periods, groups if self.within else None
        ).copy()
        effects[:, 0] *= self.data.yes is None  # a yes must stay a 1
        return effects

    def part(self, chosen: Array) -> ModelFrame:
        part = super().part(chosen)
        assert part.periods is not None
        X = pd.DataFrame(
            demean(part.X.to_numpy(), part.periods), columns=part.X.columns
        )
        y = demean(part.y, part.periods) if part.model == "linear" else part.y
        return replace(part, X=X, y=y)

    @cached_property
    def effect_frame(self) -> ModelFrame:
        """Take the fixed effects out of the complete rows."""
        assert self.periods is not None
        data, complete = self.data, ~np.isnan(self.record.values).any(axis=1)
        if "group" in self.fixed_effects:  # a group's only row is all fixed effect
            groups = self.blocks[self.order]
            complete &= np.bincount(groups, complete)[groups] > 1
        if not complete.any():
            raise self.nothing_left("No complete row varies")
        values, rows = self.record.values[complete], self.order[complete]
        least = ABSORBED * np.ptp(values[:, 1:], axis=0)
        values = self.without_fixed_effects(values, rows)
        blocks = np.unique(self.blocks[rows], return_inverse=True)[1]
        X = pd.DataFrame(values[:, 1:], columns=data.X.columns)
        X = X.loc[:, X.max() - X.min() > least]
        terms = among(data.terms, list(X))
        keep = [name for name in data.keep if name in terms]
        return ModelFrame(
            X, values[:, 0], rows, blocks, self.periods[rows], terms, keep, [], "linear"
        )

    def as_in_effect_frame(self, values: Array) -> Array:
        rows = self.effect_frame.rows
        return self.without_fixed_effects(values[rows], rows)

    def without_fixed_effects(self, values: Array, rows: Array) -> Array:
        assert self.periods is not None
        periods = self.periods[rows]
        groups = self.blocks[rows] if "group" in self.fixed_effects else None
        values = values - period_effects(values, periods, groups)[periods]
        return values if groups is None else demean(values, groups)

    def rivals_for_a_number(self, frame: ModelFrame) -> dict[str, Forecast]:
        return {"the period's mean": super().rivals_for_a_number(frame)["the mean"]}

    def intervals(self, X: pd.DataFrame, frame: ModelFrame) -> pd.DataFrame:
        table = super().intervals(X, frame)
        assert frame.periods is not None
        if (count := len(np.unique(frame.periods))) >= LEAST_PERIODS:
            other = least_squares(X, frame.y, clusters=frame.periods)
            wider = other["se"] ** 2 > table["se"] ** 2 * _margin(count)
            table.loc[wider] = other.loc[wider]
        return table

    def slope(self, X: pd.DataFrame, frame: ModelFrame) -> WeightedSum:
        usual = super().slope(X, frame)
        assert frame.periods is not None
        times, periods = np.unique(frame.periods, return_inverse=True)
        if len(times) < LEAST_PERIODS:
            return usual
        other = slope(X.to_numpy(), frame.y, periods) or usual
        return (
            other if other.jackknife > usual.jackknife * _margin(len(times)) else usual
        )

    def variance(self, values: Array, frame: ModelFrame) -> tuple[float, int]:
        assert frame.periods is not None
        usual = super().variance(values, frame)
        variance, count = clustered_variance(values, frame.periods)
        larger = count >= LEAST_PERIODS and variance > usual[0] * _margin(count)
        return (variance, count) if larger else usual


def _margin(periods: int) -> float:
    return float(stats.chi2.ppf(CLEARLY, periods - 1) / (periods - 1))
