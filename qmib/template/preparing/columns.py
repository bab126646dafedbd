"""Recognise each column: the outcome, a number, a category, a time or no predictor."""

import re
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from qmib.template.limits import MAX_PREDICTORS
from qmib.template.preparing.dependence import find_dependence
from qmib.template.preparing.outcome import read_outcome, yes_or_no
from qmib.template.preparing.roles import Roles
from qmib.template.preparing.times import ISO_DATE, OTHER_DATE, read_times
from qmib.template.preparing.values import as_levels, numbers_or_text, tidy_text

ID_NAME = re.compile(
    r"(?i:(^|[\W_])id$|^id[\W_]|^(index|row|obs|unnamed: \d+)$)|[a-z](Id|ID)$"
)
ROW_NUMBERS = "row numbers or identifiers"

Named = dict[Hashable, pd.Series]


@dataclass(frozen=True)
class Columns:
    """A table's columns by their role, as floats or text, with all their rows.

    ``yes`` is the value of a two-valued outcome that is coded 1.
    """

    outcome: pd.Series
    yes: str | None
    groups: pd.Series | None
    times: pd.Series | None
    time_columns: list[Hashable]
    predictors: Named
    left_out: dict[Hashable, str]

    @property
    def required(self) -> Named:
        """The columns that cannot be left out to save a row."""
        roles = self.outcome, self.groups, self.times
        return {column.name: column for column in roles if column is not None}


def recognise(table: pd.DataFrame, roles: Roles) -> Columns:
    """Give each column of ``table`` its role, or the reason why it has none."""
    roles.check(table)
    y, yes = read_outcome(table[roles.outcome], roles.outcome in roles.categories)
    exempt = [*roles.independent, *roles.wanted, *roles.categories]
    group, time = find_dependence(
        table, y, roles.group, roles.time, roles.leave_out, exempt
    )
    groups = None if group is None else _groups(table[group])
    times = read_times(table, time) if time else None
    taken = {roles.outcome, group, *time, *roles.leave_out}
    candidates = [name for name in table if name not in taken]
    return Columns(
        y, yes, groups, times, time, *_screen(table[candidates], roles, groups)
    )


def _groups(column: pd.Series) -> pd.Series:
    return column if column.dtype.kind in "biufM" else tidy_text(column)


def _screen(
    table: pd.DataFrame, roles: Roles, groups: pd.Series | None
) -> tuple[Named, dict[Hashable, str]]:
    """Split columns into possible predictors and those left out, with the reason."""
    predictors: Named = {}
    left_out: dict[Hashable, str] = {}
    numeric = 0
    for name, cells in table.items():
        column = cells if name in roles.categories else numbers_or_text(cells)
        if is_text := name in roles.categories or column.dtype != float:
            column = as_levels(column)
        reason = why_unusable(column)
        if name in roles.wanted:
            if reason and reason != ROW_NUMBERS:
                raise ValueError(f"{name!r} cannot be in the model, as it is {reason}.")
            reason = None
        elif not reason and is_text and groups is not None and _renames(column, groups):
            reason = "another name for the groups"
        if name == roles.effect_of and is_text:
            column = _two_sided(column)
        if reason:
            left_out[name] = reason
        else:
            predictors[name] = column
            numeric += not is_text
        if numeric > MAX_PREDICTORS:
            raise ValueError(
                f"The table has more than {MAX_PREDICTORS:,} predictors, which is the "
                "limit. Keep only the columns you need."
            )
    return predictors, left_out


def _two_sided(column: pd.Series) -> pd.Series:
    """Order a category's two levels, so that its effect is that of the yes."""
    if (answers := yes_or_no(column)) is None:
        raise ValueError(
            f"effect_of must be a number or have two values, but {column.name!r} has "
            f"{column.nunique()}. Make a yes/no column for the level that matters."
        )
    coded, yes = answers
    levels = {0: min(column[coded == 0].mode()), 1: yes}
    return coded.map(levels).astype(pd.CategoricalDtype(list(levels.values())))


def _renames(first: pd.Series, second: pd.Series) -> bool:
    """Say whether two columns sort the rows into the same categories."""
    both = first.notna() & second.notna()
    same = np.array_equal(first[both].factorize()[0], second[both].factorize()[0])
    return same and bool(both.any())


def why_unusable(column: pd.Series) -> str | None:
    """Say why a column of floats or text is no predictor, if it is none."""
    filled = column.dropna()
    distinct = filled.nunique()
    if distinct == 0:
        return "empty"
    if distinct == 1:
        if len(filled) < len(column):
            return "constant apart from blanks (if a blank means no, fill it in)"
        return "constant"
    if column.dtype == float:
        is_counter = distinct == len(filled) and _counts_rows(filled)
        return ROW_NUMBERS if is_counter else None
    if filled.str.fullmatch(f"{ISO_DATE}|{OTHER_DATE}").mean() > 0.5:
        return "dates (name one as time to keep the rows in order)"
    if distinct > len(filled) / 2:
        return "identifiers (text that differs in most rows)"
    return None


def _counts_rows(column: pd.Series) -> bool:
    """Say whether numbers that never repeat merely label the rows."""
    if len(column) < 5 or (column % 1 != 0).any():
        return False
    name = str(column.name)
    # A ranking also runs from 1 to n, but it measures something.
    consecutive = np.ptp(column) == len(column) - 1 and "rank" not in name.lower()
    return bool(ID_NAME.search(name) or consecutive)
