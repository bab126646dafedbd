"""Call each variable by its label, if the file gave it one."""

import re
from collections.abc import Hashable, Iterable

import numpy as np

from qmib.files.number_formats import CURRENCY
from qmib.messages.phrases import joined, number
from qmib.workflow.analysis import Analysis


def called(analysis: Analysis, name: Hashable, quoted: bool = True) -> str:
    """Name a column, or one of its levels or lags. In a sentence, a label is quoted."""
    labels = analysis.data.source.labels if analysis.data.source else {}
    column, *rest = re.split("([= ])", str(name), maxsplit=1)
    if (label := labels.get(column)) is None:
        return str(name)
    if list(labels.values()).count(label) > 1:
        label += f" ({column})"
    return (f"“{label}”" if quoted else label) + "".join(rest)


def named(analysis: Analysis, names: Iterable[Hashable], most: int = 12) -> str:
    """List variables in a sentence."""
    return joined((called(analysis, name) for name in names), most) or "none"


def plain(analysis: Analysis, names: Iterable[Hashable]) -> list[str]:
    """Name variables for a figure or a table."""
    return [called(analysis, name, quoted=False) for name in names]


def outcome(analysis: Analysis) -> str:
    return called(analysis, analysis.data.y.name)


def group(analysis: Analysis) -> str:
    name = getattr(analysis.data.groups, "name", None)
    return "set of repeated rows" if name is None else called(analysis, name)


def unit(analysis: Analysis) -> str:
    """Name the unit of a difference in the outcome, if it has one."""
    data = analysis.data
    own = data.units.get(data.y.name, "")
    return "percentage points" if data.yes or own == "%" else own


def scale(analysis: Analysis) -> int:
    return 100 if analysis.data.yes else 1


def amount(analysis: Analysis, value: float, in_full: bool = True) -> str:
    """Write a difference in the outcome, in its unit. A currency is never left off."""
    size, own = number(scale(analysis) * abs(value)), unit(analysis)
    sign = "−" * bool(value < 0)
    if len(own) == 1 and re.fullmatch(CURRENCY, own):
        return f"{sign}{own}{size}"
    return f"{sign}{size} {own * in_full}".rstrip()


def between(analysis: Analysis, lower: float, upper: float) -> str:
    return " to ".join(amount(analysis, end, in_full=False) for end in (lower, upper))


def arms(analysis: Analysis) -> list[str] | None:
    """Name the two values of the variable whose effect is wanted, the treated last."""
    data = analysis.data
    values = np.unique(analysis.study.values)
    own = [f"{value:.10g}" for value in values] if len(values) == 2 else None
    return data.levels.get(data.effect_of, own)


def arm_names(analysis: Analysis) -> list[str]:
    """Only a 1 says which arm is treated. Other values speak for themselves."""
    own = arms(analysis) or []
    return ["untreated", "treated"] if own == ["0", "1"] else own
