"""Recognise each column: the outcome, a number, a category, a time or no predictor."""

import re
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from qmib.files.dates import DATE
from qmib.files.limits import MAX_PREDICTORS
from qmib.messages.errors import InputError
from qmib.workflow.preparing.dependence import find_dependence
from qmib.workflow.preparing.outcome import read_outcome, yes_or_no
from qmib.workflow.preparing.roles import Roles
from qmib.workflow.preparing.times import read_times
from qmib.workflow.preparing.values import (
    as_levels,
    check_cells,
    missing_codes,
    numbers_or_text,
    tidy_text,
)

ID_NAME = re.compile(
    r"(?i:(^|[\W_])id$|^id[\W_]|^(index|row|obs|unnamed: \d+)$)|[a-z](Id|ID)$"
)
ROW_NUMBERS = "row numbers or identifiers"
SPARSE = "text that most rows lack"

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
    missing_codes: dict[Hashable, list[float]]

    @property
    def required(self) -> Named:
        """The columns that cannot be left out to save a row."""
        roles = self.outcome, self.groups, self.times
        return {column.name: column for column in roles if column is not None}


def recognise(table: pd.DataFrame, roles: Roles, day_first: bool | None) -> Columns:
    """Give each column of ``table`` its role, or the reason why it has none."""
    roles.check(table)
    aside = {roles.group, roles.time, *roles.leave_out}
    read = {
        name: as_levels(cells) if name in roles.categories else numbers_or_text(cells)
        for name, cells in table.items()
        if name not in aside
    }
    if sum(column.dtype == float for column in read.values()) > MAX_PREDICTORS + 1:
        raise InputError(
            f"The table has more than {MAX_PREDICTORS:,} predictors, which is the "
            "limit. Keep only the columns you need."
        )
    check_cells(read, needed=[roles.outcome, *roles.wanted])
    codes = {}
    for name, column in read.items():
        if (
            column.dtype == float
            and name not in roles.as_is
            and (found := missing_codes(column))
        ):
            codes[name], read[name] = found, column.mask(column.isin(found))

    y, yes = read_outcome(table[roles.outcome], read.pop(roles.outcome))
    group, time = find_dependence(table, y, roles)
    groups = None if group is None else _groups(table[group])
    times = read_times(table, time, day_first) if time else None
    candidates = {name: read[name] for name in read if name not in (group, *time)}
    return Columns(
        y, yes, groups, times, time, *_screen(candidates, roles, groups), codes
    )


def _groups(column: pd.Series) -> pd.Series:
    return column if column.dtype.kind in "biufM" else tidy_text(column)


def _screen(
    candidates: Named, roles: Roles, groups: pd.Series | None
) -> tuple[Named, dict[Hashable, str]]:
    """Split columns into possible predictors and those left out, with the reason."""
    predictors: Named = {}
    left_out: dict[Hashable, str] = {}
    for name, column in candidates.items():
        if is_text := column.dtype != float:
            column = as_levels(column)
        reason = why_unusable(column)
        if reason in (ROW_NUMBERS, SPARSE) and name in (*roles.wanted, *roles.as_is):
            reason = None
        if name in roles.wanted:
            if reason:
                raise InputError(f"{name!r} cannot be in the model, as it is {reason}.")
        elif not reason and is_text and groups is not None and _renames(column, groups):
            reason = "another name for the groups"
        if reason:
            left_out[name] = reason
        else:
            two_sided = name == roles.effect_of and is_text
            predictors[name] = _two_sided(column) if two_sided else column
    return predictors, left_out


def _two_sided(column: pd.Series) -> pd.Series:
    """Order a category's two levels, so that its effect is that of the yes."""
    if (answers := yes_or_no(column)) is None:
        raise InputError(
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
    if filled.str.fullmatch(DATE.pattern).mean() > 0.5:
        return "dates (name one as time to keep the rows in order)"
    if distinct > len(filled) / 2:
        return "identifiers (text that differs in most rows)"
    return SPARSE if len(filled) < len(column) / 2 else None


def _counts_rows(column: pd.Series) -> bool:
    """Say whether numbers that never repeat merely label the rows."""
    if len(column) < 5 or (column % 1 != 0).any():
        return False
    name = str(column.name)
    # A ranking also runs from 1 to n, but it measures something.
    consecutive = np.ptp(column) == len(column) - 1 and "rank" not in name.lower()
    return bool(ID_NAME.search(name) or consecutive)
