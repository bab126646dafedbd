"""Sentences on what was modelled, and how."""

from collections.abc import Hashable

import numpy as np

from qmib.messages.phrases import counted, joined, number
from qmib.workflow.analysis import Analysis
from qmib.workflow.prediction.tuning import ROWS_FOR_CURVES
from qmib.workflow.report import labels

PURPOSE = {
    "lasso": "the lasso",
    "ridge": "ridge regression, which predicts from all the predictors together",
    "elastic_net": "the elastic net, which mixes the lasso with ridge",
}
RULE = {"min": "the minimum-error rule", "1se": "the one-standard-error rule"}


def blocks(analysis: Analysis) -> str:
    """Name what counts as separate evidence."""
    if analysis.unit == "groups":
        return f"groups ({labels.group(analysis)})"
    merged = analysis.blocks.max() < analysis.units.max()
    return "blocks of consecutive periods" if merged else analysis.unit


def of_all(analysis: Analysis, count: int) -> str:
    total = analysis.data.rows_read
    return f"all {total:,} rows" if count == total else f"{count:,} of {total:,} rows"


def rows_used(analysis: Analysis) -> list[str]:
    """Count the rows behind each answer. An imputed value is not an observed one."""
    data, total = analysis.data, analysis.data.rows_read
    used, imputed = len(analysis.sample.y), analysis.data.X.isna().any(axis=1)

    why = {
        "missing values": total - len(data.y),
        "want of earlier periods": len(data.y) - used,
    }
    text = f"This uses {of_all(analysis, used)}"
    if data.effect_of is not None:
        complete, used = int((~imputed).sum()), len(analysis.study.found.codes)
        text, grouped = (
            f"The effect uses {of_all(analysis, used)}",
            analysis.study.fixed_effects,
        )
        want = "a row to compare them with" if grouped else "earlier periods"
        why = {"missing values": total - complete, f"want of {want}": complete - used}
    elif count := int(imputed.iloc[analysis.sample.rows].sum()):
        text += f", {count:,} of them with imputed values"
    lines = [f"{text}."]
    if lost := [f"{count:,} for {reason}" for reason, count in why.items() if count]:
        lines.append(f"It drops {joined(lost)}.")
    if data.effect_of is None and (absorbed := _absorbed(analysis)):
        lines.append(
            f"Once periods and groups are allowed for, nothing is left of "
            f"{labels.named(analysis, absorbed)} to predict with."
        )
    return lines


def _absorbed(analysis: Analysis) -> list[Hashable]:
    forms_of, modelled = analysis.history.time_terms.forms_of, analysis.sample.terms
    return [n for n in analysis.data.terms if modelled.keys().isdisjoint(forms_of(n))]


def model(analysis: Analysis) -> list[str]:
    """Say what was fitted, and to what."""
    data, sample = analysis.data, analysis.sample
    target, rows = labels.outcome(analysis), f"all {data.rows_read:,} rows"
    if data.yes:
        target = f"the probability that {target} is {data.yes}, in a logistic model,"
    missing = data.X.isna().any(axis=None)
    if len(data.y) < data.rows_read:
        rows = (
            f"the {len(data.y):,} {'usable' if missing else 'complete'} rows of "
            f"{data.rows_read:,}"
        )
    steps = "standardised"
    if analysis.penalty == "elastic_net" and not data.yes:
        steps += ", as was the outcome"
    if missing:
        steps += ", and their missing values imputed with their means"
    sentences = [
        f"We modelled {target} with {PURPOSE[analysis.penalty]}, using {rows}.",
        *design(analysis),
        f"The candidates, {len(sample.candidates):,} in all, were {steps}, separately "
        "within each training fold. No penalty fell on "
        f"{labels.named(analysis, ['the intercept', *sample.unpenalised])}.",
    ]
    if analysis.cv.curves:
        sentences.append(
            "Each number was also offered as a natural cubic spline, and the ten "
            "strongest terms as interactions in pairs. Each fold chose these afresh."
        )
    elif len(sample.y) >= ROWS_FOR_CURVES:
        sentences.append(
            "Curves and interactions were tried, and did not clearly help."
        )
    if whole := [name for name in data.levels if len(sample.terms.get(name, ())) > 1]:
        sentences.append(
            f"Each category ({labels.named(analysis, whole)}) entered or left whole."
        )
    return sentences


def design(analysis: Analysis) -> list[str]:
    """Say how time and groups changed what is modelled, if they did."""
    data, sample, time_terms = (
        analysis.data,
        analysis.sample,
        analysis.history.time_terms,
    )
    group, lines = labels.group(analysis), []
    if analysis.structure.has_period_effects:
        what = "the predictors" if data.yes else "every column"
        lines.append(
            f"Period fixed effects were removed from {what}, so "
            "rows are compared only with others of the same period."
        )
    if time_terms.start == "last":
        whose = f"the same {group}'s" if analysis.structure.within else "the"
        outcome = "" if data.yes else "the outcome and "
        lines.append(
            "The outcome is non-stationary, with no level to return to. So "
            f"{outcome}the predictors are changes from {whose} previous period"
            + (', except those marked "level".' if time_terms.levels else ".")
        )
    elif time_terms.start == "average":
        lines.append(
            f"Each {group} is compared with its own average in earlier periods, so "
            "lasting differences between them play no part."
        )
    if data.lags:
        lines.append(
            f"Each predictor is also offered with {counted(data.lags, 'lag')}."
        )
    if sample.autoregressive:
        lines.append(
            "The outcome's own past is allowed for by "
            f"{labels.named(analysis, sample.autoregressive)}."
        )
    if lost := len(data.y) - len(sample.y):
        lines.append(f"For want of earlier periods, this costs {counted(lost, 'row')}.")
    if absorbed := _absorbed(analysis):
        lines.append(
            f"It leaves nothing of {labels.named(analysis, absorbed)}, which cannot be "
            "judged."
        )
    return lines


def tuning(analysis: Analysis) -> str:
    """Say how λ was chosen."""
    cv, shuffles, group = analysis.cv, analysis.tuning.shuffles, labels.group(analysis)
    folds, link = "random folds", "that"
    if analysis.unit == "groups":
        folds, link = f"folds that kept each {group} whole", "and"
    if analysis.unit == "periods":
        folds = "folds that each predicted later periods from earlier ones"
    elif np.ptp(analysis.structure.times[analysis.sample.rows]) > 0:
        folds += f" {link} predicted later periods"
    averaged = f", averaged over {len(shuffles)} shuffles," if len(shuffles) > 1 else ""
    first, second = (f"λ = {number(cv.lam(r))} by {RULE[r]}" for r in analysis.rules)
    if first != second and analysis.penalty != "ridge":
        first += f" for the predictions, and {second} for the shortlist"
    text = f"Cross-validation on {len(shuffles[0])} {folds}{averaged} gave {first}."
    if cv.penalty == "elastic_net":
        how = "chosen in the same way" if analysis.alpha is None else "fixed by us"
        same = ", which is the lasso" if cv.alpha == 1 else ""
        text += f" The mixture, {how}, was α = {cv.alpha:g}{same}."
    return text


def luck_of_the_folds(analysis: Analysis) -> str:
    """Say how much another deal of the folds would change."""
    alone, again = analysis.tuning.kept_alone, sorted(analysis.tuning.kept_again)
    if analysis.unit == "periods":
        return "The folds follow the calendar, so no shuffle could change the result."
    if analysis.penalty == "ridge" or len(alone) == 1:
        return ""
    if alone.min() == alone.max():
        return f"Every shuffle alone would have kept {counted(alone[0], 'variable')}."
    low, high = again[len(again) // 20], again[-1 - len(again) // 20]
    return (
        f"One shuffle alone would have kept from {alone.min()} to {alone.max()} "
        f"variables. A fresh set of {len(alone)} shuffles would probably keep "
        + (f"{low}." if low == high else f"from {low} to {high}.")
    )


def boosting(analysis: Analysis) -> str:
    """Say how the rival was run."""
    count, every = analysis.boosting.folds, len(analysis.tuning.shuffles[0])
    some = f"{count} of " * (count < every)
    return (
        "For comparison, scikit-learn's gradient boosting, with trees of 8 "
        f"leaves and a learning rate of 0.1, was run on {some}the same {every} "
        "folds."
    )
