"""See how the other columns stand to ``effect_of``, and ask about any that follow it.

Arithmetic cannot say what came after the treatment, but it can see when to ask.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from qmib.checks import Array
from qmib.messages.errors import InputError, Question
from qmib.messages.phrases import listed
from qmib.methods.design import imputed, z_scores
from qmib.workflow.preparing.column_readers import Columns, as_levels
from qmib.workflow.preparing.duplicates import as_floats
from qmib.workflow.preparing.outcome import NO, YES, yes_or_no
from qmib.workflow.preparing.outcome_formulas import BEYOND_CHANCE, NEARLY, in_order
from qmib.workflow.preparing.roles import Roles
from qmib.workflow.preparing.rounding import (
    CLOSE,
    EXACT,
    LEAST_VALUES,
    LOOSE,
    correlations,
)
from qmib.workflow.preparing.timing import (
    explained,
    follows_the_start,
    second_measures,
    shifted,
)

DEGREES = 2, 3, 4  # of the polynomials that people type
LUCK = 1e-4  # the chance, over all the columns, of a needless question
STRAYS = 0.06  # of the rows that have a thing may be untreated, as a few find a way
UNLIKE = 0.75  # a lower correlation is no copy
JUMP = 0.1  # of a control's variation: a change in who was sampled explains less


@dataclass(frozen=True)
class Treatment:
    """What the table shows about the variable whose effect is wanted.

    Attributes:
        powers: Each column that is a polynomial in it, with its average slope.
        crossed: Two yes/no columns whose product it is, as in a difference in
            differences.
    """

    powers: dict[Hashable, float] = field(default_factory=dict)
    crossed: list[Hashable] = field(default_factory=list)


def check_controls(
    columns: Columns,
    y: pd.Series,
    roles: Roles,
    groups: pd.Series | None,
    times: pd.Series | None,
) -> Treatment:
    if (of := roles.effect_of) is None or (
        columns[of].dtype != float and columns[of].nunique() > 2
    ):
        return Treatment()
    d, codings = columns[of].dropna(), []
    if (answers := yes_or_no(d)) is not None:
        d, yes = answers
        # Of 1 and 2, or of drug and placebo, either may be the treatment.
        if not (
            YES.fullmatch(yes.casefold())
            and NO.fullmatch(min(as_levels(columns[of][d.index][d == 0])).casefold())
        ):
            codings.append(1 - d)
    codings.insert(0, d)
    controls = {name: c[d.index] for name, c in columns.items() if name != of}
    numbers = {
        n: c for n, c in controls.items() if c.dtype == float or c.nunique() == 2
    }
    X = pd.DataFrame({n: as_floats(c) for n, c in numbers.items()}, d.index)
    powers = {n: s for n, x in X.items() if (s := _average_slope(x, d)) is not None}
    marks = X if times is None else X.assign(**{"": times})
    crossed = max(
        (_crossed(marks, each) for each in codings), key=lambda pair: pair.size
    )
    only = [n for each in codings for n in _only_if_treated(controls, each, groups)]
    copies = [n for each in codings for n in _copies_if_treated(X, each, crossed)]
    doubts = {
        f"Only rows with {of!r} can have": only,
        f"A product with {of!r} gives": _products(X, d) + copies,
        f"Recoding {of!r} gives": _recoded(X, d, times),
        f"As {of!r} begins, there is a jump in": _jumps(X, d, crossed),
    }
    if times is not None:
        group = d * 0 if groups is None else groups[d.index]
        period = times[d.index].rank(method="dense")
        # Fixed effects stand in for whatever is fixed in a group or in a period.
        fixed = [
            n
            for n, x in X.items()
            if groups is not None
            and max(explained(x, group), explained(x, period)) > 1 - EXACT
        ]
        X = X.drop(columns=fixed)
        timing = shifted(X, d, group, period) + follows_the_start(X, d, group, period)
        doubts[f"A lead, a lag or the start of {of!r} gives"] = timing
        if groups is not None:
            own = shifted(X, y[d.index], group, period) + list(second_measures(X, y))
            doubts["The outcome, in another period or from another source, is in"] = own
    settled, questions = [*roles.vouched, *powers, *crossed.columns], []
    for seen, found in doubts.items():
        if names := [name for name in dict.fromkeys(found) if name not in settled]:
            settled += names
            remedies = {
                f"If that comes with or after {of!r}": {"leave_out": names},
                "If it must be held fixed": {"as_is": names},
            }
            why = "Holding fixed what the treatment changes hides part of its effect."
            questions.append(Question(f"{seen} {listed(names)}. {why}", remedies))
    if questions:
        raise InputError(*questions)
    return Treatment(powers, [name for name in crossed if name in columns])


def _average_slope(x: pd.Series, d: pd.Series) -> float | None:
    """Return the mean derivative of ``x``, if it is a polynomial in ``d``."""
    x, d = x.dropna().to_numpy(), d[x.notna()].to_numpy()
    for degree in (k for k in DEGREES if 2 * k <= len(np.unique(d))):
        line, curve = (
            np.polynomial.Polynomial.fit(d, x, k, full=True)[0] for k in (1, degree)
        )
        if np.std(x - curve(d)) < EXACT * np.std(x - line(d)):
            return float(curve.deriv()(d).mean())
    return None


def _only_if_treated(
    controls: Columns, d: pd.Series, groups: pd.Series | None
) -> Iterator[Hashable]:
    """Yield the columns that have one value wherever the treatment is 0."""
    if not (untreated := (d == 0).to_numpy()).any():
        return
    units = np.arange(len(d)) if groups is None else groups[d.index].factorize()[0]
    for name, column in controls.items():
        codes = column.factorize(use_na_sentinel=False)[0]
        has = codes != np.bincount(codes[untreated]).argmax()
        if np.sum(has & untreated) > STRAYS * min(has.sum(), untreated.sum()):
            continue
        # Rows of one group that say the same thing are one piece of evidence.
        _, off, on = np.unique(np.c_[units, untreated, has], axis=0).T
        chance = stats.hypergeom.cdf(off @ on, len(off), off.sum(), on.sum())
        # A column that is the same in all treated rows only says who is treated.
        if chance < LUCK / len(controls) and np.ptp(codes[~untreated]):
            yield name


def _products(X: pd.DataFrame, d: pd.Series) -> list[Hashable]:
    """Name the columns that the treatment times another gives, centred or not."""
    t, Z = z_scores(d.to_numpy()[:, None])[0], z_scores(imputed(X.to_numpy()))[0]
    complete = X.notna().all(axis=1).to_numpy()
    if X.empty or complete.sum() < 2 * LEAST_VALUES:
        return []
    t, Z = t[complete], Z[complete]
    plain = np.c_[np.ones(len(t)), t]
    Z, P = (z_scores(M - plain @ np.linalg.lstsq(plain, M)[0])[0] for M in (Z, t * Z))
    P -= Z * (P * Z).mean(axis=0)
    # In a few rows, or with nothing new in the product, anything would match.
    common = np.array([x.count() - x.value_counts().max() for _, x in X.items()])
    P *= (P.std(axis=0) > EXACT) & (common >= LEAST_VALUES)
    left = 1 - (Z.T @ Z / len(Z)) ** 2
    explained = (Z.T @ z_scores(P)[0] / len(Z)) ** 2
    exact = (explained > (1 - LOOSE**2) * left) & (left > EXACT**2)
    return list(X.columns[exact.any(axis=1)])


def _copies_if_treated(
    X: pd.DataFrame, d: pd.Series, crossed: pd.DataFrame
) -> list[Hashable]:
    """Name the columns that repeat another in treated rows, and only there.

    Of each such pair, the one that differs more between the arms is the product.
    """
    X = X.loc[:, X[d == 1].nunique() >= LEAST_VALUES]
    if d.nunique() != 2 or X.empty or not crossed.empty or d.sum() < BEYOND_CHANCE:
        return []
    on, off = (np.abs(correlations(*[X[d == k].to_numpy()] * 2)) for k in (1, 0))
    with_d = np.abs(correlations(X.to_numpy(), d.to_numpy()[:, None]))
    return list(
        X.columns[((on > CLOSE) & (off < UNLIKE) & (with_d > with_d.T)).any(axis=1)]
    )


def _recoded(X: pd.DataFrame, d: pd.Series, times: pd.Series | None) -> list[Hashable]:
    """Name the treatment's logarithm, its bands, and whatever else it sorts."""
    # Whatever only rises with time is in order with whatever else does.
    if times is not None and abs(times.rank().corr(d.rank())) >= NEARLY:
        return []
    coarser = X.loc[:, X.nunique() <= d.nunique()] if d.nunique() > 2 else X[[]]
    return [name for name, x in coarser.items() if in_order(x.to_numpy(), d.to_numpy())]


def _crossed(X: pd.DataFrame, d: pd.Series) -> pd.DataFrame:
    """Return two yes/no columns, if the treated are one of their four cells."""
    if d.nunique() == 2:
        two = X.loc[:, (X.nunique() == 2) & (X[d == 1].nunique() == 1)]
        marks = two == two[d == 1].max()
        for a, b in combinations(marks, 2):
            pair = marks[[a, b]]
            if pair.all(axis=1).equals(d == 1) and len(pair.drop_duplicates()) == 4:
                return pair
    return X[[]]


def _jumps(X: pd.DataFrame, d: pd.Series, crossed: pd.DataFrame) -> list[Hashable]:
    """Name the controls that have a large difference in differences themselves."""
    if crossed.empty:
        return []
    plain: Array = np.c_[np.ones(len(d)), crossed.to_numpy(float)]
    values = np.c_[d, imputed(X.to_numpy())]
    left = values - plain @ np.linalg.lstsq(plain, values)[0]
    left *= left.std(axis=0) > EXACT * values.std(axis=0)
    shares = correlations(left[:, 1:], left[:, :1])[:, 0] ** 2
    chance = stats.beta.sf(shares, 1 / 2, (len(d) - 4) / 2)
    return list(X.columns[(shares > JUMP) & (chance < LUCK / X.shape[1])])
