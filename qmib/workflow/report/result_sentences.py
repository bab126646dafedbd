"""Sentences on what was found, which claim no more than the intervals allow."""

from qmib.messages.phrases import counted, number
from qmib.workflow.analysis import Analysis
from qmib.workflow.prediction.classification import Classification
from qmib.workflow.prediction.gain import ROUNDING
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
    if found.lower <= 0 and not data.terms:
        return (
            f"There is no clear evidence that its own past predicts {target} better "
            f"than {_rival(found.benchmark)}{apart}."
        )
    if found.lower <= 0:
        return (
            f"There is no clear evidence that the candidates predict {target} better "
            f"than {_rival(found.benchmark)}{apart}. That does not show that they are "
            "unrelated to it."
        )
    return (
        f"The model predicts {target} with {percent(found.estimate)} less error than "
        f"{_rival(found.benchmark)}, on rows that it had not seen{apart}."
        f"{'' if data.yes else ' That counts each error squared.'}"
    )


def typical_error(analysis: Analysis) -> str:
    """Say what the predictions are worth, in terms that need no statistics."""
    found, outcome = analysis.gain, labels.outcome(analysis)
    if (ranked := analysis.classification) is not None:
        # The rarer answer is the one to look for.
        end, caught, how = "highest", ranked.caught, "is"
        if analysis.data.y.mean() > 1 / 2:
            end, caught, how = "lowest", ranked.caught_noes, "is not"
        return (
            f"Acting on the tenth of the rows that the model rates {end} would catch "
            f"{caught:.0%} of those where {outcome} {how} {analysis.data.yes}. A tenth "
            "picked at random would catch 10%."
        )
    least = ROUNDING * found.typical[1]
    ours, theirs = (
        labels.amount(analysis, miss * (miss > least)) for miss in found.typical
    )
    ahead = ", one period ahead," * bool(analysis.history.time_terms.depth)
    return (
        f"A prediction of {outcome}{ahead} is typically off by {ours}, against "
        f"{theirs} for {_rival(found.benchmark)}."
    )


def prediction(analysis: Analysis) -> list[str]:
    """Say, in a paragraph or two, how well the model predicts, and from what."""
    if analysis.gain.lower <= 0:
        # Without a gain, the top tenth is only the luck of the folds.
        more = "" if analysis.data.yes else typical_error(analysis)
        more += f" {boosting(analysis)}" * (analysis.boosting.lower > 0)
        return [clear_gain(analysis), more.strip()]
    rest = (
        clear_gain(analysis),
        _relies_on(analysis),
        forms(analysis),
        boosting(analysis),
    )
    return [typical_error(analysis), " ".join(filter(None, rest))]


def _relies_on(analysis: Analysis) -> str:
    if not analysis.data.terms:
        return "It has only the outcome's own past to go on."
    # A reader can spot a leak only among the variables that the box names.
    used = analysis.by_size([*analysis.predictor.chosen, *analysis.sample.keep])
    if analysis.penalty == "ridge":
        return f"It relies most on {labels.named(analysis, used[:5])}."
    main = [
        name for name in used if name in (*analysis.shortlist, *analysis.sample.keep)
    ]
    if not main:
        return (
            f"It relies most on {labels.named(analysis, used[:3])}, though no one "
            "variable helps enough for the shortlist."
        )
    text = f"It relies on {labels.named(analysis, main, 8)}."
    if others := len(used) - len(main):
        text += f" It makes a little use of {counted(others, 'other')}."
    if shaky := [name for name in analysis.shortlist if name not in analysis.stable]:
        text += f" Other rows would often drop {labels.named(analysis, analysis.by_size(shaky), 4)}."
    return text


def forms(analysis: Analysis) -> str:
    """Name the largest of the terms that are not straight lines."""
    fit, parts = analysis.fit, []
    if fit.curves:
        parts.append(
            f"a curve for {labels.named(analysis, analysis.by_size(fit.curves), 3)}"
        )
    if fit.interactions:
        parts.append(counted(len(fit.interactions), "interaction"))
    return f"The model has {', and '.join(parts)}." if parts else ""


def boosting(
    analysis: Analysis, subject: str = "On the same folds, gradient boosting"
) -> str:
    """Say plainly whether the black box does better, and by how much."""
    found, measure = (
        analysis.boosting,
        "log loss" if analysis.data.yes else "squared error",
    )
    if found.lower > 0:
        return (
            f"{subject} does better, with {percent(found.lead)} less {measure} (90% "
            f"interval {percent(found.lower)} to {percent(found.upper)}). Use it if "
            "accuracy matters more than a model that can be read."
        )
    if found.lead <= -1:
        return f"{subject} does worse, with over twice the {measure}."
    if found.upper < 0:
        return f"{subject} does worse, with {percent(-found.lead)} more {measure}."
    if abs(found.lead) < 0.01:
        return f"{subject} does about as well."
    size = f"{abs(found.lead):.0%} {'less' if found.lead > 0 else 'more'}"
    return f"{subject} has {size} {measure}, which is no clear difference."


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
