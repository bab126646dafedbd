"""Leave out the columns that cannot predict, and give the reason for each."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from qmib.files.date_formats import DATE
from qmib.messages.errors import InputError
from qmib.workflow.preparing.column_readers import Columns
from qmib.workflow.preparing.roles import Roles

COPY = "a copy of the outcome"
ASKED = "you asked"
NO_CONTROL = "not among the controls"
ROW_NUMBERS = "row numbers"
SPARSE = "text that most rows lack"
BLANKS = "constant apart from blanks (if a blank means no, fill it in)"
CONSTANT_HERE = "constant in the complete rows"
VARIED = "text that differs in most rows"
# A column that is left out for any other reason has nothing to add.
COULD_MATTER = ASKED, NO_CONTROL, COPY, SPARSE, BLANKS, VARIED, CONSTANT_HERE


def screen(
    columns: Columns, roles: Roles, labels: pd.Series | None
) -> dict[Hashable, str]:
    """Say why each column is left out, if it is. ``labels`` names the units."""
    left_out = {}
    for name, column in columns.items():
        why = ASKED if name in roles.leave_out else NO_CONTROL
        reason = why_unusable(column) if roles.offers(name) else why
        if reason in (SPARSE, ROW_NUMBERS) and name in roles.vouched:
            continue
        if reason and name in roles.wanted:
            raise InputError(f"{name!r} is {reason}. Take it out of keep or effect_of.")
        may_repeat = not reason and column.dtype != float and name not in roles.wanted
        if may_repeat and labels is not None and same_groups(column, labels):
            reason = "another name for the groups"
        if reason:
            left_out[name] = reason
    return left_out


def same_groups(first: pd.Series, second: pd.Series) -> bool:
    """Say whether two columns sort the rows into the same categories."""
    both = first.notna() & second.notna()
    same = np.array_equal(first[both].factorize()[0], second[both].factorize()[0])
    return same and bool(both.any())


def why_unusable(column: pd.Series) -> str | None:
    """Say why a column of floats or text is no predictor, if it is none."""
    present = column.dropna()
    distinct = present.nunique()
    if distinct == 0:
        return "empty"
    if distinct == 1:
        return BLANKS if len(present) < len(column) else "constant"
    if column.dtype == float:
        start = present.min()
        counts = distinct == len(present) and not (present % 1).any()
        from_one = start in (0, 1) and present.max() < start + len(column)
        return ROW_NUMBERS if counts and from_one else None
    if present.str.fullmatch(DATE.pattern).mean() > 0.5:
        return "dates (name one as time to keep the rows in order)"
    if distinct == len(present):
        return "identifiers (text that never repeats)"
    if distinct > len(present) / 2:
        return VARIED
    return SPARSE if len(present) < len(column) / 2 else None
