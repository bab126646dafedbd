"""The two lassos of double selection, and the terms that they are offered."""

from collections.abc import Callable, Collection, Hashable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse, stats

from qmib.checks import Array
from qmib.methods.curves import KNOTS, Curve, Curves
from qmib.methods.design import COLLINEAR, z_scores
from qmib.methods.engine.basis import Basis, whiten
from qmib.methods.engine.losses import Squared
from qmib.methods.engine.penalty import Penalty
from qmib.methods.engine.solver import solve
from qmib.methods.engine.terms import Members, Terms

RULES = "generous", "plug-in"
# These four are the defaults of R's hdm package, whose answers the tests compare with.
MARGIN = 1.1  # how far the plug-in λ stays above the largest score of pure noise
GAMMA = 0.1  # divided by log n, the chance that any noise variable enters
STARTING_COLUMNS = 5  # the first residuals come from this many, the most correlated
ROUNDS = 15  # of re-estimating the penalty loadings
CROWDED = 0.25  # of the rows: more columns leave residuals so small that noise enters
# A needless control costs one row, and a missed one costs the interval its coverage.
SPENT = 0.07  # of the clusters: what the variable's lasso may spend on noise
MOST_CHANCE = 0.3  # that a noise column enters, however many the rows
CURVES_CHANCE = 0.1  # of a line's, as a curve costs several rows
AMPLE = 10  # rows for each column: using them all then widens an interval by 5% at most
MOST_KNOTS, MOST_CELLS = 12, 30_000_000  # in a curve, and in all of them together
LEAST_CLUSTERS = 4  # in which a column must vary, to be given a curve
SETTLED = 0.02  # a smaller relative change in the residuals moves no penalty much


def curves_for(X: pd.DataFrame, codes: Array) -> pd.DataFrame:
    """Return the columns of each number's curve.

    More rows get more knots, so that the bias of a stiff curve falls with the noise.
    """
    # A curve in one firm's own trend would only stand in for that firm's rows.
    X = X.loc[:, (X.median() != X).groupby(codes).any().sum() >= LEAST_CLUSTERS]
    values, (n, p) = X.to_numpy(float), X.shape
    knots = min(n ** (1 / 3), n / (AMPLE * p + 1), MOST_CELLS / (n * p + 1), MOST_KNOTS)
    curves = Curves(values, max(KNOTS, round(knots)))
    names = [Curve(X.columns[j], part) for part, j in enumerate(curves.of)]
    return pd.DataFrame(curves.fitted, X.index, names)


def with_curves(terms: Members, columns: Collection[Hashable]) -> dict:
    """Add a term for the curves of each term, among these columns."""
    owner = {column: name for name, own in terms.items() for column in own}
    joined = {name: list(own) for name, own in terms.items()}
    for column in columns:
        if isinstance(column, Curve):
            name = Curve(owner.get(column.of, column.of))
            joined.setdefault(name, []).append(column)
    return joined


def choose_controls(
    values: Array, y: Array, place: int, terms: Terms, codes: Array, rule: str
) -> list[Hashable]:
    """Name the kept terms, and those that predict ``y`` or the column at ``place``."""
    own = np.arange(len(terms.names)) == terms.of_column[place]
    weights = np.where(own, np.inf, terms.weights)
    basis = Basis(values, replace(terms, weights=weights), drop_repeats=True)
    is_curve = np.array([isinstance(terms.names[g], Curve) for g in basis.terms], bool)
    d, chosen = values[:, place], weights == 0
    for_d = _lasso(basis, d, codes, is_curve, generous=rule == "generous")
    if rule == "generous":
        # Noise that was chosen for predicting d's own part in y would bias the effect.
        held = basis.Q[np.r_[np.ones(basis.free, bool), for_d.repeat(basis.widths)]]
        if (left := _residual(d - d.mean(), held)).std() > COLLINEAR * d.std():
            y = y - d * (left @ (y - y.mean())) / (left @ left)
    for_y = _lasso(basis, y, codes, is_curve, generous=False)
    chosen[basis.terms[for_d | for_y]] = True
    names = {terms.names[g] for g in np.flatnonzero(chosen)}
    names |= {name.of for name in names if isinstance(name, Curve)}
    return [name for name in terms.names if name in names]


def _lasso(
    basis: Basis, target: Array, codes: Array, is_curve: Array, generous: bool
) -> Array:
    """Mark the terms that predict ``target`` more strongly than noise is likely to.

    The score of noise depends on the residuals, so the two are found in turn.
    """
    n, free, count = len(target), basis.Q[: basis.free], len(basis.terms)
    y = _residual(z_scores(target[:, None])[0][:, 0], free)
    chosen = np.zeros(count, dtype=bool)
    if not count or y.std() < COLLINEAR:
        return chosen
    y /= y.std()
    loss = Squared(basis.Q, y)
    widths = np.r_[np.ones(len(free), dtype=int), basis.widths]
    added = basis.Q[len(free) :] - basis.Q[len(free) :] @ free.T @ free / n
    spread = _spread_of_scores(added, basis.widths, codes)

    def fit(lam: Array, residual: Array) -> tuple[Array, Array]:
        penalty = Penalty(1, widths, np.r_[np.zeros(len(free)), lam * spread(residual)])
        (theta,) = solve(loss, penalty, np.ones(1))
        return penalty.length(theta)[penalty.starts[len(free) :]] > 0, theta

    def quantile(chance: Array | float) -> Array:
        """For one column, this is the normal quantile at half the ``chance``."""
        return np.sqrt(stats.chi2.isf(chance, basis.widths) / basis.widths / n)

    if generous:
        lines = max(basis.widths[~is_curve].sum(), 1)
        chance = min(SPENT * (codes.max() + 1) / lines, MOST_CHANCE)
        lam, residual = quantile(chance * np.where(is_curve, CURVES_CHANCE, 1)), y
        for _ in range(ROUNDS):
            chosen, theta = fit(lam, residual)
            before, residual = residual.std(), y - theta @ basis.Q
            if not COLLINEAR < residual.std() < (1 - SETTLED) * before:
                break
        return chosen

    lam = MARGIN * quantile(GAMMA / np.log(max(codes.max() + 1, 3)) / count)
    strongest = np.argsort(-np.abs(added @ y))[: min(STARTING_COLUMNS, n // 4)]
    residual = _residual(y, added[strongest])
    for turn in range(ROUNDS):
        # The first residuals are too large, so the first penalty is halved.
        before, (chosen, _) = chosen, fit(lam if turn else lam / 2, residual)
        if basis.widths[chosen].sum() > CROWDED * n:
            return before if turn else fit(lam, residual)[0]
        residual = _residual(y, added[chosen.repeat(basis.widths)])
        if (turn and (chosen == before).all()) or residual.std() < COLLINEAR:
            break
    return chosen


def _spread_of_scores(
    columns: Array, widths: Array, codes: Array
) -> Callable[[Array], Array]:
    """Return each term's penalty loading, as a function of the residuals."""
    n, squares = len(codes), columns**2

    def spread(residual: Array) -> Array:
        sums = sparse.csr_array((residual, (codes, np.arange(n)))) @ columns.T
        # A column that lives in one cluster has a sum of 0 there, once it is fitted.
        each = np.maximum((sums**2).sum(axis=0), squares @ residual**2)
        variance = np.add.reduceat(each, widths.cumsum() - widths)
        return np.sqrt(variance / widths / n).clip(min=COLLINEAR)

    return spread


def _residual(y: Array, rows: Array) -> Array:
    """Return what least squares on the columns held in ``rows`` leaves of ``y``."""
    Q = whiten(rows.T).T @ rows
    return y - Q @ y @ Q / len(y)
