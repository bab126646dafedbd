"""Find the columns that give the outcome away: a model of those would say nothing."""

from collections.abc import Hashable, Iterator

import numpy as np
import pandas as pd

from qmib.checks import Array
from qmib.messages.advice import Settings, advise
from qmib.messages.errors import InputError, Question
from qmib.messages.phrases import listed
from qmib.methods.design import z_scores
from qmib.workflow.preparing.detecting.evidence import within
from qmib.workflow.preparing.numbers_or_text import Columns
from qmib.workflow.preparing.roles import Roles
from qmib.workflow.preparing.rounding import (
    CLOSE,
    LEAST_VALUES,
    SINGLE,
    correlations,
    on_one_line,
    rounding_error,
)

COPY = "a copy of the outcome"
EXACT = 0.01  # of a column's spread: a larger residual may be a strong, real relation
NEARLY = 0.98  # a correlation that real predictors reach too, so it is only pointed out
IN_ORDER = 0.999  # a rank correlation that they hardly reach, so it is asked about
RELATED = 0.3  # a deflated copy is at least this correlated, unless prices ran wild
ANSWERS = 6  # a recoded outcome has few values, each in many rows
BEYOND_CHANCE = 20  # rows: fewer can fall into perfect order under a strong relation
SAMPLE = 2_000  # rows: an identity shows in any of them
MOST_PARTS = 100  # more than the items of any usual scale


def find_copies(
    columns: Columns,
    y: pd.Series,
    roles: Roles,
    groups: pd.Series | None,
    times: pd.Series | None,
) -> dict[Hashable, str]:
    """Find the outcome in other units, logged, deflated, recoded, or as its change."""
    free = {n: c for n, c in columns.items() if n not in roles.vouched}
    found = [name for name, column in free.items() if _recodes(column, y)]
    numbers = [name for name in free if free[name].dtype == float]
    if not numbers:
        return dict.fromkeys(found, COPY)
    X = np.column_stack([free[name] for name in numbers])
    forms = list(_forms(y.to_numpy()))
    targets = forms + ([] if times is None else list(_changes(forms, groups, times)))
    r = np.abs(
        correlations(np.c_[X, _log(X)], np.column_stack([t for t, _ in targets]))
    )
    strength = r.max(axis=1).reshape(2, -1).max(axis=0)
    # Prices are deflated by period, and currencies converted by group.
    splits = [c for c in (times, groups, *columns.values()) if c is not None]
    splits = [c for c in splits if c.nunique() <= len(y) / 3]
    for j in np.argsort(-strength)[:MOST_PARTS]:
        if strength[j] > RELATED:
            own = list(_forms(X[:, j]))
            exact = strength[j] > CLOSE and any(
                on_one_line(*a, *b) for a in own for b in targets
            )
            if exact or any(_deflates(a, b, splits) for a, _ in own for b, _ in forms):
                found.append(numbers[j])
    return {name: COPY for name in free if name in found}


def _log(values: Array) -> Array:
    return np.log(np.where(values > 0, values, np.nan))


def _forms(values: Array) -> Iterator[tuple[Array, Array]]:
    """Yield a column and its logarithm, each with its rounding error."""
    error = rounding_error(values)
    yield values, error.clip(max=EXACT * np.nanstd(values))
    if len(np.unique(values[values > 0])) >= LEAST_VALUES:
        logs = _log(values)
        yield logs, (error / np.exp(logs)).clip(max=EXACT * np.nanstd(logs))


def _changes(
    forms: list[tuple[Array, Array]], groups: pd.Series | None, times: pd.Series
) -> Iterator[tuple[Array, Array]]:
    """Yield the outcome's change, and its growth in logarithms and as a share."""
    order = times.sort_values().index
    own = np.zeros(len(times)) if groups is None else groups[order]
    for number, (values, error) in enumerate(forms):
        change = pd.Series(values)[order].groupby(own).diff().sort_index().to_numpy()
        slack = np.full(len(change), 2 * np.nanmax(error))
        yield change, slack
        if number:
            yield np.expm1(change), slack * np.exp(change)


def _deflates(a: Array, b: Array, splits: list[pd.Series]) -> bool:
    """Say whether two columns differ by an amount that is fixed within some split."""
    rows = np.flatnonzero(np.isfinite(a - b))[:SAMPLE]
    gap, b = (a - b)[rows], b[rows]
    for split in splits:
        codes = split.iloc[rows].factorize(use_na_sentinel=False)[0]
        if len(rows) - codes.max(initial=0) <= BEYOND_CHANCE:
            continue
        if within(gap, codes).var() < EXACT**2 * min(within(b, codes).var(), gap.var()):
            # If the amount is that column itself, this is a sum, and is asked about.
            is_amount = split.dtype == float and split.nunique() > 2
            own = split.to_numpy()[rows, None]
            return not (is_amount and abs(correlations(own, gap[:, None])) > IN_ORDER)
    return False


def _recodes(column: pd.Series, y: pd.Series) -> bool:
    """Say whether each of a column's few values goes with just one outcome."""
    if y.nunique() > ANSWERS or column.nunique() > ANSWERS:
        return False
    seen = pd.DataFrame({"x": column, "y": y}).dropna()
    settles = len(seen.drop_duplicates()) == seen["x"].nunique()
    return settles and _varied(seen["y"].to_numpy(), BEYOND_CHANCE // 2)


def _varied(values: Array, rows: int) -> bool:
    """Say whether so many rows differ from the commonest value."""
    return len(values) - np.unique(values, return_counts=True)[1].max(initial=0) >= rows


def check_derived(
    columns: Columns, y: pd.Series, roles: Roles, times: pd.Series | None
) -> None:
    """Ask about columns that add up to the outcome, or follow it in perfect order."""
    X = pd.DataFrame({n: c for n, c in columns.items() if c.dtype == float}, y.index)
    for target in _forms(y.to_numpy()), _forms(np.exp(y.to_numpy().clip(max=100))):
        for values, error in target:
            parts = _parts(X, values, error)
            # A dummy in a sum only shifts it, and is a proper control.
            doubted = [
                n for n in parts if n not in roles.vouched and X[n].nunique() > 2
            ]
            if doubted := doubted or [n for n in parts if n not in roles.vouched]:
                seen = f"The outcome can be computed exactly from {listed(parts)}."
                raise InputError(_question(seen, doubted, len(columns), is_sum=True))
    # Whatever only rises with time is in order with whatever else does.
    if times is None or abs(times.rank().corr(y.rank())) < NEARLY:
        X = _as_numbers(columns, y, roles)
        r = _rank_correlations(X, y).abs()
        nearly = (r > IN_ORDER) & (X.nunique() > BEYOND_CHANCE) & (times is None)
        if names := [
            n for n in X if nearly[n] or _in_order(X[n].to_numpy(), y.to_numpy())
        ]:
            seen = f"Sorting by {listed(names)} also sorts the outcome."
            raise InputError(_question(seen, names, len(columns)))


def _as_numbers(columns: Columns, y: pd.Series, roles: Roles) -> pd.DataFrame:
    """Give the columns in doubt, with the mean outcome in place of each level."""
    numbers = {
        name: column if column.dtype == float else y.groupby(column).transform("mean")
        for name, column in columns.items()
        if name not in roles.vouched
    }
    return pd.DataFrame(numbers, y.index, dtype=float)


def _rank_correlations(X: pd.DataFrame, y: pd.Series) -> pd.Series:
    r = correlations(X.rank().to_numpy(), y.rank().to_numpy()[:, None])
    return pd.Series(r[:, 0], X.columns)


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


def _parts(X: pd.DataFrame, y: Array, error: Array) -> list[Hashable]:
    """Add columns and logarithms stepwise, and name them if they reach ``y``."""
    # Columns are passed over, the sparsest first, until half of the rows are complete.
    X = X[X.count().sort_values(ascending=False, kind="stable").index]
    X = X.loc[:, X.notna().cummin(axis=1).mean() >= 0.5]
    rows = np.flatnonzero(X.notna().all(axis=1) & np.isfinite(y))[:SAMPLE]
    values, y, error = X.to_numpy()[rows], y[rows], error[rows]
    if len(rows) < LEAST_VALUES or not np.ptp(y) or X.empty:
        return []
    logged = np.flatnonzero((values > 0).all(axis=0))
    owners, values = [*X, *X.columns[logged]], np.c_[values, np.log(values[:, logged])]
    Z, target = z_scores(values)[0], (y - y.mean()) / y.std()

    def is_exact(chosen: list[int]) -> bool:
        slopes = np.linalg.lstsq(Z[:, chosen], target)[0]
        if (left := (target - Z[:, chosen] @ slopes).std()) > 2 * EXACT:
            return False
        errors = [next(_forms(values[:, j]))[1] / values[:, j].std() for j in chosen]
        allowed = error / y.std() + np.abs(slopes) @ np.array(errors)
        return bool(left <= np.sqrt(np.mean(allowed**2)))

    chosen = _stepwise(Z, target)
    if not is_exact(chosen):
        return []
    for j in list(chosen):
        if is_exact(fewer := [k for k in chosen if k != j]):
            chosen = fewer
    return sorted({owners[j] for j in chosen}, key=str)


def _stepwise(Z: Array, y: Array) -> list[int]:
    """Add the column that helps most, for as long as any helps much."""
    Z = Z.copy()
    chosen: list[int] = []
    while y.std() > SINGLE and len(chosen) < min(MOST_PARTS, len(y) // 3):
        length = np.linalg.norm(Z, axis=0)
        pull = np.abs(y @ Z) / np.where(length > SINGLE * len(y), length, np.inf)
        if pull.max() < np.linalg.norm(y) / np.sqrt(MOST_PARTS):
            break
        chosen.append(j := int(pull.argmax()))
        direction = Z[:, j] / length[j]
        y = y - direction * (direction @ y)
        Z -= np.outer(direction, direction @ Z)
    return chosen


def _in_order(a: Array, b: Array) -> bool:
    """Say whether one column is a rising or falling function of the other, or a cut."""
    both = np.isfinite(a) & np.isfinite(b)
    a, b = a[both], b[both]
    for sign in (1, -1):
        # A few rows are enough to rule out nearly every column.
        if all(_rises(a[:n], sign * b[:n]) for n in (5 * BEYOND_CHANCE, len(a))):
            coarse, fine = sorted((a, sign * b), key=lambda v: len(np.unique(v)))
            order = np.lexsort([fine, coarse])
            steps, crosses = np.diff(fine[order]), np.diff(coarse[order]) > 0
            # A cut falls anywhere, but a strong predictor leaves a clear gap.
            apart = (~crosses).any() and steps[crosses].min(initial=np.inf) > steps[
                ~crosses
            ].max()
            return _varied(coarse, BEYOND_CHANCE) and not (
                apart and steps[~crosses].any()
            )
    return False


def _rises(a: Array, b: Array) -> bool:
    order = np.lexsort([b, a])
    return bool((np.diff(b[order]) >= 0).all())


def near_copies(columns: Columns, y: pd.Series, roles: Roles) -> list[str]:
    """Point out the predictors that stay in, but may be the outcome by another name."""
    r = _rank_correlations(_as_numbers(columns, y, roles), y).abs()
    names = list(r.index[r >= NEARLY])
    note = (
        f"The outcome follows {listed(names)} almost exactly (rank correlation "
        f"{r.max():.3f}). If that is the outcome by another name, use "
        f"{advise(leave_out=names)}."
    )
    return [note] if names else []
