"""Rows that a join, or a second entry, has repeated. They stay together unasked."""

import pandas as pd

from qmib.workflow.preparing.design import rank_tests as tests
from qmib.workflow.preparing.design.units import MANY_UNITS

CERTAIN = 1e-6  # the level of the tests, since ties can also come about by chance
MOSTLY = 0.5  # of a variance: a joined column, though some outcomes tie by chance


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
