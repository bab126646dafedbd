"""Helpers for testing intervals by how often they cover."""

import pandas as pd

import qmib


def standard_errors_above_nominal(trial, level):
    covered = qmib.replicate(trial, 500, seed=0, n_jobs=1)
    share, error = qmib.pooled_share(
        pd.Series(map(sum, covered)), pd.Series(map(len, covered))
    )
    return (share - level) / error


def covers(intervals, target):
    return (intervals["lower"] <= target) & (target <= intervals["upper"])
