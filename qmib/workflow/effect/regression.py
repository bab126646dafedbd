"""Choose an effect's controls, and estimate it beside them."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from qmib.checks import Array
from qmib.inference.control_lassos import choose_controls
from qmib.inference.double_selection import determining
from qmib.inference.one_slope import WeightedSum, slope
from qmib.messages.errors import InputError, Question
from qmib.messages.phrases import listed
from qmib.methods.curves import Curve, Product
from qmib.methods.design import z_scores
from qmib.methods.engine.terms import Terms
from qmib.workflow.dependence.clustering import clusterings
from qmib.workflow.dependence.model_frame import ModelFrame
from qmib.workflow.dependence.structure import Structure
from qmib.workflow.effect import balance
from qmib.workflow.effect.adoption import Adoption, find_adoption
from qmib.workflow.effect.frame import EffectFrame
from qmib.workflow.effect.further_terms import Step, with_further_terms

ROOM = 2 / 3  # of the rows may go on controls: more would nearly double an interval
NOBODY = 0.02  # of the rows: with so few where both arms are found, the controls decide
RIDGE = 0.003  # of a variance: too little to matter unless two controls are nearly one


class NobodyToCompare(InputError):
    """The controls decide the treatment, so that any figure would mislead."""


@dataclass(frozen=True, repr=False)
class Regression:
    """Every control's straight line if the rows allow, and any further terms needed."""

    structure: Structure
    _fits: dict = field(default_factory=dict, init=False)

    @cached_property
    def design(self) -> EffectFrame:
        return EffectFrame(self.structure)

    @property
    def of(self) -> Hashable:
        return self.structure.data.effect_of

    @property
    def fixed_effects(self) -> tuple[str, ...]:
        return tuple(self.design.codes)

    @property
    def parts_of_the_variable(self) -> list[Hashable]:
        return [
            *self.structure.data.treatment.powers,
            *self.structure.data.treatment.crossed,
        ]

    @cached_property
    def values(self) -> Array:
        """The variable as it was recorded, in the frame's rows."""
        return self.design.raw[self.design.column].to_numpy()[self.design.frame.rows]

    @cached_property
    def has_two_values(self) -> bool:
        return len(np.unique(self.values)) == 2

    @cached_property
    def adoption(self) -> Adoption | None:
        """The design, if the treatment starts in each group and stays on."""
        frame = self.design.frame
        if len(self.fixed_effects) < 2 or frame.periods is None:
            return None
        y = self.structure.data.y.to_numpy()[frame.rows]
        return find_adoption(self.values, y, frame.blocks, frame.periods)

    @cached_property
    def lines(self) -> list[Hashable]:
        """Every control that the fixed effects leave anything of."""
        terms = self.design.frame.terms
        return [
            term for term in terms if term != self.of and not isinstance(term, Curve)
        ]

    @cached_property
    def is_sparse(self) -> bool:
        """Whether the lines are too many for the rows, so that few must matter."""
        frame = self.design.frame
        X = frame.X[frame.columns(self.lines)]
        rows = np.sum(self.adoption.since < 0) if self.adoption else len(X)
        # What is constant within clusters has only the clusters to be estimated from.
        between = (X.groupby(frame.blocks).nunique() == 1).all().sum()
        sizes = (
            (X.shape[1], rows - self.design.absorbed),
            (between, frame.blocks.max() + 1),
        )
        return any(columns > max(ROOM * (count - 4), 0) for columns, count in sizes)

    @cached_property
    def _chosen(self) -> tuple[ModelFrame, list[Hashable]]:
        frame, controls = self.design.frame, self.lines
        if self.is_sparse:
            X, names = frame.ordered.to_numpy(), list(frame.ordered)
            terms = Terms.checked(names, frame.terms, frame.unpenalised)
            place = names.index(self.design.column)
            controls = choose_controls(
                X, frame.y, place, terms, frame.blocks, "generous"
            )
        frame, further = with_further_terms(self.design, controls)
        return frame, controls + further

    @property
    def frame(self) -> ModelFrame:
        return self._chosen[0]

    @property
    def controls(self) -> list[Hashable]:
        """The terms in the model: lines, and then curves, steps and products."""
        return self._chosen[1]

    def owners(self, term: Hashable) -> set[Hashable]:
        """Name the reader's columns that a term, or one of its columns, is made from."""
        if isinstance(term, Product):
            return self.owners(term.first) | self.owners(term.second)
        if isinstance(term, Curve | Step):
            return self.owners(term.of)
        return {self._owner[term]} if term in self._owner else set()

    @cached_property
    def _owner(self) -> dict[Hashable, Hashable]:
        forms_of = self.structure.history.time_terms.forms_of
        terms = self.structure.data.terms
        return {
            f: name for name in terms for c in (name, *terms[name]) for f in forms_of(c)
        }

    @cached_property
    def found(self) -> WeightedSum:
        found, arms, frame = self.estimate(self.controls), self.overlap, self.frame
        apart = arms and arms.is_poor and arms.in_common.mean() < NOBODY
        if found and not (apart and "group" not in self.fixed_effects):
            return found
        if self.slope(self.controls) and not found:
            seen = f"The untreated rows are too few to fit the controls of {self.of!r}."
            raise InputError(
                Question(seen, {"For the estimate without any": {"controls": "none"}})
            )
        X = frame.X[frame.columns([self.of, *self.controls])]
        columns = arms.leading if arms and found else determining(X)
        names = sorted(
            set().union(*map(self.owners, columns))
            - {self.of, *self.parts_of_the_variable},
            key=str,
        )
        seen = (
            f"{self.of!r} can be worked out from {listed(names)}. Rows that are alike in "
            f"those all have the same {self.of!r}, so there is nobody to compare. If a "
            "threshold decides who is treated, the design is a regression "
            "discontinuity, which is beyond this report."
        )
        when = f"If they only restate {self.of!r} or follow from it, to estimate without them"
        is_threshold = (
            self.slope(self.lines) and not self.structure.data.treatment.crossed
        )
        refusal = NobodyToCompare if is_threshold else InputError
        raise refusal(Question(seen, {when: {"leave_out": names}}))

    @property
    def used(self) -> Array:
        """Marks the frame's rows that the estimate rests on."""
        return self.found.rows

    @cached_property
    def overlap(self) -> balance.Overlap | None:
        """How alike the arms are, apart from the two columns that define them."""
        frame, crossed = self.frame, self.structure.data.treatment.crossed
        terms = [n for n in self.controls if n not in (*crossed, *frame.autoregressive)]
        if not (self.has_two_values and terms) or self.structure.kind == "series":
            return None
        controls = frame.X[frame.columns(terms)]
        if crossed := [name for name in crossed if name in frame.terms]:
            plain = np.c_[np.ones(len(controls)), frame.X[frame.columns(crossed)]]
            controls -= plain @ np.linalg.lstsq(plain, controls)[0]
        return balance.overlap(controls, self.values == self.values.max())

    def estimate(self, terms: list[Hashable]) -> WeightedSum | None:
        return (
            self.adoption.effect(self.raw(terms))
            if self.adoption
            else self.slope(terms)
        )

    def slope(
        self, terms: list[Hashable], rows: Array | None = None
    ) -> WeightedSum | None:
        """Return least squares beside these terms, on the marked rows or on all."""
        if rows is None and (key := frozenset(terms)) in self._fits:
            return self._fits[key]
        frame = self.frame if rows is None else self.frame.take(rows)
        X, found = frame.X[frame.columns([self.of, *terms])].to_numpy(), None
        for clusters, margin in clusterings(self.structure, frame) if len(X) else []:
            is_rows = clusters.max() + 1 == len(X)
            other = slope(X, frame.y, clusters, self.design.absorbed, hc2=is_rows)
            if not found or (other and other.jackknife > margin * found.jackknife):
                found = other
        return found if rows is not None else self._fits.setdefault(key, found)

    def raw(self, terms: list[Hashable]) -> Array:
        return self.design.raw[self.frame.columns(terms)].to_numpy()[self.frame.rows]

    def added_by(self, names: Collection[Hashable]) -> tuple[WeightedSum, pd.DataFrame]:
        """Return the estimate without these controls, and each one's part in the fit."""
        frame, parts = self.frame, {}
        owners = {term: self.owners(term) & set(names) for term in self.controls}
        short = self.estimate([term for term in self.controls if not owners[term]])
        X = frame.X[frame.columns([self.of, *self.controls])]
        Z = z_scores(X.to_numpy())[0]
        # Two columns that are nearly one would get vast slopes that cancel.
        ridge = np.diag(np.r_[0, np.full(Z.shape[1] - 1, RIDGE * len(Z))])
        added = Z * np.linalg.solve(Z.T @ Z + ridge, frame.y @ Z)
        for term, own in owners.items():
            part = added[:, X.columns.get_indexer(frame.terms[term])].sum(axis=1)
            for name in sorted(own, key=str):
                parts[name] = parts.get(name, 0) + part / len(own)
        return short or self.found, pd.DataFrame(parts, range(len(Z)))

    def moves(self, names: Collection[Hashable]) -> pd.Series:
        """Share out how far these controls move the estimate (Gelbach, 2016)."""
        short, added = self.added_by(names)
        return (-short.weights @ added).sort_values(key=abs, ascending=False)
