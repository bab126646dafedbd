"""Say what preparing did, and how to undo it."""

from collections.abc import Hashable

from qmib.messages.advice import advise
from qmib.messages.phrases import listed
from qmib.workflow.preparing.detecting.units_and_periods import Dependence
from qmib.workflow.preparing.leakage import COPY
from qmib.workflow.preparing.roles import Roles
from qmib.workflow.preparing.screening import BLANKS, CONSTANT_HERE, SPARSE, VARIED

ASKED = "you asked"
# A column that is left out for any other reason has nothing to add.
COULD_MATTER = ASKED, COPY, SPARSE, BLANKS, VARIED, CONSTANT_HERE


def on_outcome(name: Hashable, yes: str | None) -> list[str]:
    note = (
        f"The outcome {name!r} has two values. The model predicts the probability that "
        f"it is {yes!r}."
    )
    return [] if yes is None else [note]


def on_dependence(found: Dependence, roles: Roles) -> list[str]:
    """Say what was treated as groups or as time, named or not."""
    notes, groups = [], found.groups
    if groups is not None and groups.name is None:
        notes.append(
            f"{groups.duplicated().sum():,} rows repeat another, so each set of repeats "
            "counts as one piece of evidence."
        )
    elif groups is not None and groups.name != roles.group:
        role = "is not a predictor" if found.is_label else "stays a candidate"
        notes.append(
            f"Rows that share {groups.name!r} are not independent, so they are treated "
            f"as {groups.nunique():,} groups, and it {role}. If that is wrong, use "
            f"{advise(as_is=[groups.name])}."
        )
    elif groups is not None and groups.duplicated().any():
        notes.append(f"The rows are grouped by {groups.name!r}.")
    if unnamed := [name for name in found.time if name not in roles.time]:
        notes.append(
            f"The rows are ordered in time by {listed(found.time)}, which is not a "
            f"predictor. If that is wrong, use {advise(as_is=unnamed)}."
        )
    elif found.time:
        notes.append(f"The rows are ordered in time by {listed(found.time)}.")
    return notes


def on_left_out(left_out: dict[Hashable, str]) -> list[str]:
    by_reason: dict[str, list[Hashable]] = {}
    for name, reason in left_out.items():
        by_reason.setdefault(reason, []).append(name)
    return [f"Left out as {why}: {listed(names)}." for why, names in by_reason.items()]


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
