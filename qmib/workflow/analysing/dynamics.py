"""Turn levels into what is modelled: changes, lags, and the outcome's own habits.

Two series that wander will seem related in their levels, and so will two columns that
each differ from firm to firm. So each row is measured from a start that is already
known: the last period's value, or the group's average so far.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from qmib.checks import Array
from qmib.methods.design import z_scores
from qmib.workflow.analysing.past import Past, Record
from qmib.workflow.analysing.structure import Structure
from qmib.workflow.preparing.times import DAY

STEADY = 11  # n(1 - ρ) is above this in a tenth of random walks (Dickey and Fuller)
Terms = dict[Hashable, list[Hashable]]


@dataclass(frozen=True)
class Dynamics:
    """How to build the modelled columns, for the fitted rows and for new ones.

    Attributes:
        outcome: The outcome's name.
        terms: Each predictor's columns, in the order of a record's.
        yes_or_no: A probability cannot be measured from its start, which is then a
            control instead.
        times: The distinct times of the fitted rows.
        start: ``"last"``, ``"average"``, or None for levels.
        levels: The predictors offered as levels too, beside their changes. A change
            may follow from a level, as growth does from income.
        lags, own_lags: How many earlier periods of the predictors and of the outcome.
        uneven: Whether some changes span more periods than others.
        compounds: Whether the outcome's changes grow with its level, as interest does.
        trend, cycle: Whether the outcome has a straight trend, and its season's length.
    """

    outcome: Hashable
    terms: Mapping[Hashable, list[Hashable]]
    yes_or_no: bool
    times: Array
    start: str | None = None
    levels: tuple[Hashable, ...] = ()
    lags: int = 0
    own_lags: int = 0
    uneven: bool = False
    compounds: bool = False
    trend: bool = False
    cycle: int = 0

    @property
    def depth(self) -> int:
        """How many earlier periods a row needs."""
        return max(self.lags, self.own_lags) + (self.start is not None)

    @property
    def uses_time(self) -> bool:
        return bool(self.depth or self.trend or self.cycle)

    def forms_of(self, name: Hashable) -> list[Hashable]:
        """Return every name under which a predictor may be in the model."""
        return [name, level_of(name), *(_lagged(name, k + 1) for k in range(self.lags))]

    def starts(self, rows: Record, past: Past, lag: int = 0) -> Array:
        if self.start is None:
            return np.zeros_like(rows.values)
        return (past.last if self.start == "last" else past.average)(rows, lag + 1)

    def measured(self, rows: Record, past: Past, lag: int = 0) -> Array:
        """Return the values ``lag`` periods back, measured from their start."""
        values = past.last(rows, lag) if lag else rows.values
        if self.start is None:
            return values
        measured = values - self.starts(rows, past, lag)
        if self.yes_or_no:
            measured[:, 0] = values[:, 0]
        return measured

    def candidates(self, rows: Record, past: Past) -> tuple[pd.DataFrame, Terms]:
        """Return the columns to choose from, and the terms that they make up."""
        names = [column for own in self.terms.values() for column in own]
        parts = [
            pd.DataFrame(self.measured(rows, past)[:, 1:], columns=names, copy=False)
        ]
        terms = dict(self.terms)

        def add(values: Array, which: Iterable[Hashable], rename: Callable) -> None:
            chosen = [column for name in which for column in self.terms[name]]
            parts.append(
                pd.DataFrame(values[:, 1:], columns=names)[chosen].rename(
                    columns=rename
                )
            )
            terms.update(
                {rename(name): list(map(rename, self.terms[name])) for name in which}
            )

        if self.levels:
            add(rows.values, self.levels, level_of)
        for lag in range(1, self.lags + 1):
            add(self.measured(rows, past, lag), self.terms, partial(_lagged, lag=lag))
        return pd.concat(parts, axis=1), terms

    def habits(self, rows: Record, past: Past) -> tuple[pd.DataFrame, Terms]:
        """Return what the outcome's own past says. These are always in the model."""
        columns: dict[Hashable, Array] = {}
        if self.yes_or_no and self.start:
            columns[f"{self.outcome} ({self.start} before)"] = self.starts(rows, past)[
                :, 0
            ]
        for lag in range(1, self.own_lags + 1):
            columns[_lagged(self.outcome, lag)] = self.measured(rows, past, lag)[:, 0]
        if self.uneven:
            columns["(periods elapsed)"] = self.elapsed(rows, past)
        if self.compounds:
            columns[f"{self.outcome} (last level)"] = past.last(rows)[:, 0]
        if self.trend:
            columns["(trend)"] = self.steps(rows.times)
        terms: Terms = {name: [name] for name in columns}
        for phase in range(1, self.cycle):
            name = f"(season {phase + 1} of {self.cycle})"
            columns[name] = self.steps(rows.times).round() % self.cycle == phase
            terms.setdefault("(season)", []).append(name)
        return pd.DataFrame(columns, range(len(rows.times)), dtype=float), terms

    def elapsed(self, rows: Record, past: Past) -> Array:
        """Count the periods since each row's last."""
        return self.steps(rows.times) - self.steps(past.last_time(rows))

    def steps(self, times: Array) -> Array:
        """Count periods from the first, those that were skipped included."""
        gaps = np.diff(self.times)
        known = np.r_[0, np.maximum(1, np.round(gaps / np.median(gaps))).cumsum()]
        outside = times - times.clip(self.times[0], self.times[-1])
        return np.interp(times, self.times, known) + outside * known[-1] / gaps.sum()


def level_of(name: Hashable) -> str:
    return f"{name} (level)"


def _lagged(name: Hashable, lag: int) -> str:
    return f"{name} (lag {lag})"


def adapt(
    plain: Dynamics, record: Record, past: Past, structure: Structure
) -> Dynamics:
    """Choose the start and the habits that suit the outcome, whatever predicts it."""
    later = record.take(past.reaches(record, 1))
    y = later.values[:, 0]
    dynamics = plain
    if len(y) and (structure.within or (structure.series and not plain.yes_or_no)):
        usual = past.average(later)[:, 0] if structure.within else y.mean()
        wanders = np.var(y - past.last(later)[:, 0]) < np.var(y - usual)
        start = "last" if wanders else "average" if structure.within else None
        dynamics = replace(plain, start=start)
    if dynamics.start == "last":
        steady = _steady(plain, later, past) if structure.series else tuple(plain.terms)
        dynamics = replace(dynamics, levels=steady)
    return _with_habits(dynamics, record, past) if structure.series else dynamics


def _steady(dynamics: Dynamics, rows: Record, past: Past) -> tuple[Hashable, ...]:
    """Name the predictors that return to their mean: only their levels are safe."""
    columns = [column for own in dynamics.terms.values() for column in own]
    now, before = (
        pd.DataFrame(v[:, 1:], columns=columns) for v in (rows.values, past.last(rows))
    )
    returns = len(dynamics.times) * (now - before).var() / 2 > STEADY * now.var()
    return tuple(name for name, own in dynamics.terms.items() if returns[own].all())


def _with_habits(dynamics: Dynamics, record: Record, past: Past) -> Dynamics:
    """Add the outcome's last value, its seasons and a trend, if they clearly help."""
    rows = record.take(past.reaches(record, dynamics.depth + 1))
    y = dynamics.measured(rows, past)[:, 0]

    def chance(richer: Dynamics) -> float:
        """Return the p-value of the F-test for what ``richer`` adds."""
        (before, few), (after, more) = (
            _residual_sum(y, each.habits(rows, past)[0]) for each in (dynamics, richer)
        )
        if more == few or len(y) < 3 * more or before <= 1e-12 * y.var():
            return 1.0
        ratio = (before - after) / (more - few) / max(after / (len(y) - more), 1e-300)
        return float(stats.f.sf(ratio, more - few, len(y) - more))

    if dynamics.start == "last" and len(y) > 5:
        # Whatever drifts moves further over a gap, which would make all seem related.
        dynamics = replace(
            dynamics, uneven=bool(np.ptp(dynamics.elapsed(rows, past)) > 0.5)
        )
        level = past.last(rows)[:, 0]
        rises = (level - level.mean()) @ y > 0
        if rises and chance(replace(dynamics, compounds=True)) < 0.05:
            dynamics = replace(dynamics, compounds=True)
    if len(y) > 5:
        if not dynamics.own_lags and chance(replace(dynamics, own_lags=1)) < 0.05:
            dynamics = replace(dynamics, own_lags=1)
        cycles = (replace(dynamics, cycle=cycle) for cycle in _cycles(dynamics.times))
        seasonal = min(cycles, key=chance, default=dynamics)
        if chance(seasonal) < 0.01:
            dynamics = seasonal
        if chance(replace(dynamics, trend=True)) < (0.01 if dynamics.start else 0.05):
            dynamics = replace(dynamics, trend=True)
    return dynamics


def _cycles(times: Array) -> list[int]:
    """Return the lengths that a season could have, judging by the times' spacing."""
    gap = float(np.median(np.diff(times)))
    if gap > DAY / 100:  # dates
        lengths = {1 / 24: 24, 1: 7, 30: 12, 91: 4}
        return [n for days, n in lengths.items() if abs(gap / DAY / days - 1) < 0.1]
    if times[0] > 1000 and times[-1] < 3000:  # years
        return [n for n in (4, 12) if abs(gap * n - 1) < 0.1]
    return [4, 7, 12]


def _residual_sum(y: Array, controls: pd.DataFrame) -> tuple[float, int]:
    design = np.c_[np.ones(len(y)), z_scores(controls.to_numpy())[0]]
    slopes, _, rank, _ = np.linalg.lstsq(design, y)
    return float(np.sum((y - design @ slopes) ** 2)), int(rank)
