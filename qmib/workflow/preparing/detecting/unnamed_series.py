"""A series: does the outcome depend on the order that some column gives the rows?"""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd
from scipy import stats

from qmib.checks import Array
from qmib.messages.advice import Settings
from qmib.messages.errors import InputError, Question
from qmib.workflow.preparing.detecting.axes import Axis
from qmib.workflow.preparing.detecting.rank_tests import (
    LEVEL,
    REPEATED,
    clustering,
    curve,
    follows,
    ranks,
    residual,
    within,
)
from qmib.workflow.preparing.rounding import correlations
from qmib.workflow.preparing.screening import ROW_NUMBERS, why_unusable

RANDOM_WALK = 20  # n(1 - ρ) is below this in 99% of random walks (Dickey and Fuller)
ROWS_PER_CONTROL = 10  # with more controls, they could soak up the order by chance
MOST_CONTROLS = 20
# A name may order the choices in a question, and does nothing else.
LABEL_NAME = re.compile(r"(?i:(^|[\W_])id$|^(index|row|obs|rank|unnamed))|[a-z]I[dD]$")


def depends_on(y: Array, axis: Axis, units: Array | None) -> bool:
    """Say whether the outcome differs by period or by month, or follows its past."""
    if units is not None and units.max() < len(y) / REPEATED:
        y = within(y, units)
    means = pd.Series(y).groupby(axis.periods).mean().drop(-1, errors="ignore")
    splits = [axis.periods]
    if axis.times.dtype.kind == "M":
        splits.append(axis.times.dt.month.factorize()[0])
    differs = any(clustering(y, codes).p_value < LEVEL for codes in splits)
    return differs or follows(means.to_numpy(), means.index.to_numpy())


def controls(numbers: pd.DataFrame, y: Array) -> Array:
    """Return the ranks of the few columns that go most with the outcome."""
    X = (numbers.rank(pct=True) - 0.5).fillna(0).to_numpy(float)
    strongest = np.argsort(-np.abs(correlations(X, y[:, None])[:, 0]), kind="stable")
    return X[:, strongest[: min(len(y) // ROWS_PER_CONTROL, MOST_CONTROLS)]]


def is_time(counter: pd.Series, others: pd.DataFrame, y: Array, left_out: bool) -> bool:
    """Say whether even numbers that never repeat are time, or ask if they may be.

    They may also label the rows, which can have been sorted by anything, or measure
    something. ``others`` holds the other numbers.
    """
    order = counter.to_numpy(float).argsort()[: counter.count()]
    place, y, others = ranks(counter)[order], y[order], others.iloc[order]
    X = controls(others, y)
    is_sorted = (np.diff(y) >= 0).all() or (np.diff(y) <= 0).all()

    serial = follows(residual(y, np.c_[curve(place), X]), np.arange(len(y)))
    # A dummy, or anything else with few values, looks non-stationary once sorted.
    moving = [c for _, c in others.items() if c.nunique() > len(y) / 4]
    drifting = sum(map(_is_non_stationary, moving)) > max(len(moving) / 2, 1)
    if drifting and not is_sorted and (serial or left_out):
        return True
    # Row numbers leave the model, and other columns could then stand in for a trend.
    design = np.c_[np.ones(len(y)), X]
    trend = _related(residual(y, design), residual(place, design)) or (
        _related(y, place) and 2 * sum(_related(x, place) for x in X.T) > X.shape[1]
    )
    trend = (
        trend and not is_sorted and why_unusable(counter.astype(float)) == ROW_NUMBERS
    )
    if serial or drifting or trend:
        raise InputError(_question(counter.name, drifting))
    return False


def _is_non_stationary(column: pd.Series) -> bool:
    values = column.dropna().to_numpy()
    distance = np.mean(np.diff(values) ** 2) / (2 * values.var())  # about 1 - ρ
    return bool(distance < min(RANDOM_WALK / len(values), 0.5))


def _related(a: Array, b: Array) -> bool:
    if np.isclose(a.std() * b.std(), 0):
        return False
    return bool(stats.pearsonr(a, b).pvalue < LEVEL)


def _question(name: Hashable, drifting: bool) -> Question:
    time: dict[str, Settings] = {"If it is time": {"time": name}}
    label: dict[str, Settings] = {
        "If it only labels the rows": {"leave_out": [name], "as_is": [name]}
    }
    label_first = LABEL_NAME.search(str(name)) and not drifting
    return Question(
        f"{name!r} counts the rows in steps, and rows that are close in it are alike.",
        (label | time if label_first else time | label)
        | {"If it measures something": {"as_is": [name]}},
    )
