"""Add curves, steps and products to the controls, while a test calls for them.

A term biases an effect only if it goes with the variable and with the outcome, so one
test looks at what is left of both. A term that is chosen may itself be multiplied by a
control, which is how a ratio, or a product of three, is approached.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse, stats

from qmib.checks import Array
from qmib.methods.curves import Curve, Product
from qmib.methods.design import COLLINEAR, z_scores
from qmib.workflow.dependence.model_frame import ModelFrame
from qmib.workflow.effect.frame import EffectFrame

LEVEL = 0.1  # the chance that noise passes, among all the terms of one kind
STRICT_LEVEL, ROWS_PER_CONTROL = 0.005, 5  # with fewer rows, a needless term does harm
CUTS = 50  # a number's many steps are alike, and count as no more tests than this
TRIED = 8  # terms of each kind, the most promising, are tested in a round
ROUNDS = 6
MOST_COLUMNS = 100  # that are added, and no more than a quarter of the spare rows


@dataclass(frozen=True)
class Step:
    """The name of a dummy for a number's reaching the ``cut``."""

    of: Hashable
    cut: float


def with_further_terms(
    design: EffectFrame, controls: list[Hashable]
) -> tuple[ModelFrame, list[Hashable]]:
    """Return the frame with the chosen terms, and those terms. ``design.raw`` gains them."""
    frame, chosen = design.frame, []
    fit = _Fit(frame, frame.X[frame.columns(controls)], design)
    level = (
        LEVEL if len(frame.y) >= ROWS_PER_CONTROL * len(design.plain) else STRICT_LEVEL
    )
    least = max(fit.spare - MOST_COLUMNS, 3 * fit.spare / 4)
    for _ in range(ROUNDS):
        pool, before = {}, len(chosen)
        parents = [*design.plain, *frame.columns(chosen)]
        for term, raw, tests in _promising(design, parents, fit.residuals):
            pool[term] = (
                raw,
                design.transform(raw.to_numpy(), frame.rows),
                level / tests,
            )
        first = {term: fit.strength(*pool[term][1:]) for term in pool}
        for term in sorted(pool, key=lambda term: -first[term]):
            raw, values, chance = pool[term]
            if (
                first[term] > 1
                and fit.spare > least
                and fit.strength(values, chance) > 1
            ):
                fit.add(values)
                chosen.append(term)
                if not isinstance(term, Curve):
                    design.raw[term] = raw[term]
                    X = pd.concat([frame.X, pd.DataFrame({term: values[:, 0]})], axis=1)
                    frame = replace(frame, X=X, terms=frame.terms | {term: [term]})
        if len(chosen) == before:
            break
    return frame, chosen


def _promising(
    design: EffectFrame, parents: list[Hashable], residuals: Array
) -> Iterator[tuple[Hashable, pd.DataFrame, int]]:
    """Yield the likeliest terms, each with its columns and the number of its kind."""
    frame, raw, plain = design.frame, design.raw, design.plain
    curves = [term for term in frame.terms if isinstance(term, Curve)]
    pulls = ((residuals.T @ frame.X[frame.columns(curves)]) ** 2).sum()
    for term in sorted(curves, key=lambda term: -pulls[frame.terms[term]].sum())[
        :TRIED
    ]:
        yield term, raw[frame.terms[term]], len(curves)

    steps, tests = {}, 0
    for name in dict.fromkeys(column.of for column in frame.columns(curves)):
        values, places = np.unique(
            raw[name].to_numpy()[frame.rows], return_inverse=True
        )
        below = np.bincount(places).cumsum()[:-1]
        sums = np.array([np.bincount(places, e).cumsum()[:-1] for e in residuals.T])
        scores = (sums**2).sum(axis=0) / below / (len(places) - below)
        steps[Step(name, values[scores.argmax() + 1])] = scores.max()
        tests += min(len(scores), CUTS)
    for step in sorted(steps, key=lambda step: -steps[step])[:TRIED]:
        yield step, pd.DataFrame({step: 1.0 * (raw[step.of] >= step.cut)}), tests

    Z = z_scores(raw[parents].to_numpy())[0]
    A, B = Z[frame.rows], Z[frame.rows, : len(plain)]
    scores = sum(
        ((A.T * e) @ B) ** 2 / ((A.T * e) ** 2 @ B**2 + COLLINEAR) for e in residuals.T
    )
    pairs = np.argwhere(np.tri(len(parents), len(plain), -1))
    for j, k in pairs[np.argsort(-scores[*pairs.T], kind="stable")[:TRIED]]:
        term = Product(parents[j], parents[k])
        yield term, pd.DataFrame({term: Z[:, j] * Z[:, k]}), len(pairs)


class _Fit:
    """The variable and the outcome, less what the controls so far explain."""

    def __init__(
        self, frame: ModelFrame, controls: pd.DataFrame, design: EffectFrame
    ) -> None:
        n = len(frame.y)
        self.basis, self.spare = np.full((n, 1), n**-0.5), n - 2 - design.absorbed
        self.left = z_scores(np.c_[frame.X[design.column], frame.y])[0]
        self.by_cluster = sparse.csr_array((np.ones(n), (frame.blocks, np.arange(n))))
        self.add(z_scores(controls.to_numpy(float))[0])

    def add(self, columns: Array) -> None:
        new = self._new(columns)
        self.basis, self.spare = np.c_[self.basis, new], self.spare - new.shape[1]
        self.left = self.left - new @ (new.T @ self.left)
        # Two uncorrelated residuals, each of length 1. An exact fit leaves none to test.
        U, d, _ = np.linalg.svd(self.left, full_matrices=False)
        self.residuals = np.linalg.qr(self.left)[0] * (
            d[-1] > COLLINEAR * len(U) ** 0.5
        )

    def strength(self, columns: Array, chance: float) -> float:
        """Return a score test's F, over the value that noise passes by this chance."""
        new, count = self._new(columns), self.by_cluster.shape[0]
        if not new.size or self.spare < 2:
            return 0
        sums = np.hstack([self.by_cluster @ (new.T * e).T for e in self.residuals.T])
        variance = np.maximum(count * sums.var(axis=0, ddof=1), 1 / self.spare)
        critical = stats.f.isf(chance, sums.shape[1], min(count - 1, self.spare))
        return float(np.mean(sums.sum(axis=0) ** 2 / variance) / critical)

    def _new(self, columns: Array) -> Array:
        """Return orthonormal columns for whatever these add to the basis."""
        U, d, _ = np.linalg.svd(
            columns - self.basis @ (self.basis.T @ columns), full_matrices=False
        )
        return U[:, d > 10 * COLLINEAR * len(U) ** 0.5]
