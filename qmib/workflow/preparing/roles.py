"""The parts that the reader gave to columns, checked against the table."""

import difflib
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from qmib.checks import as_list
from qmib.messages.advice import advise
from qmib.messages.errors import InputError
from qmib.messages.phrases import listed

# Each of these may share a column with the roles listed beside it.
COMPATIBLE = {
    "leave_out": {"group", "time", "categories"},
    "categories": {"outcome", "group", "time", "keep", "effect_of"},
    "as_is": {
        "outcome",
        "group",
        "time",
        "leave_out",
        "categories",
        "keep",
        "effect_of",
    },
    "keep": {"effect_of"},
}


@dataclass(frozen=True)
class Roles:
    """The arguments of :func:`prepare` that name columns."""

    outcome: Hashable
    group: Hashable | None
    time: Hashable | None
    effect_of: Hashable | None
    leave_out: list[Hashable]
    categories: list[Hashable]
    keep: list[Hashable]
    as_is: list[Hashable]

    @property
    def wanted(self) -> list[Hashable]:
        """The predictors that must not be left out."""
        return [*([] if self.effect_of is None else [self.effect_of]), *self.keep]

    def check(self, table: pd.DataFrame) -> None:
        if not table.columns.is_unique:
            repeated = table.columns[table.columns.duplicated()][0]
            raise InputError(f"More than one column is named {repeated!r}. Rename one.")
        seen: dict[Hashable, list[str]] = {}
        unknown = []
        for role, value in vars(self).items():
            for name in [value] if role == "outcome" else as_list(value):
                if name not in table.columns:
                    hint = _hint(name, table.columns)
                    unknown.append(f"There is no column {name!r} for {role}. {hint}")
                for other in seen.setdefault(name, []):
                    _check_compatible(name, other, role)
                seen[name].append(role)
        if unknown:
            raise InputError("\n".join(unknown))


def one_name(role: str, value: Any) -> Hashable | None:
    """Accept a list of one name, which is a natural slip, in place of the name."""
    if len(names := as_list(value)) > 1:
        raise InputError(
            f"{role} must name one column, as in {advise(**{role: names[0]})}."
        )
    return names[0] if names else None


def _check_compatible(name: Hashable, first: str, second: str) -> None:
    if (
        first == second
        or first in COMPATIBLE.get(second, ())
        or second in COMPATIBLE.get(first, ())
    ):
        return
    place = "the outcome" if first == "outcome" else f"in {first}"
    raise InputError(f"{name!r} is {place}, so it cannot be in {second} too.")


def _hint(name: Hashable, columns: pd.Index) -> str:
    lowered, typed = (
        {str(column).lower(): column for column in columns},
        str(name).lower(),
    )
    if typed in ("none", ""):
        return "For no column, leave that setting out."
    parts = [part.strip() for part in typed.split(",")]
    if len(parts) > 1 and all(part in lowered for part in parts):
        return "Give each name separately."
    near = [column for column in lowered if column.startswith(typed)][:2]
    near += difflib.get_close_matches(typed, lowered, 1, cutoff=0.5)
    guesses = " or ".join(repr(lowered[n]) for n in dict.fromkeys(near))
    return f"Did you mean {guesses}?" if near else f"The columns are {listed(columns)}."
