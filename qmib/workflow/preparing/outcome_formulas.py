"""Ask about columns from which the outcome can be computed, or that it was cut from.

Only the reader knows which of them was measured first.
"""

from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd

from qmib.checks import Array
from qmib.messages.advice import Settings, advise
from qmib.messages.errors import InputError, Question
from qmib.messages.phrases import listed
from qmib.methods.design import z_scores
from qmib.workflow.preparing.column_readers import Columns
from qmib.workflow.preparing.outcome_copies import RARER
from qmib.workflow.preparing.roles import Roles
from qmib.workflow.preparing.rounding import (
    LEAST_VALUES,
    LOOSE,
    SINGLE,
    SLIPS,
    central,
    correlations,
    forms,
    sample_of,
)

# A rank correlation that real predictors reach, so it is only pointed out.
NEARLY = 0.98
IN_ORDER = 0.999  # one that they hardly reach, so it is asked about
BEYOND_CHANCE = 30  # rows: fewer can fall into perfect order under a strong relation
MOST_PARTS = 100  # more than the items of any usual scale
PROMISING = (
    1 / 3
)  # of its spread: a few slips leave a formula's typical error below this
WILD = 5  # standard deviations: one cell so far out would hide its column's part
LARGEST_LOG = 50  # an outcome above this is not the logarithm of anything measured


def check_formulas(
    columns: Columns, y: pd.Series, roles: Roles, times: pd.Series | None
) -> list[str]:
    """Ask what must be asked, and return a note on any column that comes close."""
    rows = sample_of(y)
    table, y = (
        pd.DataFrame({n: c.iloc[rows] for n, c in columns.items()}, y.index[rows]),
        y.iloc[rows],
    )
    X = table.select_dtypes(float)
    for parts in _formulas(X, y.to_numpy()):
        free = [name for name in parts if name not in roles.vouched]
        # A dummy in a sum only shifts it, and is a proper control.
        if doubted := [name for name in free if X[name].nunique() > 2] or free:
            seen = f"The outcome can be computed exactly from {listed(parts)}."
            raise InputError(_question(seen, doubted, len(columns), is_sum=True))

    # Whatever only rises with time is in order with whatever else does.
    if times is not None and abs(times.iloc[rows].rank().corr(y.rank())) >= NEARLY:
        return []
    means = {n: y.groupby(table[n]).transform("mean") for n in table if n not in X}
    X = pd.concat([X, pd.DataFrame(means, y.index)], axis=1).drop(
        columns=roles.vouched, errors="ignore"
    )
    r = correlations(X.rank().to_numpy(float), y.rank().to_numpy()[:, None])[:, 0]
    close = pd.Series(np.abs(r) * (times is None), X.columns)
    if names := [
        name
        for name, x in X.items()
        if close[name] > IN_ORDER
        and x.nunique() > BEYOND_CHANCE
        or in_order(x.to_numpy(), y.to_numpy())
    ]:
        seen = f"Sorting by {listed(names)} also sorts the outcome."
        raise InputError(_question(seen, names, len(columns)))
    names = list(close.index[close >= NEARLY])
    note = (
        f"The outcome follows {listed(names)} almost exactly (rank correlation "
        f"{close.max():.3f}). If that is the outcome by another name, use "
        f"{advise(leave_out=names)}."
    )
    return [note] if names else []


def _question(
    seen: str, names: list[Hashable], total: int, is_sum: bool = False
) -> Question:
    remedies: dict[str, Settings] = {}
    if len(names) < total:
        remedies["If that is a definition, or is known only afterwards"] = {
            "leave_out": names
        }
    remedies["If it is a real relation"] = {"as_is": names}
    # A change is after less before, and before is a proper control.
    if is_sum and len(names) == 2:
        for known, other in (names, names[::-1]):
            remedies[f"If only {known!r} is known beforehand"] = {
                "leave_out": [other],
                "as_is": [known],
            }
    return Question(seen, remedies)


def _formulas(X: pd.DataFrame, y: Array) -> Iterator[list[Hashable]]:
    """Yield the parts of the outcome, of its logarithm, and of its exponential."""
    targets = list(forms(y))
    if np.abs(y).max() < LARGEST_LOG:
        targets.append((np.exp(y), targets[0][1] * np.exp(y)))
    # Columns are passed over, the sparsest first, until half of the rows are complete.
    dense = X[X.count().sort_values(ascending=False, kind="stable").index]
    dense = dense.loc[:, dense.notna().cummin(axis=1).mean() >= 0.5]
    # A spreadsheet's sum takes a blank for zero.
    for table in [dense, X.fillna(0)] if X.isna().any(axis=None) else [dense]:
        for values, error in targets:
            rows = table.notna().all(axis=1).to_numpy() & np.isfinite(values)
            if rows.sum() >= LEAST_VALUES and not table.empty:
                yield _parts(table[rows], values[rows], error[rows])


def _parts(X: pd.DataFrame, y: Array, error: Array) -> list[Hashable]:
    """Add columns and logarithms stepwise, and name them if they reach ``y``."""
    values = X.to_numpy()
    logged = np.flatnonzero((values > 0).all(axis=0))
    owners, values = [*X, *X.columns[logged]], np.c_[values, np.log(values[:, logged])]
    tame = (np.abs(z_scores(values)[0]) < WILD).all(axis=1)
    rows = central(y) & (tame | (tame.mean() < 0.5))
    # The second search is without the rows that the first fitted worst.
    for may_slip in (True, False):
        if len(np.unique(y[rows])) < 2:
            return []
        (Z, _, scale), spread = z_scores(values[rows]), y[rows].std()
        target = (y[rows] - y[rows].mean()) / spread
        chosen, left = _stepwise(Z, target)
        if np.median(np.abs(left)) > (PROMISING if may_slip else LOOSE):
            return []
        if may_slip:
            rows[rows] = np.abs(left) <= np.quantile(np.abs(left), 1 - SLIPS)
    errors = {j: next(forms(values[rows, j]))[1] / scale[j] for j in chosen}
    for j in set(chosen) - set(
        range(X.shape[1])
    ):  # a logarithm's comes from its column
        *_, (_, own) = forms(X[owners[j]].to_numpy()[rows])
        errors[j] = own / scale[j]

    def is_exact(columns: list[int]) -> bool:
        slopes = np.linalg.lstsq(Z[:, columns], target)[0]
        allowed = error[rows] / spread + sum(
            abs(b) * errors[j] for b, j in zip(slopes, columns, strict=True)
        )
        return bool(
            (target - Z[:, columns] @ slopes).std()
            <= min(np.sqrt(np.mean(allowed**2)), LOOSE)
        )

    if not is_exact(chosen):
        return []
    for j in list(chosen):
        if is_exact(fewer := [k for k in chosen if k != j]):
            chosen = fewer
    return sorted({owners[j] for j in chosen}, key=str)


def _stepwise(Z: Array, y: Array) -> tuple[list[int], Array]:
    """Add the column that helps most, while any helps much. Return the residual too."""
    basis, lengths = np.empty((0, len(y))), (Z * Z).sum(axis=0)
    chosen: list[int] = []
    while y.std() > SINGLE and len(chosen) < min(MOST_PARTS, len(y) // 3):
        gains = (y @ Z) ** 2 / np.where(lengths > SINGLE * len(y), lengths, np.inf)
        if gains.max() < y @ y / MOST_PARTS:
            break
        chosen.append(j := int(gains.argmax()))
        direction = Z[:, j] - basis @ Z[:, j] @ basis
        direction /= np.linalg.norm(direction)
        basis, y = np.vstack([basis, direction]), y - direction * (direction @ y)
        lengths = lengths - (direction @ Z) ** 2
    return chosen, y


def in_order(x: Array, y: Array) -> bool:
    """Say whether one column only rises or falls with the other, as a cut does."""
    x, y = x[np.isfinite(x)], y[np.isfinite(x)]
    for rising in (x, -x) if len(x) >= BEYOND_CHANCE else ():
        if (np.diff(y[np.lexsort([y, rising])]) >= 0).all():
            coarse, fine = sorted((rising, y), key=lambda v: len(np.unique(v)))
            order = np.lexsort([fine, coarse])
            steps, crosses = np.diff(fine[order]), np.diff(coarse[order]) > 0
            # A cut falls anywhere, but a strong predictor leaves a clear gap.
            inside = steps[~crosses].max(initial=0)
            apart = 0 < inside < steps[crosses].min(initial=np.inf)
            commonest = np.unique(coarse, return_counts=True)[1].max()
            return not apart and len(x) - commonest >= RARER
    return False
