"""Cluster a variance on the blocks, or on the periods if that is clearly larger."""

import numpy as np
from scipy import stats

from qmib.checks import Array
from qmib.workflow.dependence.model_frame import ModelFrame
from qmib.workflow.dependence.structure import Structure

LEAST_PERIODS = 3  # two give a variance with one degree of freedom, which says nothing
CLEARLY = 0.9  # the quantile that a variance over periods must pass, to be preferred


def clusterings(structure: Structure, frame: ModelFrame) -> list[tuple[Array, float]]:
    """Return each way to cluster, and what its variance is divided by to compare them.

    A period may hit large firms harder than small ones, and then its fixed effect does
    not remove all of it.
    """
    ways = [(frame.blocks, 1.0)]
    if structure.has_period_effects and frame.periods is not None:
        times, periods = np.unique(frame.periods, return_inverse=True)
        if (df := len(times) - 1) >= LEAST_PERIODS - 1:
            ways.append((periods, stats.chi2.ppf(CLEARLY, df) / df))
    return ways
