"""An analysis in words. Every sentence is filled in from what was actually done."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import pandas as pd

from qmib.template.analysing.analysis import BAND, HALF_SAMPLES, Analysis

PURPOSE = {
    "lasso": "the lasso, which gives a shortlist",
    "ridge": "ridge regression, which predicts from all the predictors together",
    "elastic_net": "the elastic net, which mixes the lasso with ridge",
}
RULE = {"min": "the minimum-error rule", "1se": "the one-standard-error rule"}
STABLE = 0.75


@dataclass(frozen=True)
class Report:
    """Plain text about an :class:`Analysis`, with one paragraph on each line."""

    analysis: Analysis

    def data(self) -> str:
        """Say what went into the analysis, and what did not."""
        data = self.analysis.data
        n, p = data.X.shape
        lines = [f"The outcome is {data.y.name}, with {n:,} rows and {p:,} candidates."]
        if p >= n - 1:
            lines[0] += " That is too many for least squares, but not for a penalty."
        if data.groups is not None and data.groups.is_unique:
            lines[0] += f" Each {data.groups.name} has one row, so no rows are grouped."
        return "\n".join(lines + data.notes)

    def validation(self) -> str:
        """Say how λ was chosen, and how much the model helps."""
        cv = self.analysis.cv
        text = f"{self._tuning()} {self._gain()}"
        if cv.lam_min == cv.curve.index[-1]:
            text += (
                "\nThe error is lowest at the lightest penalty tried, so these data "
                "may need little or no shrinkage."
            )
        return text

    def path(self) -> str:
        """Name the variables whose place in the model is fragile."""
        if self.analysis.penalty == "ridge":
            return "Ridge shrinks every coefficient and removes none."
        kept, borderline = self.analysis.fit.selected, self.analysis.borderline
        if not borderline:
            return f"Making λ {BAND} times larger or smaller changes no selection."
        return (
            f"Making λ up to {BAND} times larger or smaller would drop "
            f"{_listed(name for name in borderline if name in kept)}, and would add "
            f"{_listed(name for name in borderline if name not in kept)}."
        )

    def coefficients(self) -> pd.DataFrame:
        """Tabulate the variables kept, the largest standardised coefficient first."""
        fit = self.analysis.fit
        table = pd.DataFrame({"per unit": fit.coef, "per s.d.": fit.standardised})
        if self.analysis.penalty != "ridge":
            table["frequency"] = self.analysis.frequency
            suspect = self.analysis.ranking["suspect"]
            table["suspect"] = suspect.map({True: "yes", False: "no"})
        table = table.loc[fit.selected].rename_axis("variable")
        return table.sort_values("per s.d.", key=abs, ascending=False, kind="stable")

    def selection(self) -> str:
        """Say what was kept."""
        fit, data = self.analysis.fit, self.analysis.data
        if fit.selected:
            return (
                f"The fit keeps {len(fit.selected)} of the {data.X.shape[1]} "
                f"candidates. Its intercept is {fit.intercept:.4g}."
            )
        text = (
            "Nothing was selected: by this rule, no candidate predicts well "
            f"enough to keep, and the prediction is its mean, {fit.intercept:.4g}."
        )
        if count := len(self.analysis.cv.fit("min").selected):
            text += f" The less cautious minimum-error rule would keep {count}."
        return text

    def stability(self) -> str:
        """Say what survives resampling."""
        analysis = self.analysis
        frequency = analysis.frequency.sort_values(ascending=False, kind="stable")
        text = (
            f"In {HALF_SAMPLES} random halves of the {self._blocks()}, the variables "
            f"selected at least {STABLE:.0%} of the time, at the same λ, were: "
            f"{_listed(frequency.index[frequency >= STABLE])}."
        )
        if analysis.penalty == "ridge":
            lam = analysis.selector.lam(analysis.rule)
            return (
                "Ridge selects nothing, so the checks on selection use the lasso, "
                f"tuned in the same way (λ = {lam:.3g}). {text}"
            )
        if kept := analysis.fit.selected:
            shaky = (frequency[kept] < STABLE).sum()
            text += f" Of the {len(kept)} kept, {shaky} fell short of that."
        return text

    def ranking(self) -> str:
        """Name the suspects in the double ranking."""
        table = self.analysis.ranking
        size, ranked_by = table.attrs["shortlist"], table.attrs["ranked_by"]
        if not size:
            return "Nothing was selected, so there is no early entrant to suspect."
        text = (
            f"Of the first {size} variables to enter the lasso path, those outside the "
            f"top {size} by {ranked_by} |t| were: "
            f"{_listed(table.index[table['suspect']])}."
        )
        n, p = self.analysis.data.X.shape
        if ranked_by == "ridge":
            text += (
                "\nLeast squares cannot rank these columns, so lightly penalised ridge "
                "stands in. No theorem supports that: read the diagram as a hint."
            )
        elif n < 2 * p:
            text += (
                f"\nThe full model has only {n - p - 1} residual degrees of freedom, "
                "so its ranking is noisy too, and real predictors can look suspect."
            )
        return text

    def split(self) -> str:
        """Say which half did what, or why the sample was not split."""
        analysis = self.analysis
        if isinstance(analysis.split, str):
            return f"The split-sample analysis gives no intervals: {analysis.split}."
        first, table = analysis.selecting, analysis.split
        half = f"A random half of the {analysis.unit}"
        if analysis.unit == "periods":
            half = "The earlier half of the periods"
        text = (
            f"{half} ({first.sum():,} rows) repeated the selection, tuning included, "
            f"and chose {len(table)} of the candidates. The other {(~first).sum():,} "
            "rows gave least-squares estimates and 95% intervals for that model, with "
            f"jackknife standard errors over {self._blocks()}. Intervals that exclude "
            f"zero: {_listed(table.index[table['lower'] * table['upper'] > 0])}."
        )
        if len(unknown := table.index[table["lower"].isna()]):
            text += f" Too little variation there for an interval: {_listed(unknown)}."
        return text

    def methods(self) -> str:
        """Write the methods paragraph."""
        analysis, data = self.analysis, self.analysis.data
        n, p = data.X.shape
        kept = analysis.fit.selected
        result = f"The fit kept {len(kept)}: {_listed(self.coefficients().index, 30)}."
        if analysis.penalty == "ridge" or not kept:
            result = (
                "Every predictor was kept." if kept else "No predictor was selected."
            )
        also = ", as was the outcome" if analysis.penalty == "elastic_net" else ""
        status = "is exploratory"
        if not isinstance(analysis.split, str):
            status = "on the full sample is exploratory"
        sentences = [
            f"We modelled {data.y.name} with {PURPOSE[analysis.penalty]}, using the "
            f"{n:,} complete rows of {data.rows_read:,}.",
            f"The {p:,} candidate predictors were standardised{also}, separately "
            "within each training fold, and the intercept was not penalised.",
            self._tuning(),
            self._gain(),
            result,
            self.stability(),
            self.ranking().split("\n")[0] if kept else "",
            "The coefficients are shrunken, and ordinary standard errors and p-values "
            f"do not apply to them, so the analysis {status}.",
            self.split(),
        ]
        return " ".join(filter(None, sentences))

    def _tuning(self) -> str:
        analysis, cv = self.analysis, self.analysis.cv
        group = getattr(analysis.data.groups, "name", "")
        folds = {
            "rows": "random folds",
            "groups": f"folds that kept each {group} whole",
            "periods": "folds that each predicted later periods from earlier ones",
        }[analysis.unit]
        text = (
            f"Cross-validation on {len(analysis.folds())} {folds} gave "
            f"λ = {cv.lam(analysis.rule):.3g} by {RULE[analysis.rule]}."
        )
        if cv.penalty == "elastic_net":
            how = "chosen in the same way" if analysis.alpha is None else "fixed by us"
            same = ", which is the lasso" if cv.alpha == 1 else ""
            text += f" The mixture, {how}, was α = {cv.alpha:g}{same}."
        return text

    def _gain(self) -> str:
        cv = self.analysis.cv
        error, se = cv.curve.loc[cv.lam(self.analysis.rule)]
        baseline = self.analysis.error_of_the_mean
        verdict = "so the predictors give no clear gain"
        if error + se < baseline:
            verdict = f"a fall of {1 - error / baseline:.0%} (slightly optimistic)"
        return (
            f"Its mean squared error was {error:.3g} (standard error "
            f"{se:.2g}), against {baseline:.3g} for predicting the mean, {verdict}."
        )

    def _blocks(self) -> str:
        merged = self.analysis.blocks.max() < self.analysis.units.max()
        return "blocks of consecutive periods" if merged else self.analysis.unit


def _listed(names: Iterable[Hashable], most: int = 12) -> str:
    words = [str(name) for name in names]
    more = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(words[:most]) + more or "none"
