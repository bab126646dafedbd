"""Find the columns that repeat another, perhaps in other units and rounded."""

from collections.abc import Hashable
from functools import cache

import numpy as np
import pandas as pd

from qmib.checks import Array
from qmib.workflow.preparing.column_readers import Columns, fingerprint
from qmib.workflow.preparing.roles import Roles
from qmib.workflow.preparing.rounding import (
    CLOSE,
    SINGLE,
    correlations,
    on_one_line,
    rounding_error,
)
from qmib.workflow.preparing.screening import same_groups

SAME_UNIT = 0.05  # spreads this close are not told apart by any usual change of units


def find_duplicates(columns: Columns, roles: Roles) -> dict[Hashable, str]:
    """Give the reason for each. The wanted, fullest and most finely recorded stays."""
    distinct = {name: column.nunique() for name, column in columns.items()}

    def claim(name: Hashable) -> tuple[bool, int, int, int, str]:
        """The name decides only between columns that hold the same values."""
        fullest, finest = -columns[name].count(), -distinct[name]
        contents = fingerprint(columns[name])
        return name not in roles.wanted, fullest, finest, contents, str(name)

    names = sorted(columns, key=claim)
    # A category with two levels is one column of 0 and 1. One with more stays whole.
    numbers = [n for n in names if columns[n].dtype == float or distinct[n] == 2]
    values = np.column_stack([as_floats(columns[n]) for n in numbers] or [np.zeros(1)])

    @cache
    def error(j: int) -> Array:
        return rounding_error(values[:, j])

    found: dict[Hashable, str] = {}
    for j, k in np.argwhere(np.abs(np.tril(correlations(values, values), -1)) > CLOSE):
        name, twin, a, b = numbers[j], numbers[k], values[:, j], values[:, k]
        if name in found or twin in found or not _covers(b, a):
            continue
        # Two years' staff differ by one here and there, and that is not rounding.
        same_unit = abs(np.nanstd(a) / np.nanstd(b) - 1) < SAME_UNIT
        alike = same_unit and np.allclose(np.nanmax(error(j)), np.nanmax(error(k)))
        exact = alike or name in roles.vouched
        errors = (SINGLE * abs(a), SINGLE * abs(b)) if exact else (error(j), error(k))
        if on_one_line(a, errors[0], b, errors[1]):
            found[name] = f"a duplicate of {twin!r}, perhaps in other units"

    categories = [name for name in names if name not in set(numbers)]
    for place, name in enumerate(categories):
        for twin in categories[:place]:
            if distinct[twin] == distinct[name] and same_groups(
                columns[name], columns[twin]
            ):
                found.setdefault(name, f"a duplicate of {twin!r}")
    return found


def as_floats(column: pd.Series) -> Array:
    if column.dtype == float:
        return column.to_numpy()
    return np.where(column.isna(), np.nan, column.factorize(sort=True)[0])


def _covers(twin: Array, column: Array) -> bool:
    """Two columns that agree on a few rows, and are recorded on others, are two."""
    return 2 * np.isnan(twin[~np.isnan(column)]).mean() < 1
