"""Find the columns that repeat another, perhaps in other units."""

from collections.abc import Hashable
from itertools import combinations

import numpy as np
import pandas as pd

from qmib.checks import Array
from qmib.methods.design import imputed, z_scores
from qmib.workflow.preparing.column_readers import Columns
from qmib.workflow.preparing.screening import same_groups

SAME = 0.99999  # the least correlation of a duplicate, which allows for fine rounding


def find_duplicates(
    columns: Columns, wanted: list[Hashable]
) -> dict[Hashable, Hashable]:
    """Map each to its twin. The wanted, fullest and most finely recorded one stays."""
    distinct = {name: column.nunique() for name, column in columns.items()}

    def claim(name: Hashable) -> tuple[bool, int, int, int, str]:
        """The name decides only between columns that hold the same values."""
        fullest, finest = -columns[name].count(), -distinct[name]
        contents = int(pd.util.hash_pandas_object(columns[name], index=False).sum())
        return name not in wanted, fullest, finest, contents, str(name)

    names = sorted(columns, key=claim)
    # A category with two levels is one column of 0 and 1. One with more stays whole.
    numbers = [n for n in names if columns[n].dtype == float or distinct[n] == 2]
    values = np.column_stack([as_floats(columns[n]) for n in numbers] or [np.zeros(1)])
    found: dict[Hashable, Hashable] = {}
    for j, k in np.argwhere(np.tril(np.abs(_correlations(values)) > SAME, -1)):
        pair = pd.DataFrame(values[:, [j, k]]).dropna()
        # Two columns that share an outlier, or only a few rows, are still two.
        is_full = 2 * len(pair) > columns[numbers[j]].count()
        if (
            is_full
            and numbers[k] not in found
            and abs(pair.corr("spearman")[0][1]) > 0.99
        ):
            found.setdefault(numbers[j], numbers[k])
    for twin, name in combinations([name for name in names if name not in numbers], 2):
        if distinct[twin] == distinct[name] and same_groups(
            columns[name], columns[twin]
        ):
            found.setdefault(name, twin)
    return found


def as_floats(column: pd.Series) -> Array:
    if column.dtype == float:
        return column.to_numpy()
    return np.where(column.isna(), np.nan, column.factorize(sort=True)[0])


def _correlations(values: Array) -> Array:
    """Correlate each pair of columns, in the rows that have both."""
    Z, present = z_scores(imputed(values))[0], 1.0 * np.isfinite(values)
    if present.all():
        return Z.T @ Z / len(Z)
    counts, sums = np.maximum(present.T @ present, 1), Z.T @ present
    squares = (Z * Z).T @ present - sums**2 / counts
    spreads = np.where(squares > 1e-9, squares, np.inf)
    return (Z.T @ Z - sums * sums.T / counts) / np.sqrt(spreads * spreads.T)
