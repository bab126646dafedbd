"""Least-squares intervals that allow for groups, and for shocks that periods leave."""

import numpy as np
import pandas as pd

from qmib.checks import Array
from qmib.inference.least_squares import least_squares
from qmib.workflow.analysing.structure import periods_matter


def intervals(
    X: pd.DataFrame, y: Array, blocks: Array, periods: Array | None
) -> pd.DataFrame:
    """Use the jackknife over blocks, or over periods where that is clearly wider."""
    table = least_squares(X, y, clusters=blocks)
    if periods is None or (count := len(np.unique(periods))) < 3:
        return table
    other = least_squares(X, y, clusters=periods)
    wider = periods_matter(
        table["se"].to_numpy() ** 2, other["se"].to_numpy() ** 2, count
    )
    table.loc[wider] = other.loc[wider]
    return table
