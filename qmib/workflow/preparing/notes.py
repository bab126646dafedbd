"""Say what preparing did, and how to undo it."""

from collections.abc import Collection, Hashable

import pandas as pd

from qmib.messages.advice import advise
from qmib.messages.phrases import listed


def on_outcome(name: Hashable, yes: str | None) -> list[str]:
    note = (
        f"The outcome {name!r} has two values. The model predicts the probability that "
        f"it is {yes!r}."
    )
    return [] if yes is None else [note]


def on_design(
    groups: pd.Series | None, time: list[Hashable], is_named: bool
) -> list[str]:
    """Say what was treated as groups or as time."""
    ways = []
    if groups is not None and groups.name is None:
        ways.append(f"{groups.nunique():,} sets of repeated rows")
    elif groups is not None and not groups.is_unique:
        ways.append(f"{groups.nunique():,} groups (by {groups.name!r})")
    if time:
        ways.append(f"periods of time (by {listed(time)})")
    note = f"The rows are treated as {' and as '.join(ways)}."
    if time and not is_named:
        note += f" If that is no time, use {advise(as_is=time)}."
    return [note] if ways else []


def on_left_out(left_out: dict[Hashable, str], reasons: Collection[str]) -> list[str]:
    """Name the columns that were left out for each of these reasons."""
    by_reason: dict[str, list[Hashable]] = {reason: [] for reason in reasons}
    for name, reason in left_out.items():
        by_reason.get(reason, []).append(name)
    return [
        f"Left out as {why}: {listed(own)}." for why, own in by_reason.items() if own
    ]


def on_categories(categories: dict[Hashable, list[str]]) -> list[str]:
    notes = []
    for name, levels in categories.items():
        note = (
            f"{name!r} is a category, which enters or leaves whole. Its coefficients "
            f"compare {listed(levels[1:], 6)} with the reference level, {levels[0]!r}."
        )
        if len({level.lower() for level in levels}) < len(levels):
            note += " Some levels differ only in their capitals: check the spelling."
        if "NA" in levels:
            mend = advise(missing=[f"{name}=NA"])
            note += f" 'NA' counts as a level: if it means missing, use {mend}."
        notes.append(note)
    return notes
