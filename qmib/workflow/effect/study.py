"""The effect of one variable, and what an examiner asks for next."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from qmib.checks import Array
from qmib.inference.control_lassos import (
    AMPLE,
    choose_controls,
    curves_for,
    with_curves,
)
from qmib.inference.double_selection import Effect, checked_slope, from_only_one
from qmib.inference.one_slope import Estimate, WeightedSum, slope
from qmib.inference.sensitivity import Sensitivity, sensitivity, strengths
from qmib.messages.errors import InputError, Question
from qmib.messages.phrases import counted, joined
from qmib.methods.curves import Curve
from qmib.methods.design import imputed, z_scores
from qmib.methods.engine.terms import Terms
from qmib.workflow.dependence.clustering import clusterings
from qmib.workflow.dependence.fixed_effects import ABSORBED
from qmib.workflow.dependence.history import nothing_left
from qmib.workflow.dependence.model_frame import ModelFrame, extreme_rows
from qmib.workflow.dependence.structure import Structure
from qmib.workflow.effect import balance
from qmib.workflow.effect.adoption import Adoption, find_adoption
from qmib.workflow.effect.frame import (
    as_in_frame,
    effect_frame,
    fixed_effects,
    without_fixed_effects,
)

SPARE = 10  # rows beyond the columns, for every control to give an interval at all
RIDGE = 1e-4  # of a variance: too little to matter unless two controls are nearly one
NONE, KEPT, SELECTED, EVERY = "none", "kept", "selected", "all"
TRIMMED = "selected, where the arms overlap"


@dataclass(frozen=True, repr=False)
class Study:
    """Double selection on the structure's effect frame. Each part waits to be asked."""

    structure: Structure

    @cached_property
    def of(self) -> Hashable:
        of = self.structure.data.effect_of
        if of not in self._lines.terms:
            raise nothing_left(self.structure.data, f"{of!r} does not vary")
        return of

    @property
    def fixed_effects(self) -> tuple[str, ...]:
        return fixed_effects(self.structure)

    @cached_property
    def _lines(self) -> ModelFrame:
        return effect_frame(self.structure)

    @cached_property
    def column(self) -> Hashable:
        """The variable's column, which for a category is named after its level."""
        return self._lines.terms[self.of][0]

    @cached_property
    def offered(self) -> pd.DataFrame:
        """The prepared columns, and then the controls' curves."""
        data = self.structure.data
        plain = data.X.drop(columns=[self.column, *data.treatment.powers])
        plain = pd.DataFrame(imputed(plain.to_numpy()), columns=plain.columns)
        curves = curves_for(plain, self.structure.blocks)
        return pd.concat([data.X.reset_index(drop=True), curves], axis=1)

    @cached_property
    def frame(self) -> ModelFrame:
        """The effect frame with those curves, and what the design must hold fixed."""
        data, frame = self.structure.data, self._lines
        curves = self.offered[[c for c in self.offered if isinstance(c, Curve)]]
        values = as_in_frame(self.structure, curves.to_numpy(), frame.rows)
        curves = pd.DataFrame(values, columns=curves.columns)
        left = np.ptp(values, axis=0) > ABSORBED
        offered = [c for c in curves.columns[left] if c.of in frame.X]
        X = pd.concat([frame.X, curves[offered]], axis=1)
        # Without its own average slope, a power leaves the variable the whole of it.
        for name, slope in data.treatment.powers.items():
            if name in X:
                X[name] -= slope * X[self.column]
        design = [*data.treatment.powers, *data.treatment.crossed]
        keep = [n for n in dict.fromkeys(frame.keep + design) if n in frame.terms]
        keep = [name for name in keep if name != self.of]
        return replace(frame, X=X, terms=with_curves(frame.terms, offered), keep=keep)

    @cached_property
    def adoption(self) -> Adoption | None:
        """The design, if the treatment starts in each group and stays on."""
        frame = self.frame
        if "group" not in self.fixed_effects or frame.periods is None:
            return None
        y = self.structure.data.y.to_numpy()[frame.rows]
        return find_adoption(self.values, y, frame.blocks, frame.periods)

    @cached_property
    def values(self) -> Array:
        """The variable as it was recorded, in the frame's rows."""
        return self.offered[self.column].to_numpy()[self.frame.rows]

    @cached_property
    def controls(self) -> list[Hashable]:
        """The terms that stay in or are selected, curves included."""
        return self._select(self.frame)

    @cached_property
    def found(self) -> WeightedSum:
        self._check_several_groups()
        return self.estimate(self.controls)

    @cached_property
    def used(self) -> Array:
        """Marks the frame's rows that the estimate rests on."""
        return self.found.rows

    @cached_property
    def effect(self) -> Effect:
        """If two extreme rows could decide it, the interval covers the rest's too."""
        answer, frame = self.interval(self.found), self.frame
        d = frame.X[self.column]
        if not self.adoption and (extreme := extreme_rows(d.to_numpy())).any():
            if d[~extreme].nunique() == 1:
                changes = self.structure.history.time_terms.start == "last"
                raise InputError(
                    f"{self.of!r} "
                    f"{'changes' if changes else 'differs from its usual value'} in "
                    f"only {counted(extreme.sum(), 'row')}, which is too few to show "
                    "an effect. Such a case study is beyond this report."
                )
            rest = frame.take(~extreme)
            other = self.interval(self._slope(self._select(rest), rest))
            ends = min(answer.lower, other.lower), max(answer.upper, other.upper)
            answer = answer._replace(lower=ends[0], upper=ends[1])
        ample = len(frame.y) >= AMPLE * len(frame.columns(self._every))
        every = self._if_possible(self._every) if ample else None
        return Effect.among(sorted(self.controls, key=str), self.of, answer, every)

    @cached_property
    def specifications(self) -> pd.DataFrame:
        """The estimate with no controls, the kept ones, the selected ones and all."""
        frame, found = self.frame, self.effect
        own = [*self.structure.data.treatment.powers, *frame.autoregressive]
        rows = {NONE: self._if_possible([name for name in own if name in frame.terms])}
        if set(frame.unpenalised) - set(own):
            rows[KEPT] = self._if_possible(frame.unpenalised)
        ends = found.estimate, found.se, found.lower, found.upper
        rows[SELECTED] = Estimate(*ends, len(self.found.codes))
        if len(frame.y) >= len(frame.columns(self._every)) + SPARE:
            rows[EVERY] = found.every_control or self._if_possible(self._every)
        if (arms := self.overlap) and arms.is_poor and not self.fixed_effects:
            rows[TRIMMED] = self._if_possible(self.controls, arms.in_common)
        known = {name: row for name, row in rows.items() if row}
        return pd.DataFrame.from_dict(known, "index", columns=Estimate._fields)

    @cached_property
    def descriptives(self) -> pd.DataFrame:
        """Each column's mean and spread, by arm if the variable has two values."""
        return balance.descriptives(self.structure.data, self.frame.rows[self.used])

    @cached_property
    def overlap(self) -> balance.Overlap | None:
        """How alike the arms are, apart from the two columns that define them."""
        data, frame = self.structure.data, self.frame
        apart = [*data.treatment.crossed, *frame.autoregressive]
        terms = [name for name in self._compared if name not in apart]
        if len(np.unique(self.values)) != 2 or not terms:
            return None
        controls = frame.X[frame.columns(terms)]
        if crossed := [name for name in data.treatment.crossed if name in frame.terms]:
            plain = np.c_[np.ones(len(controls)), frame.X[frame.columns(crossed)]]
            controls -= plain @ np.linalg.lstsq(plain, controls)[0]
        return balance.overlap(controls, self.values == self.values.max())

    @cached_property
    def strengths(self) -> pd.DataFrame:
        """Each control's partial R², curve included, with variable and outcome."""
        frame, terms = self.frame, self._compared
        whole = {
            name: frame.columns([n for n in (name, Curve(name)) if n in terms])
            for name in terms
            if not isinstance(name, Curve)
            and name
            not in (*frame.autoregressive, *self.structure.data.treatment.powers)
            and name not in self.structure.data.treatment.crossed
        }
        return strengths(frame.X[frame.columns([self.of, *terms])], frame.y, whole)

    @cached_property
    def sensitivity(self) -> Sensitivity:
        """How strong a hidden confounder must be, beside the strongest measured one."""
        return sensitivity(self.found, self.strengths)

    def added_by(self, names: Collection[Hashable]) -> tuple[WeightedSum, pd.DataFrame]:
        """Return the estimate without these controls, and each one's part in the fit."""
        frame, forms_of = self.frame, self.structure.history.time_terms.forms_of
        owner = {t: n for n in names for f in forms_of(n) for t in (f, Curve(f))}
        short = self.estimate([term for term in self.controls if term not in owner])
        Z = z_scores(frame.X[frame.columns([self.of, *self.controls])].to_numpy())[0]
        # Two columns that are nearly one would get vast slopes that cancel.
        ridge = np.diag(np.r_[0, np.full(Z.shape[1] - 1, RIDGE * len(Z))])
        added = Z * np.linalg.solve(Z.T @ Z + ridge, frame.y @ Z)
        owners = [owner.get(term) for term in self.controls for _ in frame.terms[term]]
        parts = pd.DataFrame(added[short.rows, 1:].T)
        return short, parts.groupby(pd.Series(owners, dtype=object), sort=False).sum().T

    def moves(self, names: Collection[Hashable]) -> pd.Series:
        """Share out among these controls how far they move the estimate (Gelbach, 2016)."""
        short, added = self.added_by(names)
        return (-short.weights @ added).sort_values(key=abs, ascending=False)

    @cached_property
    def event_study(self) -> pd.DataFrame | None:
        """The average gap in each period before and after the start."""
        raw, yes_or_no = self._raw(self.controls), bool(self.structure.data.yes)
        return self.adoption and self.adoption.event_study(raw, yes_or_no)

    @cached_property
    def placebo(self) -> tuple[int, Estimate] | None:
        """The effect of a start that is some periods too early, and how many."""
        if self.adoption is None:
            return None
        early, found = self.adoption.placebo(self._raw(self.controls))
        return found and (early, self.interval(found))

    def estimate(self, terms: list[Hashable]) -> WeightedSum:
        if self.adoption is None:
            return self._slope(terms, self.frame)
        if found := self.adoption.effect(self._raw(terms)):
            return found
        seen = (
            f"The untreated rows are too few to show what {joined(terms)} do, so the "
            f"effect of {self.of!r} cannot be told from theirs."
        )
        raise InputError(
            Question(seen, {"For an estimate without them": {"controls": "none"}})
        )

    def interval(self, found: WeightedSum) -> Estimate:
        return found.interval(yes_or_no=bool(self.structure.data.yes))

    @cached_property
    def _every(self) -> list[Hashable]:
        """Every control, with the curves that were selected."""
        lines = [
            n for n in self.frame.terms if not isinstance(n, Curve) and n != self.of
        ]
        return list(dict.fromkeys(self.controls + lines))

    @cached_property
    def _compared(self) -> list[Hashable]:
        """The controls to measure by: all, if the rows allow and none was needed."""
        ample = len(self.frame.y) >= AMPLE * len(self.frame.columns(self._every))
        needed = set(self.controls) - set(self.frame.unpenalised)
        return self._every if ample and not needed else self.controls

    def _if_possible(
        self, terms: list[Hashable], rows: Array | None = None
    ) -> Estimate | None:
        try:
            if rows is None:
                return self.interval(self.estimate(terms))
            return (
                self.interval(self._slope(terms, self.frame.take(rows)))
                if rows.any()
                else None
            )
        except InputError:
            return None

    def _select(self, frame: ModelFrame) -> list[Hashable]:
        X, names = frame.ordered.to_numpy(), list(frame.ordered)
        terms = Terms.checked(names, frame.terms, frame.unpenalised)
        place = names.index(self.column)
        return choose_controls(X, frame.y, place, terms, frame.blocks, "generous")

    def _slope(self, terms: list[Hashable], frame: ModelFrame) -> WeightedSum:
        X = frame.X[frame.columns([self.of, *terms])]
        X, unit = X.rename(columns={self.column: self.of}), self.structure.unit[:-1]
        found = checked_slope(X, frame.y, frame.blocks, unit, frame.terms)
        for periods, margin in clusterings(self.structure, frame)[1:]:
            other = slope(X.to_numpy(), frame.y, periods) or found
            found = other if other.jackknife > margin * found.jackknife else found
        return found

    def _raw(self, terms: list[Hashable]) -> Array:
        columns = [c for c in self.frame.columns(terms) if c in self.offered]
        return self.offered[columns].to_numpy()[self.frame.rows]

    def _check_several_groups(self) -> None:
        """The jackknife keeps the periods' effects, so it cannot see this itself."""
        frame = self.frame
        if not self.fixed_effects:
            return
        shares = np.bincount(frame.blocks, frame.X[self.column] ** 2)
        rest = frame.blocks != shares.argmax()
        left = without_fixed_effects(
            self.structure, self.values[rest, None], frame.rows[rest]
        )
        if np.ptp(left) <= ABSORBED * np.ptp(self.values):
            name = getattr(self.structure.data.groups, "name", None)
            raise from_only_one(self.of, "row" if name is None else f"{name}")
