"""Sentences on what was found, which claim no more than the intervals allow."""

from qmib.messages.phrases import counted, number
from qmib.workflow.analysis import Analysis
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
            f"{text}: a fall of {percent(found.estimate)} (90% interval "
            f"{percent(found.lower)} to {percent(found.upper)})."
        )
    return f"{text}, so the predictors give no clear gain."


def percent(share: float) -> str:
    """Keep a decimal where rounding would say nothing, or everything."""
    return f"{share:.0%}" if 0.01 <= share < 0.995 else f"{min(share, 0.999):.1%}"


def clear_gain(analysis: Analysis) -> str:
    """Say, in a sentence, whether anything predicts."""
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
    return (
        f"The model predicts {target} with {percent(found.estimate)} less error than "
        f"{_rival(found.benchmark)}, on rows that it had not seen{apart}."
    )


def prediction(analysis: Analysis) -> str:
    """Say, in brief, what predicts."""
    text = clear_gain(analysis)
    if (
        analysis.gain.lower <= 0
        or analysis.penalty == "ridge"
        or not analysis.shortlist
    ):
        return text
    chosen = analysis.shortlist
    steady = [name for name in analysis.stable if name in chosen]
    if len(steady) == len(chosen):
        return f"{text} It relies on {labels.named(analysis, steady, 8)}."
    text += f" It chose {counted(len(chosen), 'variable')}"
    if steady:
        return f"{text}, and most consistently {labels.named(analysis, steady, 8)}."
    return f"{text}, but other rows would often choose differently."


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
