"""Call each variable by its label, if the file gave it one."""

import re
from collections.abc import Hashable, Iterable

from qmib.messages.phrases import joined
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
