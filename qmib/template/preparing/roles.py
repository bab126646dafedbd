"""The parts that the reader gave to columns, checked against the table."""

import difflib
from collections.abc import Hashable
from dataclasses import dataclass

import pandas as pd

from qmib.template.phrases import listed

# Each of these may share a column with the roles listed beside it.
COMPATIBLE = {
    "leave_out": {"group", "time", "categories"},
    "categories": {"outcome", "group", "time", "keep", "effect_of"},
    "independent": {"leave_out", "categories", "keep", "effect_of"},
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
    independent: list[Hashable]

    @property
    def wanted(self) -> list[Hashable]:
        """The predictors that must not be left out."""
        return [*([] if self.effect_of is None else [self.effect_of]), *self.keep]

    def check(self, table: pd.DataFrame) -> None:
        if not table.columns.is_unique:
            repeated = table.columns[table.columns.duplicated()][0]
            raise ValueError(f"More than one column is named {repeated!r}. Rename one.")
        seen: dict[Hashable, list[str]] = {}
        for role, value in vars(self).items():
            several = isinstance(value, list)
            for name in (
                value if several else [value] * (value is not None or role == "outcome")
            ):
                if name not in table.columns:
                    hint = _hint(name, table.columns, role, several)
                    raise ValueError(f"There is no column {name!r} for {role}. {hint}")
                for other in seen.setdefault(name, []):
                    _check_compatible(name, other, role)
                seen[name].append(role)


def _check_compatible(name: Hashable, first: str, second: str) -> None:
    if (
        first == second
        or first in COMPATIBLE.get(second, ())
        or second in COMPATIBLE.get(first, ())
    ):
        return
    place = "the outcome" if first == "outcome" else f"in {first}"
    raise ValueError(f"{name!r} is {place}, so it cannot be in {second} too.")


def _hint(name: Hashable, columns: pd.Index, role: str, several: bool) -> str:
    lowered, typed = (
        {str(column).lower(): column for column in columns},
        str(name).lower(),
    )
    near = [column for column in lowered if column.startswith(typed)][:2]
    near += difflib.get_close_matches(typed, lowered, 1, cutoff=0.5)
    guesses = " or ".join(repr(lowered[n]) for n in dict.fromkeys(near))
    hint = f"Did you mean {guesses}?" if near else f"The columns are {listed(columns)}."
    if several:
        return f"{hint} Give a list, such as ['a', 'b'], or [] for none."
    return (
        hint
        if role == "outcome"
        else f"{hint} For none, write None without quotation marks."
    )
