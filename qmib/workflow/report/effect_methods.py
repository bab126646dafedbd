"""A methods paragraph on the effect itself, and the works that it cites."""

from qmib.messages.phrases import counted
from qmib.methods.curves import Curve
from qmib.workflow.analysis import Analysis
from qmib.workflow.report import labels
from qmib.workflow.report.method_sentences import blocks, of_all

# Each entry starts with its first author and holds its year, as the text cites it.
REFERENCES = (
    "Belloni, A., Chernozhukov, V. and Hansen, C. (2014). Inference on treatment "
    "effects after selection among high-dimensional controls. Review of Economic "
    "Studies, 81(2), 608–650.",
    "Borusyak, K., Jaravel, X. and Spiess, J. (2024). Revisiting event-study designs: "
    "robust and efficient estimation. Review of Economic Studies, 91(6), 3253–3285.",
    "Carter, A. V., Schnepel, K. T. and Steigerwald, D. G. (2017). Asymptotic behavior "
    "of a t-test robust to cluster heterogeneity. Review of Economics and Statistics, "
    "99(4), 698–709.",
    "Cinelli, C. and Hazlett, C. (2020). Making sense of sensitivity: extending "
    "omitted variable bias. Journal of the Royal Statistical Society, Series B, "
    "82(1), 39–67.",
    "Gardner, J. (2022). Two-stage differences in differences. arXiv:2207.05943.",
    "Wüthrich, K. and Zhu, Y. (2023). Omitted variable bias of lasso-based inference "
    "methods: a finite sample analysis. Review of Economics and Statistics, 105(4), "
    "982–997.",
)


def paragraphs(analysis: Analysis) -> list[str]:
    return [
        " ".join(_design(analysis)),
        " ".join(_selection(analysis)),
        " ".join(_uncertainty(analysis)),
    ]


def references(text: str) -> list[str]:
    return [each for each in REFERENCES if each.split(",")[0] in text]


def _design(analysis: Analysis) -> list[str]:
    data, study = analysis.data, analysis.study
    of, outcome = labels.called(analysis, study.of), labels.outcome(analysis)
    if data.yes:
        outcome = f"the probability that {outcome} is {data.yes}"
    used, group = len(study.found.codes), labels.group(analysis)
    how = "imputation" if study.adoption else "least squares"
    lines = [
        f"We estimated the effect of {of} on {outcome} by {how}"
        f"{', in a linear probability model' * bool(data.yes)}, using "
        f"{of_all(analysis, used)}."
    ]
    if study.adoption:
        lines.append(
            f"As {of} changes once in a {group} and then stays, we fitted the "
            f"controls, and a fixed effect for each {group} and each period, to the "
            "rows before any change. The estimate is the mean gap between the later "
            "rows and what that fit predicts for them: the average effect on the "
            "treated (Borusyak et al., 2024; Gardner, 2022). We left out treated rows "
            f"whose {group} was never seen untreated, or whose period has fewer than "
            "two untreated ones, and rows in which the treatment had stopped."
        )
        if study.adoption.is_repeal:
            lines.append(
                f"Here the treatment is a fall in {of}, so the sign is reversed."
            )
    elif study.fixed_effects:
        each = f"each {group} and " * ("group" in study.fixed_effects)
        lines.append(f"The model has a fixed effect for {each}each period.")
    elif (start := analysis.history.time_terms.start) == "last":
        lines.append(
            "The outcome is non-stationary, so the model is of changes from one period "
            "to the next."
        )
    elif start == "average":
        lines.append(f"Each {group} is compared with its own earlier average.")
    if absorbed := [name for name in data.keep if name not in study.frame.terms]:
        lines.append(f"That already holds {labels.named(analysis, absorbed)} fixed.")
    if not study.adoption:
        lines.append(
            "If the effect differs between rows, this is a weighted average of it, "
            f"which counts most the rows in which the controls leave {of} most open."
        )
    if len(crossed := data.treatment.crossed) == 2:
        lines.append(
            f"The treated rows are one cell of {labels.named(analysis, crossed)}, so "
            "this is a difference in differences."
        )
    if powers := data.treatment.powers:
        lines.append(
            f"With {labels.named(analysis, powers)} the relation is a polynomial, and "
            "we report its slope averaged over the rows."
        )
    return lines


def _selection(analysis: Analysis) -> list[str]:
    study = analysis.study
    frame, found = study.frame, study.effect
    offered = [
        n for n in frame.candidates if n != study.of and not isinstance(n, Curve)
    ]
    lines = []
    if frame.unpenalised:
        lines.append(
            f"We always controlled for {labels.named(analysis, frame.unpenalised)}."
        )
    if not offered:
        return [*lines, "There were no other controls to choose from."]
    chosen = [name for name in found.controls if name in offered]
    lines.append(
        f"From {counted(len(offered), 'candidate')}, we chose controls by double "
        "selection (Belloni et al., 2014): one lasso for the outcome, and one for "
        f"{labels.called(analysis, study.of)}. Each number was also offered as a "
        "natural cubic spline. The penalty was set by formula, below the usual plug-in "
        "level, which misses weak confounders (Wüthrich and Zhu, 2023). The lassos "
        f"chose {labels.named(analysis, chosen, 40)}."
    )
    if found.curves:
        lines.append(
            "Those that entered as curves were "
            f"{labels.named(analysis, found.curves, 40)}."
        )
    return lines


def _uncertainty(analysis: Analysis) -> list[str]:
    study = analysis.study
    by_period = not study.adoption and (study.found.codes != study.frame.blocks).any()
    over = "periods" if by_period else blocks(analysis)
    units = "independent rows" if over == "rows" else "clusters"
    extra = ", and allows for one more yes than was seen" * bool(analysis.data.yes)
    return [
        f"The standard error is the larger of the jackknife's, over {over}, and the "
        f"classical one{extra}. The 95% interval uses a t distribution for "
        f"{study.found.effective_clusters:,.0f} effective {units} (Carter et al., "
        "2017). We measured the sensitivity to unmeasured confounding by partial R² "
        "(Cinelli and Hazlett, 2020)."
    ]
