"""Sentences on what was found, which claim no more than the intervals allow."""

from qmib.inference.double_selection import Effect
from qmib.messages.advice import advise
from qmib.messages.phrases import counted, number
from qmib.workflow.analysis import Analysis
from qmib.workflow.effect import pivotal_control
from qmib.workflow.prediction.classification import Classification
from qmib.workflow.report import labels

EXTREME = "extreme row"
RIVALS = {
    "no change": "a forecast of no change",
    "its own past": "the outcome's own past",
}


def _rival(name: str) -> str:
    return f"{name} alone" if name == "the kept controls" else RIVALS.get(name, name)


def gain(analysis: Analysis) -> str:
    """Compare the model's held-out error with the simple forecasts'."""
    found = analysis.gain
    measure = "log loss" if analysis.data.yes else "mean squared error"
    best = _rival(found.benchmark)
    best += ", the best simple rival" if len(found.rivals) > 1 else ""
    rows = "held-out rows"
    if found.set_aside:
        rows += f", without {counted(found.set_aside, EXTREME)},"
    text = (
        f"On {rows} its {measure} was {number(found.error)}, against "
        f"{number(found.rivals[found.benchmark])} for {best}"
    )
    if analysis.data.yes and found.benchmark != "the base rate":
        text += f", and {number(found.rivals['the base rate'])} for the base rate"
    if found.lower > 0:
        return (
            f"{text}: a fall of {_percent(found.estimate)} (90% interval "
            f"{_percent(found.lower)} to {_percent(found.upper)})."
        )
    return f"{text}, so the predictors give no clear gain."


def _percent(share: float) -> str:
    """Keep a decimal where rounding would say nothing, or everything."""
    return f"{share:.0%}" if 0.01 <= share < 0.995 else f"{min(share, 0.999):.1%}"


def prediction(analysis: Analysis) -> str:
    """Say, in brief, whether anything predicts."""
    found, data = analysis.gain, analysis.data
    target = (
        f"whether {labels.outcome(analysis)} is {data.yes}"
        if data.yes
        else labels.outcome(analysis)
    )
    apart = f", apart from {counted(found.set_aside, EXTREME)}" * bool(found.set_aside)
    if found.lower <= 0:
        return (
            f"There is no clear evidence that the candidates predict {target} better "
            f"than {_rival(found.benchmark)}{apart}. That does not show that they are "
            "unrelated to it."
        )
    text = (
        f"The model predicts {target} with {_percent(found.estimate)} less error than "
        f"{_rival(found.benchmark)}, on rows that it had not seen{apart}."
    )
    if analysis.penalty == "ridge" or not analysis.shortlist:
        return text
    chosen = analysis.shortlist
    steady = [name for name in analysis.stable if name in chosen]
    if len(steady) == len(chosen):
        return f"{text} It relies on {labels.named(analysis, steady, 8)}."
    text += f" It chose {counted(len(chosen), 'variable')}"
    if steady:
        return f"{text}, and most consistently {labels.named(analysis, steady, 8)}."
    return f"{text}, but other rows would often choose differently."


def effect(analysis: Analysis, found: Effect) -> str:
    """Give the effect and its interval."""
    data = analysis.data
    of, levels = labels.called(analysis, found.of), data.levels.get(found.of)
    if levels is None and set(data.X[found.of].dropna()) == {0, 1}:
        levels = ["0", "1"]
    scale, unit, outcome = 1, "", labels.outcome(analysis)
    if data.yes:
        scale, unit = 100, " percentage points"
        outcome = f"the probability that {outcome} is {data.yes}"
    estimate, lower, upper = (
        number(scale * value) for value in (found.estimate, found.lower, found.upper)
    )
    difference = f"a difference of {estimate}{unit} in {outcome}"
    text = f"Each extra unit of {of} goes with {difference}"
    if levels:
        size = (
            f"{estimate.lstrip('-')}{unit} {'less' if found.estimate < 0 else 'more'}"
        )
        text = (
            f"Other things equal, rows where {of} is {levels[1]} average {size} in "
            f"{outcome} than rows where it is {levels[0]}"
        )
    text += f" (95% interval {'for the difference ' * bool(levels)}{lower} to {upper})."
    if found.lower <= 0 <= found.upper:
        text += (
            " The interval includes zero, so these data do not settle even the "
            "direction. Nor do they show that there is no effect."
        )
    return text


def controls(analysis: Analysis, found: Effect) -> str:
    allowed = list(found.controls)
    if analysis.structure.fixed_effects:
        groups = (
            [f"each {labels.group(analysis)}"]
            if "group" in analysis.structure.fixed_effects
            else []
        )
        allowed = [*groups, "each period", *allowed]
    if not allowed:
        return "No other column proved to be needed as a control."
    return f"This allows for {labels.named(analysis, allowed)}."


def pivot(analysis: Analysis, found: Effect) -> str:
    """Say so if one control decides the direction."""
    if (pivotal := pivotal_control(analysis.structure, found)) is None:
        return ""
    name, estimate = pivotal
    size = (
        f"{number(100 * estimate)} percentage points"
        if analysis.data.yes
        else number(estimate)
    )
    text = (
        f"The direction rests on {labels.called(analysis, name)}: without that "
        f"control, the estimate is {size}."
    )
    if name in analysis.data.terms:
        text += (
            f" If it is a consequence of {labels.called(analysis, found.of)}, use "
            f"{advise(leave_out=[name])}."
        )
    return text


def conditions(analysis: Analysis, found: Effect) -> str:
    """Say what must be true for the effect to be a cause."""
    of, outcome, structure = (
        labels.called(analysis, found.of),
        labels.outcome(analysis),
        analysis.structure,
    )
    places = ["is in the table"]
    if structure.fixed_effects:
        places += [f"never changes within a {labels.group(analysis)}"] * (
            "group" in structure.fixed_effects
        )
        places += ["is the same for all in a period"]
    return (
        "For this to be a cause, three things must be true, and the data cannot check "
        f"them. Everything that influences both {of} and {outcome} "
        f"{', or '.join(places)}. No control is itself a consequence of {of}. And "
        f"{outcome} does not influence {of} in turn."
    )


def classification(analysis: Analysis, found: Classification) -> str:
    """Say how well the probabilities rank, and how they compare with what happened."""
    yes, bands = analysis.data.yes, found.calibration
    text = (
        f"The held-out AUC was {found.auc:.2f}: that is how often a row with the "
        f"outcome {yes} got a higher probability than one without, where guessing "
        "gives 0.50."
    )
    low, high = (
        f"{band.predicted:.0%} on average, and {band.observed:.0%} came true"
        for band in bands.iloc[[0, -1]].itertuples()
    )
    if len(bands) == 1:
        return f"{text} The probabilities were {low}."
    return (
        f"{text} The {bands['rows'].iloc[0]:,} least likely rows were given {low}; the "
        f"{bands['rows'].iloc[-1]:,} most likely were given {high}."
    )
