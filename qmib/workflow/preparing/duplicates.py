"""Find the columns that repeat another, and the rows that were entered again."""

from collections.abc import Hashable
from itertools import combinations

import numpy as np
import pandas as pd

from qmib.checks import Array
from qmib.methods.design import imputed, z_scores
from qmib.workflow.preparing.column_readers import Columns
from qmib.workflow.preparing.design import rank_tests as tests
from qmib.workflow.preparing.design.units import MANY_UNITS
from qmib.workflow.preparing.screening import same_groups

SAME = 0.99999  # the least correlation of a duplicate, which allows for fine rounding
CERTAIN = 1e-6  # the level of the tests, since ties can also come about by chance
MOSTLY = 0.5  # of a variance: a joined column, though some outcomes tie by chance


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


def repeated_rows(X: pd.DataFrame, y: pd.Series) -> pd.Series | None:
    """Label each set of repeated rows, if there are any."""
    # After a join, the rows that share an outcome share its other columns too.
    if y[y.duplicated()].nunique() >= MANY_UNITS:
        codes, beyond = y.factorize()[0], tests.curve(tests.ranks(y))
        parents = [
            name
            for name, x in X.items()
            if x.nunique() > 2
            and tests.clustering(tests.ranks(x), codes, beyond, CERTAIN) > MOSTLY
        ]
        if len(parents) > 1:
            return _patterns(pd.concat([X[parents], y], axis=1))
    patterns = _patterns(X)
    if patterns.max() < MANY_UNITS or y.groupby(patterns).nunique().max() > 1:
        return None
    luck = tests.chance_of_agreeing(y, patterns.duplicated().sum())
    return patterns if luck < CERTAIN else None


def _patterns(table: pd.DataFrame) -> pd.Series:
    rows = pd.util.hash_pandas_object(table, index=False)
    return pd.Series(rows.factorize()[0], table.index)
