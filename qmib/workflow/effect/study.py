"""The effect of one variable, and what an examiner asks for next."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from qmib.inference.double_selection import Effect
from qmib.inference.fixed_effects import ABSORBED
from qmib.inference.imputation import Imputation
from qmib.inference.one_slope import Estimate, WeightedSum
from qmib.inference.sensitivity import Sensitivity, sensitivity, strengths
from qmib.methods.curves import Curve
from qmib.workflow.dependence.model_frame import extreme_rows
from qmib.workflow.effect import balance
from qmib.workflow.effect.regression import Regression

SPARE = 10  # rows beyond the columns, for every control to give an interval at all
NONE, KEPT, SELECTED, PLAIN = "none", "kept", "selected", "all"
TRIMMED, TREATED = "selected, where the arms overlap", "selected, on the treated"


@dataclass(frozen=True, repr=False)
class Study(Regression):
    """The regression's interval, and its checks. Each part waits to be asked."""

    @cached_property
    def why_no_interval(self) -> str | None:
        """It is "group", "series" or "rows" if there are too few of those to go on."""
        frame, d = self.frame, self.frame.X[self.design.column].to_numpy()
        switches = np.count_nonzero(
            np.diff(
                self.values[np.argsort(self.structure.times[frame.rows], kind="stable")]
            )
        )
        if self.structure.unit == "periods" and self.has_two_values and switches < 2:
            return "series"
        if np.ptp(d[~extreme_rows(d)]) == 0:
            return "rows"
        # The jackknife keeps the periods' effects, so it cannot see one group's part.
        rest = frame.rows[frame.blocks != np.bincount(frame.blocks, d**2).argmax()]
        left = self.design.transform(
            self.design.raw[[self.design.column]].to_numpy(), rest
        )
        if np.ptp(left) <= ABSORBED * np.ptp(self.values) or np.isnan(
            self.found.jackknife
        ):
            return {"groups": "group", "periods": "series"}.get(
                self.structure.unit, "rows"
            )
        return None

    def interval(self, found: WeightedSum) -> Estimate:
        if self.why_no_interval:
            found = found._replace(jackknife=np.nan)
        return found.interval(yes_or_no=bool(self.structure.data.yes))

    @cached_property
    def effect(self) -> Effect:
        """If two extreme rows could decide it, the interval covers the rest's too."""
        answer, frame = self.interval(self.found), self.frame
        extreme = extreme_rows(frame.X[self.design.column].to_numpy())
        if (
            extreme.any()
            and not self.adoption
            and (rest := self.slope(self.controls, ~extreme))
        ):
            other = self.interval(rest)
            ends = min(answer.lower, other.lower), max(answer.upper, other.upper)
            answer = answer._replace(lower=ends[0], upper=ends[1])
        lines = sorted((term for term in self.controls if term in self.lines), key=str)
        curves = [name for name in lines if Curve(name) in self.controls]
        if self.is_sparse:
            return Effect(self.of, *answer[:4], lines, curves)
        method = "Imputation" if self.adoption else "Least-squares"
        return Effect(self.of, *answer[:4], lines, curves, answer, method)

    @cached_property
    def specifications(self) -> pd.DataFrame:
        """The estimate with no controls, the kept ones, the selected terms, and lines."""
        frame, found, rows = self.frame, self.effect, {}
        own = [*self.structure.data.treatment.powers, *frame.autoregressive]
        fits = {NONE: self.estimate([name for name in own if name in frame.terms])}
        if set(frame.unpenalised) - set(own):
            fits[KEPT] = self.estimate(frame.unpenalised)
        fits |= {SELECTED: self.found, TREATED: self.on_the_treated}
        if (arms := self.overlap) and arms.is_poor and not self.fixed_effects:
            fits[TRIMMED] = self.slope(self.controls, arms.in_common)
        rows = {name: self.interval(fit) for name, fit in fits.items() if fit}
        rows[SELECTED] = rows[SELECTED]._replace(lower=found.lower, upper=found.upper)
        has_room = (
            len(frame.y) - self.design.absorbed
            >= len(frame.columns(self.lines)) + SPARE
        )
        if has_room and (plain := self.slope(self.lines)):
            clusters = (
                frame.blocks if self.design.is_grouped else np.arange(len(frame.y))
            )
            rows[PLAIN] = (
                self.interval(plain)
                if self.why_no_interval
                else plain.sandwich(clusters)
            )
        return pd.DataFrame.from_dict(rows, "index", columns=Estimate._fields)

    @cached_property
    def on_the_treated(self) -> WeightedSum | None:
        """The mean effect in the rows with the higher of two values, by imputation."""
        frame, codes = self.frame, self.design.codes
        if self.adoption or not self.has_two_values or self.structure.kind == "series":
            return None
        treated, y = self.values == self.values.max(), self.structure.data.y.to_numpy()
        fixed = [
            codes.get(kind, 0 * y.astype(int))[frame.rows]
            for kind in ("group", "period")
        ]
        fit = Imputation(
            y[frame.rows],
            self.raw(self.controls),
            (fixed[0], fixed[1]),
            frame.blocks,
            ~treated,
        )
        found = fit.average(treated) if fit.known[treated].mean() > 1 / 2 else None
        return found and found.per(np.ptp(self.values))

    @cached_property
    def treated_differ(self) -> bool:
        """Whether that is clearly not the weighted average that least squares gives."""
        if not (other := self.on_the_treated) or self.why_no_interval:
            return False
        gap, weights = (
            other.estimate - self.found.estimate,
            other.weights - self.found.weights,
        )
        sums = np.bincount(self.frame.blocks, weights * self.found.residual)
        return bool(abs(gap) > max(2 * np.linalg.norm(sums), self.effect.se / 2))

    @cached_property
    def descriptives(self) -> pd.DataFrame:
        """Each column's mean and spread, by arm if the variable has two values."""
        data = self.structure.data
        shown = set(self.lines) - set(data.treatment.crossed)
        return balance.descriptives(data, self.frame.rows[self.used], shown)

    @cached_property
    def strengths(self) -> pd.DataFrame:
        """Each control's partial R², in all its forms, with variable and outcome."""
        frame, terms = self.frame, {}
        for term in self.controls:
            for name in self.owners(term) - {self.of, *self.parts_of_the_variable}:
                terms.setdefault(name, []).extend(frame.terms[term])
        return strengths(
            frame.X[frame.columns([self.of, *self.controls])], frame.y, terms
        )

    @cached_property
    def sensitivity(self) -> Sensitivity:
        """How strong a hidden confounder must be, beside the strongest measured one."""
        return sensitivity(self.found, self.strengths)

    @cached_property
    def event_study(self) -> pd.DataFrame | None:
        """The average gap in each period before and after the start."""
        raw, yes_or_no = self.raw(self.controls), bool(self.structure.data.yes)
        return self.adoption and self.adoption.event_study(raw, yes_or_no)

    @cached_property
    def placebo(self) -> tuple[int, Estimate] | None:
        """The effect of a start that is some periods too early, and how many."""
        if self.adoption is None:
            return None
        early, found = self.adoption.placebo(self.raw(self.controls))
        return found and (early, self.interval(found))
