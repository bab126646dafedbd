"""Rewrite each term as uncorrelated columns of variance 1, and back again.

The penalty then falls on a term's fitted values, whichever way it was coded. That is
why the reference level of a category cannot matter.
"""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from qmib.checks import Array
from qmib.methods.design import COLLINEAR, repeated_terms, z_scores
from qmib.methods.engine.terms import Terms

WELL_APART = 1e-4  # the least ratio of variances that still leaves twelve digits


def whiten(Z: Array) -> Array:
    """Return T such that the columns of ZT are uncorrelated, of variance 1, and few."""
    if not Z.size:
        return np.empty((Z.shape[1], 0))
    # The correlations are quicker, but lose digits if the columns are nearly collinear.
    variances, directions = np.linalg.eigh(Z.T @ Z / len(Z))
    if variances[0] > WELL_APART * variances[-1]:
        return directions / np.sqrt(variances)
    _, d, Vt = np.linalg.svd(np.linalg.qr(Z, mode="r"), full_matrices=False)
    real = d > COLLINEAR * d[0]
    return Vt[real].T * (np.sqrt(len(Z)) / d[real])


class Span(NamedTuple):
    """The combinations of a term's columns that the fitted rows held."""

    columns: Array
    centre: Array
    scale: Array
    directions: Array

    def familiar(self, values: Array) -> Array:
        """Give the term its average in rows where it is new, such as a new level."""
        z = (values[:, self.columns] - self.centre) / self.scale
        novelty = np.abs(z - z @ self.directions @ self.directions.T).max(axis=1)
        if not (new := novelty > 1e-4 * (1 + np.abs(z).max(axis=1))).any():
            return values
        values = values.copy()
        values[np.ix_(new, self.columns)] = self.centre
        return values


class Basis:
    """A table as the solver sees it.

    The rows of ``Q`` are a column of ones, then the kept columns, then the other terms.

    Attributes:
        terms, widths: The number of each penalised term, and of its rows in ``Q``.
        spans: One for each term that these rows do not fully determine.
        left_out: Constant columns, and those of repeated terms, with the reason.
    """

    def __init__(self, values: Array, terms: Terms, drop_repeats: bool) -> None:
        Z, self.centre, scale = z_scores(values)
        varies = scale > 0
        self.scale = np.where(varies, scale, 1)
        self.left_out: dict[Hashable, str] = {
            terms.columns[j]: "constant" for j in np.flatnonzero(~varies)
        }
        weight, counts = terms.weights[terms.of_column], np.bincount(terms.of_column)
        penalised = varies & (weight > 0) & (weight < np.inf)

        # Whitening all the kept columns together removes any collinearity among them.
        (kept,) = np.nonzero(varies & (weight == 0))
        blocks = [(kept, whiten(Z[:, kept]))]
        self.free = 1 + blocks[0][1].shape[1]
        self.spans: list[Span] = []
        wide = []
        for term in np.flatnonzero(counts > 1):
            (columns,) = np.nonzero(terms.of_column == term)
            T = whiten(Z[:, columns]) * varies[columns, None]
            if T.shape[1] < len(columns):
                where = columns, self.centre[columns], self.scale[columns]
                self.spans.append(Span(*where, T / np.linalg.norm(T, axis=0)))
            if penalised[columns].any():
                blocks.append((columns, T))
                wide.append(term)
        (self._alone,) = np.nonzero(penalised & (counts[terms.of_column] == 1))
        self._blocks, self._count = blocks, len(terms.names)

        self.terms = np.r_[np.array(wide, dtype=int), terms.of_column[self._alone]]
        self.widths = np.ones(len(self.terms), dtype=int)
        self.widths[: len(wide)] = [T.shape[1] for _, T in blocks[1:]]
        self.Q = np.empty((self.free + self.widths.sum(), len(Z)))
        self.Q[0] = 1
        start = len(self.Q) - len(self._alone)
        self.Q[1:start] = np.vstack([T.T @ Z[:, columns].T for columns, T in blocks])
        self.Q[start:] = Z.T if len(self._alone) == Z.shape[1] else Z[:, self._alone].T
        self._used = np.ones(len(self.Q), dtype=bool)
        if drop_repeats:
            self._drop_repeats(terms)

    def _drop_repeats(self, terms: Terms) -> None:
        """Of terms that fit alike, keep the lightest penalised, and then the first."""
        rank = np.lexsort([self.terms, terms.weights[self.terms]]).argsort()
        repeats = repeated_terms(self.Q[self.free :].T, self.widths, rank)
        for repeat, original in repeats.items():
            reason = f"duplicate of {terms.names[self.terms[original]]}"
            for j in np.flatnonzero(terms.of_column == self.terms[repeat]):
                self.left_out[terms.columns[j]] = reason
        if repeats:
            stays = ~np.isin(np.arange(len(rank)), list(repeats))
            self._used[self.free :] = stays.repeat(self.widths)
            self.Q = self.Q[self._used]
            self.terms, self.widths = self.terms[stays], self.widths[stays]

    def append(self, values: Array) -> None:
        """Add columns that are each a penalised term, numbered after all the others."""
        Z, centre, scale = z_scores(values)
        (new,) = scale.nonzero()
        self._alone = np.r_[self._alone, len(self.scale) + new]
        self.terms = np.r_[self.terms, self._count + new]
        self.widths = np.r_[self.widths, np.ones_like(new)]
        self._used = np.r_[self._used, np.ones(len(new), dtype=bool)]
        self.Q = np.vstack([self.Q, Z.T[new]])
        self.centre = np.r_[self.centre, centre]
        self.scale = np.r_[self.scale, np.where(scale > 0, scale, 1)]
        self._count += len(scale)

    def standardised(self, path: Array) -> Array:
        """Turn rows of the solver's coefficients into the table's, per s.d."""
        theta = np.zeros((len(path), len(self._used)))
        theta[:, self._used] = path
        beta, start = np.zeros((len(path), len(self.scale))), 1
        for columns, T in self._blocks:
            beta[:, columns] = theta[:, start : start + T.shape[1]] @ T.T
            start += T.shape[1]
        beta[:, self._alone] = theta[:, start:]
        return beta
