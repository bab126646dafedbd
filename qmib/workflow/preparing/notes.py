"""Say what preparing did, and how to undo it."""

from collections.abc import Hashable

from qmib.checks import Array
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


def on_dependence(found: Dependence, roles: Roles, rows: Array) -> list[str]:
    """Say what was treated as groups or as time, named or not."""
    groups, ways = None if found.groups is None else found.groups[rows], []
    unnamed = [name for name in found.time if name not in roles.time]
    if groups is not None and groups.name is None:
        ways.append(f"{groups.nunique():,} sets of identical rows")
    elif groups is not None and groups.dropna().duplicated().any():
        stays = "" if found.is_label else ", which stays a candidate"
        ways.append(f"{groups.nunique():,} groups (by {groups.name!r}{stays})")
        unnamed = [groups.name] * (groups.name != roles.group) + unnamed
    if found.time:
        ways.append(f"periods of time (by {listed(found.time)})")
    notes = [f"The rows are treated as {' and as '.join(ways)}."] if ways else []
    if unnamed:
        notes[0] += f" If that is wrong, use {advise(as_is=unnamed)}."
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
