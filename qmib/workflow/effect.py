"""The third question: how much does one variable matter? By double selection."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from qmib.inference.double_selection import Effect, double_selection
from qmib.messages.errors import InputError
from qmib.messages.phrases import counted
from qmib.methods.design import z_scores
from qmib.workflow.dependence.kinds.cross_section import CrossSection
from qmib.workflow.dependence.model_frame import ModelFrame, extreme_rows


def estimate_effect(structure: CrossSection) -> Effect:
    """If two extreme rows could decide it, the interval covers the rest's as well."""
    of, frame = structure.data.effect_of, structure.effect_frame
    if of not in frame.terms:
        raise structure.nothing_left(f"{of!r} does not vary")
    effect = _estimate(structure, frame)
    (column,) = frame.terms[of]
    extreme = extreme_rows(frame.X[column].to_numpy())
    if not extreme.any():
        return effect
    if frame.X[column][~extreme].nunique() == 1:
        raise InputError(
            f"{of!r} differs from its usual value in only "
            f"{counted(extreme.sum(), 'row')}, which is too few to show an effect."
        )
    rest = _estimate(structure, frame.take(~extreme))
    lower, upper = min(effect.lower, rest.lower), max(effect.upper, rest.upper)
    return replace(effect, lower=lower, upper=upper)


def _estimate(structure: CrossSection, frame: ModelFrame) -> Effect:
    of, X, terms = structure.data.effect_of, frame.ordered, dict(frame.terms)
    (column,) = terms.pop(of)
    keep = [name for name in frame.unpenalised if name in terms]
    effect = double_selection(
        X, frame.y, column, keep=keep, clusters=frame.blocks, terms=terms
    )
    chosen = X[[column, *frame.columns(effect.controls)]]
    row = structure.intervals(chosen, frame).iloc[0]
    controls = sorted(effect.controls, key=str)
    ends = {end: row[end] for end in ("se", "lower", "upper")}
    return replace(effect, of=of, controls=controls, **ends)


def pivotal_control(
    structure: CrossSection, effect: Effect
) -> tuple[Hashable, float] | None:
    """Return a control without which the sign is clearly reversed, and that effect."""
    frame = structure.effect_frame
    optional = [name for name in effect.controls if name not in frame.unpenalised]

    def without(name: Hashable) -> pd.DataFrame:
        others = [control for control in effect.controls if control != name]
        return frame.X[frame.columns([effect.of, *others])]

    def agreement(name: Hashable) -> float:
        Z = z_scores(without(name).to_numpy())[0]
        return float(np.linalg.lstsq(Z, frame.y)[0][0] * effect.estimate)

    if (name := min(optional, key=agreement, default=None)) is None:
        return None
    row = structure.intervals(without(name), frame).iloc[0]
    reversed_ = max(row["lower"] * effect.estimate, row["upper"] * effect.estimate) < 0
    return (name, row["estimate"]) if reversed_ else None
