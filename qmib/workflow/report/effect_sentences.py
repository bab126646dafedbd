"""Sentences on one effect, which claim no more than its interval allows."""

import numpy as np

from qmib.messages.phrases import counted, joined
from qmib.workflow.analysis import Analysis
from qmib.workflow.report import labels

NOTABLE = (
    0.25  # of a standard error: a control that moves an estimate less is not named
)
FEW = 20  # effective clusters: below this, the t distribution is visibly wider


def answer(analysis: Analysis) -> str:
    """Give the effect and its interval, in the outcome's units."""
    data, study = analysis.data, analysis.study
    found, of = study.effect, labels.called(analysis, study.of)
    outcome, arms = labels.outcome(analysis), labels.arms(analysis)
    similar = " similar" * bool(found.controls or analysis.study.fixed_effects)
    step = float(np.ptp(study.values)) if arms else 1
    estimate, lower, upper = step * np.array([found.estimate, found.lower, found.upper])
    size = labels.amount(analysis, abs(estimate))
    gap = f"average {size} {'less' if estimate < 0 else 'more'} in {outcome}"
    if data.yes:
        likely = f"{size} {'less' if estimate < 0 else 'more'} likely"
        gap = f"are {likely} to have {outcome} = {data.yes}"
    if not arms:
        own = data.units.get(study.of, "")
        one = {"": "one unit", "%": "one percentage point"}.get(
            own, f"one unit ({own})"
        )
        text = (
            f"Rows with {one} more of {of} {gap} "
            f"than{' otherwise' * bool(similar)}{similar or ' other'} rows"
        )
    elif study.adoption and not study.adoption.is_repeal:
        text = f"Treated rows, where {of} is {arms[1]}, {gap} than they would untreated"
    elif arms == ["0", "1"]:
        text = f"Treated rows, where {of} is 1, {gap} than{similar} untreated ones"
    else:
        text = (
            f"Rows where {of} is {arms[1]} {gap} than{similar} rows where it is "
            f"{arms[0]}"
        )
    text += (
        f" (95% interval for the difference, {labels.between(analysis, lower, upper)})."
    )
    if data.logarithm_of is not None:
        shares = [
            f"{100 * np.expm1(v):+.3g}%".replace("-", "−")
            for v in (estimate, lower, upper)
        ]
        text += (
            f" As that is a logarithm, {labels.called(analysis, data.logarithm_of)} "
            f"differs by {shares[0]} ({shares[1]} to {shares[2]})."
        )
    if lower <= 0 <= upper:
        text += (
            " The interval includes zero, so these data do not settle even the "
            "direction. Nor do they show that there is no effect."
        )
    return text


def controls(analysis: Analysis) -> str:
    """Say what was held fixed, and what kind of average the effect is."""
    study, powers = analysis.study, list(analysis.data.treatment.powers)
    allowed = [name for name in study.effect.controls if name not in powers]
    design = [study.of, *powers, *analysis.data.treatment.crossed]
    fixed = {"group": f"each {labels.group(analysis)}", "period": "each period"}
    allowed = [fixed[kind] for kind in analysis.study.fixed_effects] + allowed
    text = f"This allows for {labels.named(analysis, allowed, 8)}."
    if not allowed and len(analysis.data.terms) == 1 + len(powers):
        text = "No other column was offered as a control."
    elif not allowed:
        text = "No other column proved to be needed as a control."
    moves = study.moves([name for name in analysis.data.terms if name not in design])
    if len(moves := moves[moves.abs() > NOTABLE * study.effect.se][:3]):
        step = np.ptp(study.values) if labels.arms(analysis) else 1
        named = joined(
            f"{labels.called(analysis, name)} ({'+' if move > 0 else ''}"
            f"{labels.amount(analysis, step * move, in_full=False)})"
            for name, move in moves.items()
        )
        text += f" Of the controls, the estimate is moved most by {named}."
    elif study.effect.controls:
        text += " No one control moves the estimate much."
    if powers:
        text += (
            f" The slope changes along the curve that {labels.named(analysis, powers)} "
            "gives it, and this is the average slope."
        )
    if study.adoption:
        text += " It is an average over the periods since the start."
    return text


def warnings(analysis: Analysis) -> list[str]:
    """Say what the data themselves show against the answer."""
    study, lines = analysis.study, []
    if (arms := study.overlap) and arms.is_poor:
        lines.append(
            "The overlap is poor: the two arms are so unlike that they share only "
            f"{arms.shared:.0%} of their propensity scores' distributions. So the "
            "answer leans on the form of the model."
        )
    if (placebo := study.placebo) and placebo[1].lower * placebo[1].upper > 0:
        lines.append(
            "The trends were not parallel before the start, so this may be no effect "
            "at all."
        )
    if (count := study.found.effective_clusters) < FEW / (
        4
        if analysis.unit == "periods"
        else 1  # a series has only 20 blocks to begin with
    ):
        noun = "time block" if analysis.unit == "periods" else analysis.unit[:-1]
        lines.append(
            "It rests on the equivalent of only "
            f"{counted(round(count), noun)}, and the interval is widened "
            "for that."
        )
    return lines


def overlap(analysis: Analysis) -> str:
    """Say how far the controls tell who gets the treatment."""
    study = analysis.study
    if (arms := study.overlap) is None:
        return ""
    left = " that the fixed effects leave" * bool(analysis.study.fixed_effects)
    text = (
        "A row's propensity score is its chance of being treated, judged from the "
        f"differences in its controls{left}. The two arms' distributions of it share "
        f"{arms.shared:.0%} of their area. Randomly chosen arms would share nearly all."
    )
    if outside := int(np.sum(~arms.in_common)):
        text += (
            f" {outside:,} of the {len(arms.chance):,} rows have a score beyond any in "
            "the other arm."
        )
    return text


def placebo(analysis: Analysis) -> str:
    if (found := analysis.study.placebo) is None:
        return (
            "There are too few periods before the start to check for parallel trends."
        )
    early, gap = found
    verdict = (
        "That excludes zero, so the groups were already drifting apart."
        if gap.lower * gap.upper > 0
        else "That includes zero, as it should, though a wide interval proves little."
    )
    return (
        f"As a placebo, we moved each start {counted(early, 'period')} earlier and "
        "used only untreated rows. The estimate was "
        f"{labels.amount(analysis, gap.estimate)} (95% interval "
        f"{labels.between(analysis, gap.lower, gap.upper)}). {verdict}"
    )


def sensitivity(analysis: Analysis) -> str:
    """Say what a hidden confounder would need, beside the strongest measured one."""
    study = analysis.study
    found, effect = study.sensitivity, study.effect
    of, outcome = labels.called(analysis, study.of), labels.outcome(analysis)
    text = (
        "To explain the estimate away, an unmeasured confounder would have to account "
        f"for {share(found.needed)} of the variation that the controls leave in both "
        f"{of} and {outcome}. That is the robustness value of Cinelli and Hazlett "
        "(2020)."
    )
    if found.strongest is None:
        text += " There is no measured control to compare that with."
    else:
        text += (
            " The strongest measured control, "
            f"{labels.called(analysis, found.strongest)}, accounts for "
            f"{share(found.with_variable)} and {share(found.with_outcome)}. A hidden "
            "one as strong could "
        )
        if found.bias >= abs(effect.estimate):
            text += "account for the whole estimate."
        else:
            left = effect.estimate - np.sign(effect.estimate) * found.bias
            text += f"at worst take the estimate to {labels.amount(analysis, left)}."
    if effect.lower <= 0 <= effect.upper:
        text += " As the interval includes zero, chance alone could explain it too."
    if study.adoption:
        text += " These formulas are for least squares, and are approximate here."
    return text


def conditions(analysis: Analysis) -> list[str]:
    """Complete "This is a cause only if", for this design and these columns."""
    data, structure, study = analysis.data, analysis.structure, analysis.study
    of, outcome = labels.called(analysis, study.of), labels.outcome(analysis)
    group, crossed = labels.group(analysis), data.treatment.crossed
    design = [*data.treatment.powers, *crossed, *study.frame.autoregressive]
    held = [name for name in study.effect.controls if name not in design]
    both = f"influences both {of} and {outcome}"
    if study.adoption:
        lines = [
            f"without the change in {of}, {outcome} would have moved in parallel in "
            f"every {group}, whenever it started or if it never did;",
            f"nothing else began in a {group} at the same time, and {outcome} did not "
            "move in anticipation;",
        ]
    elif len(crossed) == 2:
        a, b = (labels.called(analysis, name) for name in crossed)
        lines = [
            f"without {of}, the difference in {outcome} that goes with {a} would have "
            f"been the same at both values of {b}. These are the parallel trends of a "
            "difference in differences;",
            f"{of} did not change which rows are in the table;",
        ]
    elif "group" in study.fixed_effects:
        lines = [
            f"whatever else {both} is in the table, or never changes within a {group}, "
            "or is the same for all in a period;",
            f"the effect of {of} comes in the same period, and does not build up "
            "later;",
        ]
    else:
        common = ", or is the same for all in a period" * bool(study.fixed_effects)
        lines = [
            f"whatever else {both} is in the table{common}. That is certain only if "
            f"{of} was assigned at random;"
        ]
    if held:
        lines.append(
            f"no control is a consequence of {of} or of {outcome}. Check that for "
            f"{labels.named(analysis, held, 20)};"
        )
    if len(analysis.data.terms) > 2:
        lines.append(
            "the controls' influences add up. If two matter only together, put their "
            "product in the table;"
        )
    if data.rows_read > data.X.notna().all(axis=1).sum():
        lines.append(
            f"which rows were dropped as incomplete did not depend on {outcome};"
        )
    is_named = (
        structure.unit == "groups" and getattr(data.groups, "name", None) is not None
    )
    unit = group if is_named else "row"
    spills = f", and one {unit}'s {of} does not affect another's {outcome}"
    spills *= structure.unit != "periods"
    return [*lines, f"{outcome} does not influence {of} in turn{spills}."]


def share(part: float) -> str:
    return f"{part:.1%}" if part >= 0.001 else "under 0.1%"
