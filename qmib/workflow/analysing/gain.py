"""Does the model predict better than the best forecast that needs no model?"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from scipy import stats
from scipy.special import logit

from qmib.checks import Array
from qmib.methods.engine.losses import LOSSES
from qmib.methods.engine.recipe import Problem
from qmib.workflow.analysing.sample import History, Sample
from qmib.workflow.analysing.structure import periods_matter
from qmib.workflow.analysing.tuning import Tuning
from qmib.workflow.preparing.predictors import filled

# Given a fold's training and test rows, a forecast returns the latter's fitted values.
Forecast = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class Gain:
    """The share of a simple forecast's error that the model removes, on held-out rows.

    Attributes:
        benchmark: The name of the best simple forecast, such as ``"no change"``.
        estimate: One minus the model's error over the benchmark's.
        lower, upper: Its 90% interval, allowing for rows that depend on each other.
            So ``lower`` above 0 is a one-sided test at 5%.
        error: The model's mean squared error, or its log loss.
        rivals: The same for every simple forecast, by name, the plainest first.
    """

    benchmark: str
    estimate: float
    lower: float
    upper: float
    error: float
    rivals: dict[str, float] = field(repr=False)


def measure_gain(history: History, sample: Sample, tuning: Tuning) -> Gain:
    tested = ~np.isnan(tuning.held_out)
    scored = tested.any(axis=0)

    def row_errors(fitted: Array) -> Array:
        errors = LOSSES[sample.model].errors(sample.y, np.nan_to_num(fitted)) * tested
        return errors.sum(axis=0)[scored] / tested.sum(axis=0)[scored]

    rivals = {}
    for name, forecast in _simple_forecasts(history, sample).items():
        fitted = np.zeros(tested.shape)
        for row, folds in zip(fitted, tuning.shuffles, strict=True):
            for train, test in folds:
                row[test] = forecast(train, test)
        rivals[name] = row_errors(fitted)
    means = {name: float(errors.mean()) for name, errors in rivals.items()}
    benchmark = min(means, key=means.__getitem__)

    ours = row_errors(tuning.held_out)
    theirs = rivals[benchmark] + 1e-12 * sample.y.var()  # it may be perfect
    ratio = ours.sum() / theirs.sum()
    surprises = (ours - ratio * theirs) / theirs.sum()  # the delta method for a ratio
    variance, count = _clustered(surprises, sample.blocks[scored])
    if history.structure.shocks and sample.periods is not None:
        over_periods, periods = _clustered(surprises, sample.periods[scored])
        if periods >= 3 and periods_matter(
            np.array(variance), np.array(over_periods), periods
        ):
            variance, count = over_periods, periods
    half = stats.t.ppf(0.95, count - 1) * np.sqrt(variance) if count > 1 else np.inf
    half = max(half, 1e-6)  # a model that is the benchmark differs from it by rounding
    gain = float(1 - ratio)
    ends = float(gain - half), float(min(gain + half, 1))
    return Gain(benchmark, gain, *ends, float(ours.mean()), means)


def _clustered(values: Array, clusters: Array) -> tuple[float, int]:
    """Return the variance of a sum with each cluster as one, and their number."""
    sums = np.bincount(np.unique(clusters, return_inverse=True)[1], values)
    return float(sums @ sums * len(sums) / max(len(sums) - 1, 1)), len(sums)


def _simple_forecasts(history: History, sample: Sample) -> dict[str, Forecast]:
    """Return each rival, on the scale of the modelled outcome."""
    structure, y = history.structure, sample.y

    def shifted(guess: Array) -> Forecast:
        return lambda train, test: guess[test] + np.mean(y[train] - guess[train])

    forecasts: dict[str, Forecast] = {}
    if sample.model == "logistic":
        forecasts["the base rate"] = lambda train, test: logit(y[train].mean())
    else:
        rows, past = history.record.take(history.usable), history.past
        start = history.dynamics.starts(rows, past)[:, 0]
        forecasts["the period's mean" if structure.shocks else "the mean"] = shifted(
            -start
        )
        if structure.series or structure.within:
            last = past.last(rows)[:, 0] - start
            forecasts["no change"] = lambda train, test: last[test]
            if structure.series and history.dynamics.start == "last":
                forecasts["the usual change"] = shifted(last)
        if structure.within:
            average = past.average(rows)[:, 0] - start
            forecasts["the group's own average"] = lambda train, test: average[test]
    if sample.habits:
        forecasts["its own past"] = _regression(sample, sample.habits)
    if sample.keep:
        forecasts["the kept controls"] = _regression(
            sample, sample.keep + sample.habits
        )
    return forecasts


def _regression(sample: Sample, terms: list[Hashable]) -> Forecast:
    columns = sorted(sample.columns(terms), key=str)
    values = sample.X[columns].to_numpy()
    problem = partial(Problem, sample.recipe(columns, "lasso", None))

    def forecast(train: Array, test: Array) -> Array:
        solved = problem(filled(values[train]), sample.y[train]).solve(np.ones(1))
        return solved.fitted(filled(values[test], values[train]))[0]

    return forecast
