"""An interval for each new row: its held-out error, and what time and groups add."""

import numpy as np
import pandas as pd
from scipy import stats
from scipy.signal import lfilter

from qmib.checks import Array, check_between
from qmib.messages.errors import InputError
from qmib.workflow.dependence.time_terms import lagged
from qmib.workflow.prediction.new_rows import NewRows, floor_of
from qmib.workflow.prediction.predictor import Predictor

FURTHEST = 10_000  # periods ahead; the interval is no use long before that


def prediction_interval(
    predictor: Predictor, table: pd.DataFrame, level: float
) -> pd.DataFrame:
    check_between("level", level, 0, 1)
    structure, data = predictor.structure, predictor.structure.data
    if data.yes:
        raise InputError(
            f"{data.y.name!r} is yes or no, so a row has no interval. Its predicted "
            "probability already says how sure the model is."
        )
    spread = predictor.spread
    new = NewRows(structure, predictor.fit, table, spread.columns)
    scale = spread.scale(new.X, predictor.fit.fitted(new.X))
    ahead = new.ahead.round().clip(0, FURTHEST).astype(int)
    own = scale**2 * _growth(predictor, ahead.clip(min=1))
    # What is shared with other rows was known in the folds, and is not known now.
    shared = _of_periods(structure.history.period_effects[:, 0], ahead, level)
    if structure.within:
        record = structure.history.record
        levels = pd.Series(record.values[:, 0]).groupby(record.groups).mean()
        shared += (new.rows.groups > record.groups.max()) * levels.var()
    size = np.sqrt(own + shared / (spread.unit_variance or 1))
    ends = new.predicted.to_numpy()[:, None] + size[:, None] * spread.quantiles(level)
    return pd.DataFrame(ends.clip(min=floor_of(data)), table.index, ["lower", "upper"])


def _growth(predictor: Predictor, ahead: Array) -> Array:
    """Return the variance so many periods ahead, over that of one period ahead.

    Each period's error is carried into the next by the outcome's own lags.
    """
    terms, coef = predictor.structure.history.time_terms, predictor.fit.coef
    lags = [coef.get(lagged(terms.outcome, k), 0) for k in range(1, terms.depth + 1)]
    echoes = lfilter([1], [1, *np.negative(lags)], np.eye(1, ahead.max(initial=1))[0])
    echoes = echoes.cumsum() if terms.start == "last" else echoes
    # A drift or a trend is itself an estimate, and its error grows with the distance.
    return np.cumsum(echoes**2)[ahead - 1] * (1 + (ahead - 1) / len(terms.times))


def _of_periods(effects: Array, ahead: Array, level: float) -> Array:
    """Return the variance of a later period's effect, about the last that was seen."""
    if (count := len(effects)) < 2 or not ahead.any():
        return np.zeros(len(ahead))
    steps = range(1, (count + 1) // 2 + 1) if count > 2 else [1]
    seen = np.maximum.accumulate(
        [0, *(np.mean((effects[k:] - effects[:-k]) ** 2) for k in steps)]
    )
    # Further than has been seen, it grows as it would in a random walk with that drift.
    longest, drift = len(seen) - 1, np.mean(np.diff(effects))
    beyond = (ahead - longest).clip(min=0)
    variance = seen[ahead.clip(max=longest)] + beyond * np.var(np.diff(effects))
    variance += drift**2 * beyond * (ahead + longest)
    share = (1 + level) / 2
    return (
        variance * (stats.t.ppf(share, max(count - 1, 2)) / stats.norm.ppf(share)) ** 2
    )
