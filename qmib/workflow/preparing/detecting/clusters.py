"""Clusters: rows that share a value, and are alike in more than it would explain."""

from collections.abc import Collection, Hashable

import numpy as np
import pandas as pd

from qmib.checks import Array
from qmib.files.column_types import FEW_LEVELS
from qmib.workflow.preparing.column_readers import Columns, fingerprint
from qmib.workflow.preparing.detecting.axes import is_serial
from qmib.workflow.preparing.detecting.rank_tests import (
    CERTAIN,
    LEAST_UNITS,
    LEVEL,
    clustering,
    curve,
    ranks,
)

MATERIAL = 0.1  # of a variance: any omitted curve can leave this much
STRONG = 0.25  # of it: what ties in a measurement need, to stand in for a code
MOSTLY = 0.5  # of a variance: a joined column, though some outcomes tie by chance
WHOLLY = 0.9  # of a variance: a column that describes the cluster, and not the row
MANY = 8  # clusters: fewer are weak evidence
EQUAL = 0.25  # sizes within this share of each other show a design, even among so few
WITNESSES = 30  # columns are enough to see whether the others cluster too


def find_clusters(
    columns: Columns,
    numbers: pd.DataFrame,
    y: Array,
    left_out: Collection[Hashable],
    treatment: pd.Series | None,
) -> pd.Series | None:
    """Return the column by which the outcome and the other ``numbers`` cluster most."""
    witnesses = _witnesses(numbers)
    found = {}
    for name, column in columns.items():
        codes, is_text = column.factorize()[0], column.dtype != float
        sizes, count = _sizes(codes)
        spare = name in left_out  # so nothing is lost by taking it for units
        least = FEW_LEVELS if is_text else MANY
        if spare or (not is_text and count and np.ptp(sizes) < EQUAL * sizes.mean()):
            least = LEAST_UNITS
        if count < least or column.isna().mean() > MATERIAL:
            continue
        if clustering(y, codes).p_value > LEVEL:  # which is quicker, and rules out most
            continue
        beyond = None if is_text else curve(ranks(column))
        outcome = clustering(y, codes, beyond)
        if outcome.p_value > LEVEL / (1 if spare else len(columns)):
            continue
        tests = {
            n: clustering(x, codes, beyond) for n, x in witnesses.items() if n != name
        }
        shares = {n: test.share for n, test in tests.items() if test.p_value < LEVEL}
        most = 2 * sum(share > MATERIAL for share in shares.values()) > len(tests)
        # A dummy can be constant within the values of almost anything.
        shared = most or any(
            shares[n] > WHOLLY and numbers[n].nunique() > 2 for n in shares
        )
        # What the clusters add to the variance of a mean, as a share of it.
        inflation = outcome.share * float(sizes @ (sizes - 1)) / len(y)
        is_code = spare or is_text or is_serial(column)
        alike = outcome.share > (MATERIAL if is_code else STRONG) and (spare or shared)
        if inflation > MATERIAL and (alike or is_assigned(treatment, column)):
            found[name] = round(inflation, 6), is_text, fingerprint(column)
    return columns[max(found, key=found.__getitem__)] if found else None


def is_assigned(treatment: pd.Series | None, groups: pd.Series) -> bool:
    """Say whether a treatment is given to whole groups."""
    return treatment is not None and treatment.groupby(groups).nunique().max() == 1


def repeated_rows(
    predictors: Columns, numbers: pd.DataFrame, y: Array
) -> pd.Series | None:
    """Label the rows that a join, or a second entry, has repeated."""
    table, codes = pd.DataFrame(predictors), pd.factorize(y)[0]
    # After a join, the rows that share an outcome share its other columns too.
    if _sizes(codes)[1] >= MANY:
        witnesses = _witnesses(numbers)
        tests = {n: clustering(x, codes, curve(y)) for n, x in witnesses.items()}
        parents = [
            n for n, t in tests.items() if t.share > MOSTLY and t.p_value < CERTAIN
        ]
        if len(parents) > 1:
            return _patterns(
                pd.concat([table[parents], pd.Series(y, table.index)], axis=1)
            )
    patterns = _patterns(table)
    if (
        patterns.max() < MANY
        or pd.Series(y, table.index).groupby(patterns).nunique().max() > 1
    ):
        return None
    # The chance that so many identical rows would agree in their outcome by luck.
    agree = np.sum((np.bincount(codes) / len(y)) ** 2)
    return patterns if agree ** patterns.duplicated().sum() < CERTAIN else None


def _patterns(table: pd.DataFrame) -> pd.Series:
    rows = pd.util.hash_pandas_object(table, index=False)
    return pd.Series(rows.factorize()[0], table.index)


def _witnesses(numbers: pd.DataFrame) -> dict[Hashable, Array]:
    names = sorted(numbers, key=lambda name: fingerprint(numbers[name]))[:WITNESSES]
    return {name: ranks(numbers[name]) for name in names}


def _sizes(codes: Array) -> tuple[Array, int]:
    """Return the sizes of the clusters, and how many equal ones they are worth.

    A count of children has most of its rows on a few values, and is worth few.
    """
    sizes = np.bincount(codes + 1)[1:]
    sizes = sizes[sizes > 1]
    return sizes, round(sizes.sum() ** 2 / max(sizes @ sizes, 1))
