"""The third question: how much does one variable matter? By double selection."""

from dataclasses import replace

from qmib.inference.double_selection import Effect, double_selection
from qmib.workflow.dependence.kinds.cross_section import CrossSection


def estimate_effect(structure: CrossSection) -> Effect:
    of, frame = structure.data.effect_of, structure.effect_frame()
    if of not in frame.terms:
        raise structure.nothing_left(repr(of))
    X, terms = frame.ordered, dict(frame.terms)
    (column,) = terms.pop(of)
    keep = [name for name in frame.unpenalised if name in terms]
    effect = double_selection(
        X, frame.y, column, keep=keep, clusters=frame.blocks, terms=terms
    )
    chosen = X[[column, *frame.columns(effect.controls)]]
    row = structure.intervals(chosen, frame).iloc[0]
    return replace(effect, of=of, se=row["se"], lower=row["lower"], upper=row["upper"])
