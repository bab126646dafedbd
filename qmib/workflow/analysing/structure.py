"""How the rows depend on each other, and an order for them that is not the file's."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from qmib.checks import Array
from qmib.messages.advice import advise
from qmib.messages.errors import InputError
from qmib.workflow.preparing.prepare import Prepared
from qmib.workflow.preparing.times import clock

TIME_BLOCKS = 20
CROWD = 3  # the rows in a period that are needed to measure what they share
LEAST_UNITS = 4


@dataclass(frozen=True)
class Structure:
    """Each array has an entry for every row of the prepared table, in its order.

    Attributes:
        order: The rows' positions, sorted by their contents.
        groups, periods: Numbered from 0, if the table has them.
        times: The periods' times, as floats.
        shocks: Whether periods have rows enough to remove what is common to each.
        panel: Whether the groups are followed over time.
        within: Whether the prediction compares each group with its own past.
        unit: What counts as separate evidence: "rows", "groups" or "periods".
        units: Each row's unit.
        blocks: The same, with neighbouring periods merged, as they are alike.
    """

    order: Array
    groups: Array | None
    periods: Array | None
    times: Array
    shocks: bool
    panel: bool
    within: bool
    unit: str
    units: Array
    blocks: Array

    @property
    def series(self) -> bool:
        """Whether the rows follow one another in time, with few side by side."""
        return self.periods is not None and not self.shocks


def find_structure(data: Prepared) -> Structure:
    n = len(data.y)
    times = np.zeros(n) if data.time is None else clock(data.time)
    periods = None if data.time is None else np.unique(times, return_inverse=True)[1]
    labels = None if data.groups is None or data.groups.is_unique else data.groups
    order = _sorted_rows(data, times, labels)

    groups = None
    if labels is not None:
        groups = np.empty(n, dtype=int)
        groups[order] = pd.factorize(labels.to_numpy()[order])[0]
    shocks = periods is not None and n >= CROWD * (periods.max() + 1)
    panel = False
    if groups is not None and periods is not None:
        spans = pd.DataFrame({"period": periods, "y": data.y.to_numpy()}).groupby(
            groups
        )
        distinct = spans.nunique()
        panel = bool(distinct["period"].median() > 1 and distinct["y"].max() > 1)
    # Two or three long series say too little as groups, so their periods must speak.
    stacked = False
    if groups is not None and periods is not None and groups.max() + 1 < LEAST_UNITS:
        stacked = panel and n < CROWD * (groups.max() + 1) * (periods.max() + 1)
    shocks = shocks and not stacked
    within = panel and (data.time_named or not shocks)

    if groups is not None and not stacked:
        unit, units = "groups", groups
    elif periods is not None and not shocks:
        unit, units = "periods", periods
    else:
        unit, units = "rows", order.argsort()
    if (count := units.max() + 1) < LEAST_UNITS:
        raise InputError(
            f"The complete rows hold only {count} {unit}, and resampling needs "
            f"{LEAST_UNITS}. Use {advise(group=None)}, and that column will be a "
            "predictor."
        )
    merged = unit == "periods" and count > TIME_BLOCKS
    blocks = units * TIME_BLOCKS // count if merged else units
    return Structure(
        order, groups, periods, times, shocks, panel, within, unit, units, blocks
    )


def _sorted_rows(data: Prepared, times: Array, labels: pd.Series | None) -> Array:
    """Sort by time, the numbers and the categories by name, and last the outcome."""
    terms = data.terms
    names = sorted(terms, key=lambda name: (name in data.levels, str(name)))
    columns = data.X[[column for name in names for column in terms[name]]].to_numpy().T
    last = [] if labels is None else [pd.factorize(labels.astype(str), sort=True)[0]]
    return np.lexsort([times, *columns, *last, data.y.to_numpy()][::-1])


def periods_matter(by_groups: Array, by_periods: Array, count: int) -> Array:
    """Say where a variance over ``count`` periods is clearly above that over groups.

    A shock may hit large firms harder than small ones, and then removing each period's
    mean does not remove all of it.
    """
    return by_periods > by_groups * stats.chi2.ppf(0.9, count - 1) / (count - 1)


def means_by(values: Array, codes: Array) -> Array:
    """Return the columns' means for each code from 0, passing over gaps."""
    means = pd.DataFrame(values).groupby(codes).mean()
    return means.reindex(range(codes.max() + 1)).fillna(means.mean()).to_numpy()


def period_effects(values: Array, periods: Array, groups: Array | None) -> Array:
    """Return what each period adds to each column, apart from the groups in it.

    These are the period coefficients of least squares with a dummy for every period and
    every group. In a balanced panel they are found in one round.
    """
    effects = means_by(values, periods)
    settled = 1e-10 * np.nan_to_num(pd.DataFrame(values).std().to_numpy())
    if groups is None:
        return effects
    for _ in range(500):
        own = means_by(values - effects[periods], groups)[groups]
        effects, before = means_by(values - own, periods), effects
        if (np.abs(effects - before) <= settled).all():
            break
    return effects
