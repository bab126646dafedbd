"""What an effect is estimated on: complete rows, without their fixed effects."""

from dataclasses import replace

import numpy as np
import pandas as pd

from qmib.checks import Array
from qmib.inference.control_lassos import curves_for, with_curves
from qmib.inference.fixed_effects import ABSORBED, demean
from qmib.methods.design import imputed
from qmib.workflow.dependence.history import nothing_left
from qmib.workflow.dependence.looking_back import Past
from qmib.workflow.dependence.model_frame import ModelFrame, among
from qmib.workflow.dependence.structure import Structure
from qmib.workflow.dependence.time_terms import level_of


class EffectFrame:
    """The variable, the controls and their curves, as the design has them compared.

    Attributes:
        column: The variable's column, which for a category is named after its level.
        is_grouped: Whether the reader named groups, which are the clusters.
        plain: The ordinary controls' columns, of which further terms may be made.
        codes: The "group" and the "period" of each prepared row, if it has that effect.
        absorbed: How many fixed effects there are, beyond an intercept.
        raw: The same columns as they were recorded, in all the prepared rows.
    """

    def __init__(self, structure: Structure) -> None:
        self.structure, data = structure, structure.data
        self.column = data.terms[data.effect_of][0]
        # An imputed control would not be held fixed, so only complete rows count.
        rows = structure.order[data.X.notna().all(axis=1).to_numpy()[structure.order]]
        self.codes: dict[str, Array] = {}
        self.is_grouped = (
            structure.unit == "groups"
            and getattr(data.groups, "name", None) is not None
        )
        if self.is_grouped and not (structure.kind == "series" and structure.within):
            groups = structure.blocks[rows]
            if data.X[self.column].iloc[rows].groupby(groups).nunique().max() > 1:
                self.codes["group"] = structure.blocks
                rows = rows[np.bincount(groups)[groups] > 1]  # a lone row is all effect
        if structure.has_period_effects and structure.periods is not None:
            self.codes["period"] = structure.periods
        self.absorbed = sum(
            len(np.unique(own[rows])) - 1 for own in self.codes.values()
        )
        frame = self._within(rows) if self.codes else self._as_modelled()
        if data.effect_of not in frame.terms:
            raise nothing_left(data, f"{data.effect_of!r} does not vary")

        raw = pd.DataFrame(imputed(data.X.to_numpy()), columns=data.X.columns)
        design = [*data.treatment.powers, *data.treatment.crossed]
        apart = [
            self.column,
            *(column for name in design for column in data.terms[name]),
        ]
        self.plain = [c for c in frame.ordered if c in raw and c not in apart]
        curves = curves_for(raw[self.plain], structure.blocks)
        self.raw = pd.concat([raw, curves], axis=1)
        curves = pd.DataFrame(
            self.transform(curves.to_numpy(), frame.rows), columns=curves.columns
        )
        curves = curves.loc[:, curves.max() - curves.min() > ABSORBED]
        X = pd.concat([frame.X, curves], axis=1)
        # Without its own average slope, a power leaves the variable the whole of it.
        for name in data.treatment.powers.keys() & X.columns:
            X[name] -= data.treatment.powers[name] * X[self.column]
        keep = [n for n in dict.fromkeys(frame.keep + design) if n in frame.terms]
        keep = [name for name in keep if name != data.effect_of]
        self.frame = replace(
            frame, X=X, terms=with_curves(frame.terms, curves), keep=keep
        )

    def transform(self, values: Array, rows: Array) -> Array:
        """Do to further columns of the prepared table what was done to the controls."""
        structure = self.structure
        if self.codes:
            return demean(values[rows], *(own[rows] for own in self.codes.values()))
        if (terms := structure.history.time_terms).start is None:
            return values[rows]
        values = np.column_stack([structure.data.y, values])[structure.order]
        record = structure.history.record._replace(values=values)
        return terms.measured(
            record.take(structure.order.argsort()[rows]), Past(record)
        )[:, 1:]

    def _as_modelled(self) -> ModelFrame:
        frame = self.structure.frame
        frame = frame.take(frame.X.notna().all(axis=1).to_numpy())
        # Hold the previous levels fixed, since this period's would hold the change.
        X = frame.X.copy()
        for column in (c for c in self.structure.data.X if c in X and level_of(c) in X):
            X[level_of(column)] -= X[column]
        return replace(frame, X=X)

    def _within(self, rows: Array) -> ModelFrame:
        structure, data = self.structure, self.structure.data
        values = self.transform(np.column_stack([data.y, data.X]), rows)
        X = pd.DataFrame(values[:, 1:], columns=data.X.columns)
        X = X.loc[:, X.max() - X.min() > ABSORBED * (data.X.max() - data.X.min())]
        if np.ptp(values[:, 0]) <= ABSORBED * np.ptp(data.y):
            raise nothing_left(data, f"The outcome {data.y.name!r} does not vary")
        terms = among(data.terms, list(X))
        blocks = np.unique(structure.blocks[rows], return_inverse=True)[1]
        periods = None if structure.periods is None else structure.periods[rows]
        return ModelFrame(
            X, values[:, 0], rows, blocks, periods, terms, data.keep, [], "linear"
        )
