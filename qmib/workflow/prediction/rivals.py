"""The forecasts that need no model, which a model must beat."""

from collections.abc import Callable

import numpy as np
from scipy.special import logit

from qmib.checks import Array
from qmib.workflow.dependence.model_frame import ModelFrame
from qmib.workflow.dependence.structure import Structure

# Given a fold's training and test rows, a forecast returns the latter's fitted values.
Forecast = Callable[[Array, Array], Array]


def simple_rivals(structure: Structure, frame: ModelFrame) -> dict[str, Forecast]:
    """Return each by its name, the plainest first."""
    if frame.model == "logistic":
        return {"the base rate": lambda train, test: logit(frame.y[train].mean())}
    history, past = structure.history, structure.history.past
    rows = history.record.take(structure.order.argsort()[frame.rows])
    start = history.time_terms.starts(rows, past)[:, 0]

    def forecast(outcome: Array | float, shifted: bool = False) -> Forecast:
        """Put a guess on the model's scale. It may be shifted by its mean error."""
        guess = outcome - start
        if shifted:
            return lambda train, test: guess[test] + np.mean((frame.y - guess)[train])
        return lambda train, test: guess[test]

    mean = "the period's mean" if structure.has_period_effects else "the mean"
    found = {mean: forecast(0, shifted=True)}
    if structure.within or structure.kind == "series":
        found["no change"] = forecast(past.last(rows)[:, 0])
    if structure.kind == "series" and history.time_terms.start == "last":
        found["the usual change"] = forecast(past.last(rows)[:, 0], shifted=True)
    if cycle := history.time_terms.cycle:
        earlier = past.last(rows, cycle)[:, 0]
        found["the same season before"] = forecast(earlier, shifted=True)
    if structure.within:
        found["the group's own average"] = forecast(past.average(rows)[:, 0])
    return found
