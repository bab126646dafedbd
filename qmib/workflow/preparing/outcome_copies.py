"""A column that only rises or falls with the outcome is the outcome by another name."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from qmib.files.column_types import FEW_LEVELS
from qmib.messages.errors import InputError, Question
from qmib.messages.phrases import listed
from qmib.workflow.preparing.column_readers import Columns

COPY = "a copy of the outcome"
BEYOND_CHANCE = 30  # rows: fewer can fall into perfect order under a strong relation
RARER = 5  # rows must differ from the commonest value, or the order could be luck
EXACT = 1e-3  # of a column's spread: a smaller residual is rounding


def find_copies(
    columns: Columns, y: pd.Series, times: pd.Series | None, may_ask: bool
) -> list[Hashable]:
    """Name the monotone copies, such as a logarithm or other units."""
    # Whatever only rises with time is in order with whatever else does.
    trends = times is not None and _in_order(times.rank(), y)
    copies: list[Hashable] = []
    cuts: list[Hashable] = []
    for name, x in columns.items():
        if x.dtype != float:  # a few words take the order of their mean outcomes
            x = y.groupby(x).transform("mean") if x.nunique() <= FEW_LEVELS else 0 * y
        if not _in_order(x, y):
            continue
        forms = (x, y), (_log(x), y), (x, _log(y))
        is_exact = any(a.corr(b) ** 2 > 1 - EXACT**2 for a, b in forms)
        if is_exact or ((x + y).count() >= BEYOND_CHANCE and not trends):
            fewest, most = sorted([x.nunique(), y.nunique()])
            (cuts if fewest <= FEW_LEVELS < most else copies).append(name)
    if cuts and may_ask:  # a very strong yes/no predictor sorts the outcome too
        seen = f"Is it too good? {listed(cuts)} nearly gives the outcome away."
        made = "If one was made from the other, as a pass is from a score"
        remedies = {made: {"leave_out": cuts}, "If it came first": {"as_is": cuts}}
        raise InputError(Question(seen, remedies))
    return copies


def _in_order(x: pd.Series, y: pd.Series) -> bool:
    """Say whether the coarser column only rises, or only falls, with the finer."""
    both = np.isfinite(x.to_numpy() + y.to_numpy())
    pair = x.to_numpy()[both], y.to_numpy()[both]
    coarse, fine = sorted(pair, key=lambda values: len(np.unique(values)))
    if len(fine) - np.unique(coarse, return_counts=True)[1].max(initial=0) < RARER:
        return False
    steps = np.diff(coarse[order := fine.argsort()])
    is_function = not steps[np.diff(fine[order]) == 0].any()
    return bool(is_function and ((steps >= 0).all() or (steps <= 0).all()))


def logarithm_of(y: pd.Series, columns: Columns) -> Hashable | None:
    """Name the column whose natural logarithm the outcome is, if there is one."""
    logs = {
        n: np.log(x) for n, x in columns.items() if x.dtype == float and x.min() > 0
    }
    return next((n for n in logs if (y - logs[n]).abs().mean() < y.std() / 100), None)


def _log(x: pd.Series) -> pd.Series:
    return np.log(x) if x.min() > 0 else x
