"""The effect of one variable, by double selection (Belloni et al., 2014)."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import stats

from qmib.checks import (
    Array,
    Column,
    Predictors,
    as_list,
    check_between,
    check_data,
    group_codes,
)
from qmib.inference.least_squares import least_squares
from qmib.messages.errors import InputError
from qmib.messages.phrases import counted, joined
from qmib.messages.printing import Result
from qmib.methods.design import COLLINEAR, z_scores
from qmib.methods.engine.basis import Basis, whiten
from qmib.methods.engine.losses import Squared
from qmib.methods.engine.penalty import Penalty
from qmib.methods.engine.solver import solve
from qmib.methods.engine.terms import Members, Terms

# These four are the defaults of R's hdm package, whose answers the tests compare with.
MARGIN = 1.1  # how far the plug-in λ stays above the largest score of pure noise
GAMMA = 0.1  # divided by log n, the chance that any noise variable enters
STARTING_COLUMNS = 5  # the first residuals come from this many, the most correlated
ROUNDS = 15  # of re-estimating the penalty loadings
NEGLIGIBLE = 1e-6  # a smaller standardised slope in an exact fit is rounding error


@dataclass(frozen=True, repr=False)
class Effect(Result):
    """The change in the outcome for one unit of a variable, with the controls fixed.

    Attributes:
        of: The variable's name.
        estimate: Its least-squares coefficient beside the controls.
        se: The jackknife's standard error, over rows or clusters.
        lower, upper: The ends of the interval.
        controls: The kept terms, and those that predict the outcome or the variable.
    """

    of: Hashable
    estimate: float
    se: float
    lower: float
    upper: float
    controls: list[Hashable]

    def _summary(self) -> tuple[str, pd.DataFrame | None]:
        headline = (
            "Double-selection estimate and confidence interval, with "
            f"{counted(len(self.controls), 'control')}."
        )
        if self.controls:
            headline += f" Controlled for: {joined(self.controls)}."
        row = [self.estimate, self.se, self.lower, self.upper]
        columns = ["estimate", "se", "lower", "upper"]
        return headline, pd.DataFrame([row], [self.of], columns)


def double_selection(
    X: Predictors,
    y: Column,
    of: Hashable,
    *,
    keep: Collection[Hashable] = (),
    clusters: Column | None = None,
    terms: Members | None = None,
    level: float = 0.95,
) -> Effect:
    """Estimate the effect of one column, allowing for those others that matter.

    One lasso chooses controls that predict ``y``, and another those that predict
    ``of``. Least squares then uses them all. Each λ is the plug-in one, just high
    enough to keep noise out, so nothing is random. The interval is honest if few
    controls matter. It is an interval for a cause only if every common cause is in X.

    Args:
        X: Numeric columns: the variable and its possible controls.
        y: The outcome. If it is 0 or 1, the effect is a difference in probability.
        of: The name of the variable.
        keep: Controls that must stay in.
        clusters: Each row's cluster, if rows depend on each other within them.
        terms: Controls that enter together, as in :func:`fit`.
        level: The coverage of the interval.

    Example:
        >>> X, y = qmib.diabetes()
        >>> qmib.double_selection(X, y, of="bmi")
        Double-selection estimate and confidence interval, with 5 controls. Controlled
        for: bp, s3, s4, s5 and s6.
             estimate      se  lower  upper
        bmi     5.974  0.7546  4.491  7.457
    """
    check_between("level", level, 0, 1)
    values, outcome, names = check_data(X, y)
    if of not in names:
        raise InputError(f"of must be the name of a column of X, not {of!r}.")
    codes, place = group_codes(X, clusters), names.index(of)
    layout = Terms.checked(names, terms, as_list(keep))
    own = layout.of_column[place]
    if (layout.of_column == own).sum() > 1:
        raise InputError(f"{of!r} is part of a term. Take it out of terms.")
    weights = np.where(np.arange(len(layout.names)) == own, np.inf, layout.weights)
    basis = Basis(values, replace(layout, weights=weights), drop_repeats=True)

    chosen = weights == 0
    for target in (outcome, values[:, place]):
        chosen[basis.terms[_plug_in_lasso(basis, target, codes)]] = True
    columns = [place, *np.flatnonzero(chosen[layout.of_column])]
    controls = [layout.names[g] for g in np.flatnonzero(chosen)]
    if len(outcome) < len(columns) + 3:
        raise InputError(
            f"{len(outcome)} rows are too few for {of!r} and {len(columns) - 1} "
            "columns of controls. Keep fewer."
        )
    fitted = least_squares(values[:, columns], outcome, level, codes).iloc[0]
    if np.isnan(fitted["estimate"]):
        Z = z_scores(values[:, columns])[0]
        slopes = np.linalg.lstsq(Z[:, 1:], Z[:, 0])[0]
        involved = np.compress(np.abs(slopes) > NEGLIGIBLE, columns[1:])
        culprits = [names[j] for j in involved]
        why = (
            f"{culprits} determine it exactly. Leave those out"
            if culprits
            else "it is constant"
        )
        raise InputError(f"The effect of {of!r} cannot be estimated: {why}.")
    if np.isnan(fitted["se"]):
        raise InputError(
            f"The effect of {of!r} has no standard error, because all that is known of "
            f"it comes from one {'row' if clusters is None else 'cluster'}."
        )
    return Effect(of, **fitted.drop("p_value").to_dict(), controls=controls)


def _plug_in_lasso(basis: Basis, target: Array, codes: Array) -> Array:
    """Mark the terms that predict ``target`` more strongly than any noise is likely to.

    The score of noise depends on the residuals, so the two are found in turn.
    """
    n, free, count = len(target), basis.Q[: basis.free], len(basis.terms)
    y = _residual(z_scores(target[:, None])[0][:, 0], free)
    chosen = np.zeros(count, dtype=bool)
    if not count or y.std() < COLLINEAR:
        return chosen
    y /= y.std()
    loss, widths = (
        Squared(basis.Q, y),
        np.r_[np.ones(len(free), dtype=int), basis.widths],
    )
    added = basis.Q[len(free) :] - basis.Q[len(free) :] @ free.T @ free / n
    # For one column this is the normal quantile at γ/2p, with γ = 0.1/log n.
    chance = GAMMA / np.log(max(codes.max() + 1, 3)) / count
    lam = MARGIN * np.sqrt(stats.chi2.isf(chance, basis.widths) / basis.widths / n)

    strongest = np.argsort(-np.abs(added @ y))[: min(STARTING_COLUMNS, n // 4)]
    residual = _residual(y, added[strongest])
    for turn in range(ROUNDS):
        scores = pd.DataFrame((added * residual).T).groupby(codes).sum().to_numpy()
        variance = np.add.reduceat(
            (scores**2).sum(axis=0), basis.widths.cumsum() - basis.widths
        )
        weights = lam * np.sqrt(variance / basis.widths / n).clip(min=COLLINEAR)
        penalty = Penalty(1, widths, np.r_[np.zeros(len(free)), weights])
        # The first residuals are too large, so the first penalty is halved.
        (theta,) = solve(loss, penalty, np.array([1.0 if turn else 0.5]))
        before, chosen = chosen, penalty.length(theta)[penalty.starts[len(free) :]] > 0
        residual = _residual(y, added[chosen.repeat(basis.widths)])
        if (turn and (chosen == before).all()) or residual.std() < COLLINEAR:
            break
    return chosen


def _residual(y: Array, rows: Array) -> Array:
    """Return what least squares on the columns held in ``rows`` leaves of ``y``."""
    Q = whiten(rows.T).T @ rows
    return y - Q @ y @ Q / len(y)
