"""Clusters: rows that share a value, and are alike in more than it would explain."""

from collections.abc import Collection, Hashable

import numpy as np
import pandas as pd

from qmib.checks import Array
from qmib.files.cells import FEW_LEVELS
from qmib.workflow.preparing.detecting.evidence import LEVEL, clustering, curve, ranks
from qmib.workflow.preparing.values import Columns, fingerprint

MATERIAL = 0.1  # of a variance: any omitted curve can leave this much
WHOLLY = 0.9  # of a variance: a column that describes the cluster, and not the row
LEAST, MANY = 4, 8  # clusters: resampling needs four, and under eight are weak evidence
WITNESSES = 30  # columns are enough to see whether the others cluster too


def find_clusters(
    columns: Columns,
    numbers: pd.DataFrame,
    y: Array,
    left_out: Collection[Hashable],
    treatment: pd.Series | None,
) -> pd.Series | None:
    """Return the column by which the outcome and the other ``numbers`` cluster most."""
    names = sorted(numbers, key=lambda name: fingerprint(numbers[name]))[:WITNESSES]
    witnesses = {name: ranks(numbers[name]) for name in names}
    found = {}
    for name, column in columns.items():
        codes, is_text = column.factorize()[0], column.dtype != float
        sizes = np.bincount(codes + 1)[1:]
        sizes = sizes[sizes > 1]
        # A count of children has most of its rows on a few values, so few that count.
        count = round(sizes.sum() ** 2 / max(sizes @ sizes, 1))
        # The reader has no other use for a column that they left out.
        spare = name in left_out
        least = LEAST if spare else FEW_LEVELS if is_text else MANY
        if count < least or column.isna().mean() > MATERIAL:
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
        if is_assigned(treatment, column) or (
            outcome.share > MATERIAL and (spare or shared)
        ):
            found[name] = (
                round(outcome.share, 1),
                is_text,
                column.nunique(),
                fingerprint(column),
            )
    return columns[max(found, key=found.__getitem__)] if found else None


def is_assigned(treatment: pd.Series | None, groups: pd.Series) -> bool:
    """Say whether a treatment is given to whole groups."""
    return treatment is not None and treatment.groupby(groups).nunique().max() == 1


def repeated_rows(predictors: Columns, y: Array) -> pd.Series | None:
    """Label rows that repeat in every predictor, if their outcomes always agree too."""
    table = pd.DataFrame(predictors)
    codes = pd.util.hash_pandas_object(table, index=False).factorize()[0]
    if codes.max() < MANY or pd.Series(y).groupby(codes).nunique().max() > 1:
        return None
    # The chance that so many repeats would agree in their outcome by luck.
    agree = np.sum(pd.Series(y).value_counts(normalize=True) ** 2)
    luck = agree ** (len(y) - codes.max() - 1)
    return pd.Series(codes, table.index) if luck < LEVEL**3 else None
