"""The effect of a treatment that starts at different times, by imputation.

Least squares with fixed effects compares late starters with early ones, whose effect
may still be growing. Here only untreated rows are fitted, and each treated row is
compared with what that fit predicts for it (Borusyak et al., 2024; Gardner, 2022).
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from qmib.checks import Array
from qmib.inference.one_slope import WeightedSum
from qmib.methods.design import z_scores

DAMPING = 1e-9  # lets dummies that add up to each other be solved for
UNKNOWN = 1e-4  # a prediction that moves this much with the damping is undetermined


class Imputation:
    """Group effects, period effects and controls, fitted to the ``untreated`` rows.

    Attributes:
        gaps: Each row's outcome, less what it would have been untreated.
        known: Marks the rows for which that can be said, with a standard error.
    """

    def __init__(
        self, y: Array, controls: Array, groups: Array, periods: Array, untreated: Array
    ) -> None:
        self.groups, self.untreated = groups, untreated
        _, centre, scale = z_scores(controls[untreated])
        controls = (controls - centre)[:, scale > 0] / scale[scale > 0]
        self.design = sparse.hstack(
            [_dummies(groups), _dummies(periods), controls], "csr"
        )
        self.fitted = self.design[untreated]
        gram = self.fitted.T @ self.fitted
        damped = (gram + DAMPING * sparse.eye_array(gram.shape[0])).tocsc()
        self.solve = splu(damped, "NATURAL", diag_pivot_thresh=0).solve
        y = y - y[untreated].mean()
        self.gaps = y - self.design @ self.solve(y[untreated] @ self.fitted)

        # What the fitted rows leave free in any coefficients must not reach a row.
        free = np.sin(np.arange(1.0, gram.shape[0] + 1) ** 2)
        free -= self.solve(gram @ free)
        # One untreated group in a period cannot show how much such groups differ.
        cells = np.unique(np.c_[periods, groups][untreated], axis=0)
        beside = np.bincount(cells[:, 0], minlength=periods.max() + 1)[periods]
        self.known = (np.abs(self.design @ free) < UNKNOWN) & (beside > 1)
        effects = len(np.unique(cells[:, 0])) + len(np.unique(cells[:, 1])) - 1
        self.spare = max(int(untreated.sum()) - effects - controls.shape[1], 1)
        # About the share of a residual that is left, once its group has been fitted.
        self._left = (1 - 1 / beside.clip(min=2)) / (1 + controls.shape[1] / self.spare)

    def average(self, rows: Array) -> WeightedSum | None:
        """Return the mean gap in the marked rows, unless one group holds them all."""
        rows = rows & self.known
        if len(np.unique(self.groups[rows])) < 2:
            return None
        own, through_fit = rows / rows.sum(), np.zeros(len(rows))
        through_fit[self.untreated] = -self.fitted @ self.solve(own @ self.design)
        estimate = float(own @ self.gaps)
        # How far the estimate would move if each group were left out.
        others = 1 - np.bincount(self.groups, own)[self.groups]
        pull = (
            own * (self.gaps - estimate) / others + through_fit * self.gaps / self._left
        )
        moves, used = np.bincount(self.groups, pull), rows | self.untreated
        noise = np.sum(self.gaps[self.untreated] ** 2) / self.spare
        weights, variance = (own + through_fit)[used], float(moves @ moves)
        variance *= 1 - 1 / len(np.unique(self.groups[used]))
        return WeightedSum(
            estimate, weights, used, self.groups[used], variance, noise, self.spare
        )


def _dummies(codes: Array) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))
