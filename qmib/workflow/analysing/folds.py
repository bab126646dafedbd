"""Folds that hide a row's group and its future, dealt several times over."""

import numpy as np

from qmib.checks import Array
from qmib.messages.errors import InputError
from qmib.methods.folds import Folds, each_in_turn, with_both_classes
from qmib.workflow.analysing.sample import Sample

FOLDS = 10
PANEL_PARTS, PANEL_STRETCHES = 5, 3
MOST_CELLS = 2_000_000  # summed over the shuffles
FIRST_SHARE = 1 / 3  # of the rows: the earliest are only ever trained on


def most_shuffles(sample: Sample) -> int:
    """Small tables are most at the mercy of their folds, and the cheapest to redo."""
    return int(np.clip(MOST_CELLS // sample.X.size, 2, 24))


def shuffles(sample: Sample, unit: str, count: int, seed: int) -> list[Folds]:
    """Return ``count`` sets of folds. A series has only one: its order is fixed."""
    if unit == "periods":
        dealt = [_ahead(sample, [(np.arange(len(sample.y)),) * 2], FOLDS)]
    else:
        seeds = np.random.SeedSequence(seed).generate_state(count).tolist()
        if sample.periods is None or np.ptp(sample.periods) == 0:
            dealt = [_deal(sample, FOLDS, seed) for seed in seeds]
        else:
            parts = (_deal(sample, PANEL_PARTS, seed) for seed in seeds)
            dealt = [_ahead(sample, folds, PANEL_STRETCHES) for folds in parts]
    dealt = [[fold for fold in folds if _can_fit(sample, *fold)] for folds in dealt]
    if min(map(len, dealt)) < 2:
        raise InputError(
            "The outcome varies in too few rows for cross-validation: nearly every "
            "fold would be trained on a single value."
        )
    return dealt


def _deal(sample: Sample, count: int, seed: int) -> Folds:
    if sample.model == "logistic":
        return with_both_classes(sample.y, sample.blocks, count, seed)
    places = np.random.default_rng(seed).permutation(sample.blocks.max() + 1)
    return each_in_turn((places % count)[sample.blocks])


def _ahead(sample: Sample, parts: Folds, count: int) -> Folds:
    """Test each part in ``count`` stretches of time, training on earlier periods."""
    assert sample.periods is not None
    periods = sample.periods
    shares = np.linspace(FIRST_SHARE, 1, count, endpoint=False)
    second = np.unique(periods)[1]
    starts = np.unique(np.quantile(periods, shares, method="higher").clip(min=second))
    return [
        (
            train[periods[train] < start],
            test[(start <= periods[test]) & (periods[test] < end)],
        )
        for start, end in zip(starts, [*starts[1:], np.inf], strict=True)
        for train, test in parts
    ]


def _can_fit(sample: Sample, train: Array, test: Array) -> bool:
    return len(test) > 0 and len(train) > 2 and np.ptp(sample.y[train]) > 0
