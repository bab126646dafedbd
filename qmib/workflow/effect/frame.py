"""What an effect is estimated on: complete rows, without their fixed effects."""

from dataclasses import replace

import numpy as np
import pandas as pd

from qmib.checks import Array
from qmib.workflow.dependence.fixed_effects import ABSORBED, demean, period_effects
from qmib.workflow.dependence.history import nothing_left
from qmib.workflow.dependence.looking_back import Past
from qmib.workflow.dependence.model_frame import ModelFrame, among
from qmib.workflow.dependence.structure import Structure
from qmib.workflow.dependence.time_terms import level_of


def fixed_effects(structure: Structure) -> tuple[str, ...]:
    """Say which of "group" and "period" the estimate holds fixed."""
    return {"panel": ("group", "period"), "repeated": ("period",)}.get(
        structure.kind, ()
    )


def effect_frame(structure: Structure) -> ModelFrame:
    """An imputed control would not be held fixed, so only complete rows count."""
    data, fixed = structure.data, fixed_effects(structure)
    if not fixed:
        frame = structure.frame.take(structure.frame.X.notna().all(axis=1).to_numpy())
        # Hold the previous levels fixed, since this period's would hold the change.
        X = frame.X.copy()
        for column in (c for c in data.X if c in X and level_of(c) in X):
            X[level_of(column)] -= X[column]
        return replace(frame, X=X)
    rows = structure.order[data.X.notna().all(axis=1).to_numpy()[structure.order]]
    if "group" in fixed:  # a group's only row is all fixed effect
        rows = rows[np.bincount(groups := structure.blocks[rows])[groups] > 1]
    if not len(rows):
        raise nothing_left(data, "No complete row varies")
    values = np.column_stack([data.y, data.X])[rows]
    least = ABSORBED * np.ptp(values[:, 1:], axis=0)
    values = without_fixed_effects(structure, values, rows)
    X = pd.DataFrame(values[:, 1:], columns=data.X.columns)
    X = X.loc[:, X.max() - X.min() > least]
    terms = among(data.terms, list(X))
    keep = [name for name in data.keep if name in terms]
    blocks = np.unique(structure.blocks[rows], return_inverse=True)[1]
    periods = None if structure.periods is None else structure.periods[rows]
    return ModelFrame(X, values[:, 0], rows, blocks, periods, terms, keep, [], "linear")


def as_in_frame(structure: Structure, values: Array, rows: Array) -> Array:
    """Do to further columns of the prepared table what was done to the controls."""
    if fixed_effects(structure):
        return without_fixed_effects(structure, values[rows], rows)
    values = np.column_stack([structure.data.y, values])[structure.order]
    record = structure.history.record._replace(values=values)
    chosen = record.take(structure.order.argsort()[rows])
    return structure.history.time_terms.measured(chosen, Past(record))[:, 1:]


def without_fixed_effects(structure: Structure, values: Array, rows: Array) -> Array:
    """Take the fixed effects out of ``values``, which belong to those ``rows``."""
    assert structure.periods is not None
    periods = structure.periods[rows]
    groups = structure.blocks[rows] if "group" in fixed_effects(structure) else None
    values = values - period_effects(values, periods, groups)[periods]
    return values if groups is None else demean(values, groups)
