"""What every table with periods shares: folds that hide the future."""

from functools import cached_property

import numpy as np

from qmib.checks import Array
from qmib.methods.folds import Folds
from qmib.workflow.dependence.kinds.cross_section import CrossSection, random_folds
from qmib.workflow.dependence.model_frame import ModelFrame

FIRST_SHARE = 1 / 3  # of the rows: the earliest are only ever trained on
PARTS, STRETCHES = 5, 3  # 15 folds, each with a fifth of the units in one stretch


class OverTime(CrossSection):
    """Each fold is trained on other units in earlier periods."""

    @cached_property
    def unit(self) -> str:
        return "rows" if self.groups is None else "groups"

    def folds(self, frame: ModelFrame, seed: int) -> Folds:
        if frame.periods is None or np.ptp(frame.periods) == 0:
            return super().folds(frame, seed)
        return forward_folds(frame.periods, random_folds(frame, PARTS, seed), STRETCHES)

    def folds_in_words(self, group: str) -> str:
        folds, link = "random folds", "that"
        if self.groups is not None:
            folds, link = f"folds that kept each {group} whole", "and"
        ahead = np.ptp(self.times[self.frame.rows]) > 0
        return f"{folds} {link} predicted later periods" if ahead else folds


def forward_folds(periods: Array, parts: Folds, stretches: int) -> Folds:
    """Test each part in several stretches of time, training on earlier periods."""
    shares = np.linspace(FIRST_SHARE, 1, stretches, endpoint=False)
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
