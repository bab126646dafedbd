"""What a fit may add to its straight lines: curves, and a few interactions.

All of it is learned from the rows that are fitted, so each fold learns its own.
"""

from collections.abc import Hashable
from itertools import combinations

import numpy as np

from qmib.checks import Array
from qmib.methods.curves import Curve, Curves, Product
from qmib.methods.design import z_scores
from qmib.methods.engine.basis import Basis
from qmib.methods.engine.losses import Squared
from qmib.methods.engine.penalty import Penalty
from qmib.methods.engine.solver import solve
from qmib.methods.engine.terms import Terms

ROWS_PER_CURVE = 10  # with more numbers than that allows, the most promising get one
MOST_CURVES = 50  # which bounds the time
PARTNERS = 10  # the terms that matter most, whose pairs are offered as interactions
CLEAR = 1  # standard errors: a partner's part must be this large, or it may be noise
TAME = (
    2.5  # standard deviations: a partner is held within these, or a product runs away
)
PRODUCT_WEIGHT = 2  # of its penalty, as there are many pairs and few are real


class Bends:
    """Further columns for a table, and the terms that they make.

    An interaction is the product of two terms' parts in a first, additive fit. So it
    says that one variable's influence grows or fades with another's, and it costs one
    coefficient even if both are curves or categories.

    Attributes:
        basis: The table with those columns, as the solver sees it.
        terms: The table's own, then the curves, then the interactions.
        rests_on: For each added column, marks the table's columns that it needs.
        is_curve: Marks the added columns that belong to curves.
    """

    def __init__(
        self, values: Array, y: Array, terms: Terms, drop_repeats: bool
    ) -> None:
        n = len(y)
        self.low, self.high = values.min(axis=0), values.max(axis=0)
        self.curves = Curves(values)
        curves, owner = self.curves.fitted, terms.of_column[self.curves.of]
        # A curve is promising if it, or its line, goes with the outcome.
        y = z_scores(y[:, None])[0][:, 0]
        merit = np.bincount(owner, (y @ curves) ** 2, len(terms.names))
        if len(offered := np.unique(owner[terms.weights[owner] < np.inf])) > (
            room := min(n // ROWS_PER_CURVE, MOST_CURVES)
        ):
            merit += np.bincount(terms.of_column, (y @ z_scores(values)[0]) ** 2)
            offered = offered[np.argsort(-merit[offered], kind="stable")[:room]]
        self.offered = np.isin(owner, offered)
        owner = owner[self.offered]
        own_weights = np.where(terms.weights > 0, terms.weights, 1)
        names = [Curve(terms.names[g]) for g in owner]
        self.terms = terms.extended(names, own_weights[owner])
        additive = np.c_[values, curves[:, self.offered]]
        self.basis = Basis(additive, self.terms, drop_repeats)

        member = np.r_[terms.of_column, owner][:, None] == np.arange(len(terms.names))
        slopes = _first_fit(self.basis, self.terms, y) / self.basis.scale
        used = np.flatnonzero(np.bincount(np.r_[terms.of_column, owner], slopes != 0))
        loadings = slopes[:, None] * member[:, used]
        size = (additive @ loadings).std(axis=0)
        top = np.argsort(-size, kind="stable")[: min(PARTNERS, int(np.sqrt(n) / 2))]
        top = top[size[top] > CLEAR / np.sqrt(n)]
        self.loadings = loadings[:, top] / size[top]
        self.centre = self.basis.centre @ self.loadings
        self.pairs = np.array([*combinations(range(len(top)), 2)], int).reshape(-1, 2)
        pairs = used[top][self.pairs]
        products: list[Hashable] = [
            Product(terms.names[a], terms.names[b]) for a, b in pairs
        ]
        weights = PRODUCT_WEIGHT * own_weights[pairs].max(axis=1)
        self.terms = self.terms.extended(products, weights)
        self.basis.append(self._products(additive))

        parents = np.r_[np.c_[owner, owner], pairs]
        self.rests_on = (parents[..., None] == terms.of_column).any(axis=1)
        self.is_curve = np.arange(len(parents)) < len(owner)
        self.may_hold = terms.weights[terms.of_column] > 0

    def columns(self, values: Array) -> Array:
        """Return the added columns for any rows."""
        curves = self.curves.columns(values)[:, self.offered]
        return np.c_[curves, self._products(np.c_[values, curves])]

    def fitted(self, values: Array, slopes: Array) -> Array:
        """Return what is added to the lines' fitted values, for each row of slopes.

        Beyond the fitted range a curve stays level, and so does the line that it bends.
        """
        p = values.shape[1]
        added = slopes[:, p:]
        held = ((added != 0) * self.is_curve @ self.rests_on) & self.may_hold
        beyond = values - values.clip(self.low, self.high)
        columns = self.columns(values) - self.basis.centre[p:]
        return added @ columns.T - (slopes[:, :p] * held) @ beyond.T

    def _products(self, additive: Array) -> Array:
        parts = (additive @ self.loadings - self.centre).clip(-TAME, TAME)
        return parts[:, self.pairs[:, 0]] * parts[:, self.pairs[:, 1]]


def _first_fit(basis: Basis, terms: Terms, y: Array) -> Array:
    """Fit a lasso whose λ is one standard error, which keeps all that might matter."""
    free = np.ones(basis.free, dtype=int)
    penalty = Penalty(
        1, np.r_[free, basis.widths], np.r_[0 * free, terms.weights[basis.terms]]
    )
    path = solve(Squared(basis.Q, y), penalty, np.array([len(y) ** -0.5]))
    return basis.standardised(path)[0]
