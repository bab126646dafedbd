"""Double selection on the reader's table, allowing for its groups and periods."""

from dataclasses import replace

import numpy as np
import pandas as pd

from qmib.checks import Array
from qmib.inference.double_selection import Effect, double_selection
from qmib.messages.errors import InputError
from qmib.workflow.analysing.dynamics import level_of
from qmib.workflow.analysing.intervals import intervals
from qmib.workflow.analysing.sample import ABSORBED, History, Sample, without_time
from qmib.workflow.analysing.structure import means_by, period_effects
from qmib.workflow.preparing.rows import MIN_ROWS


def estimate_effect(history: History, sample: Sample) -> Effect:
    """Use only complete rows: a filled-in control would not hold its column fixed."""
    of = history.data.effect_of
    table = (
        _changes(history, sample)
        if history.structure.series
        else _fixed_effects(history)
    )
    if of not in table.terms:
        data = history.data
        by_period = data.X[data.terms[of][0]].groupby(history.structure.times).nunique()
        mend = f"To compare groups with each other, use {without_time(data)}."
        if by_period.max() == 1:
            mend = "Average the rows of each period, and analyse those as a series."
        raise InputError(
            f"{of!r} does not vary once the periods and groups are allowed for, so its "
            f"effect cannot be told from theirs. {mend}"
        )
    X, terms = table.by_name, dict(table.terms)
    (column,) = terms.pop(of)
    keep = [name for name in (*table.keep, *table.habits) if name in terms]
    effect = double_selection(
        X, table.y, column, keep=keep, clusters=table.blocks, terms=terms
    )
    if history.structure.shocks:
        chosen = X[[column, *table.columns(effect.controls)]]
        row = intervals(chosen, table.y, table.blocks, table.periods).iloc[0]
        effect = replace(effect, se=row["se"], lower=row["lower"], upper=row["upper"])
    return replace(effect, of=of)


def _fixed_effects(history: History) -> Sample:
    """Take out what each period shares and, in a panel, what each group always has."""
    data, structure = history.data, history.structure
    complete = data.X.notna().all(axis=1).to_numpy()[structure.order]
    rows = structure.order[_enough(complete)]
    values = np.column_stack([data.y, data.X])[rows]
    spread = np.ptp(values, axis=0)
    periods = None if structure.periods is None else structure.periods[rows]
    if periods is not None:
        groups = structure.blocks[rows] if structure.panel else None
        values = values - period_effects(values, periods, groups)[periods]
        if groups is not None:
            values = values - means_by(values, groups)[groups]
    X = pd.DataFrame(values[:, 1:], columns=data.X.columns)
    X = X.loc[:, (np.ptp(values, axis=0) > ABSORBED * spread)[1:]]
    terms = {name: [c for c in own if c in X] for name, own in data.terms.items()}
    terms = {name: own for name, own in terms.items() if own}
    blocks = structure.blocks[rows]
    return Sample(
        X, values[:, 0], rows, blocks, periods, terms, data.keep, [], "linear"
    )


def _changes(history: History, sample: Sample) -> Sample:
    """Hold the previous levels fixed, since this period's would hold the change too."""
    X = sample.X.copy()
    for column in history.data.X:
        if column in X and level_of(column) in X:
            X[level_of(column)] -= X[column]
    return replace(sample, X=X).half(_enough(X.notna().all(axis=1).to_numpy()), False)


def _enough(complete: Array) -> Array:
    if complete.sum() < min(MIN_ROWS, len(complete)):
        raise InputError(
            f"An effect is estimated on complete rows, and there are {complete.sum()}. "
            "Leave out the columns with the most gaps."
        )
    return complete
