"""Find the columns that are the outcome in disguise. They are left out unasked."""

from collections.abc import Hashable, Iterator
from itertools import product

import numpy as np
import pandas as pd

from qmib.checks import Array
from qmib.workflow.preparing.column_readers import Columns
from qmib.workflow.preparing.detecting.rank_tests import within
from qmib.workflow.preparing.roles import Roles
from qmib.workflow.preparing.rounding import (
    EXACT,
    LOOSE,
    central,
    correlations,
    forms,
    logarithm,
    on_one_line,
    sample_of,
)

COPY = "a copy of the outcome"
ANSWERS = 6  # a recoded outcome has few values, each in many rows
RARER = 5  # rows must have the rarer answer, or a match could be luck
SPARE_ROWS = 20  # beyond the first in each period, for a fixed ratio to be no luck
LIKELIEST = 20  # columns are tried, by their correlation: the search is slow
Form = tuple[Array, Array]


def find_copies(
    columns: Columns,
    y: pd.Series,
    roles: Roles,
    groups: pd.Series | None,
    times: pd.Series | None,
) -> dict[Hashable, str]:
    """Find the outcome in other units, logged, deflated, recoded, or as its change."""
    free = {name: c for name, c in columns.items() if name not in roles.vouched}
    has_few_values = y.nunique() <= ANSWERS
    found = [name for name in free if has_few_values and _recodes(free[name], y)]
    rows, levels = sample_of(y), list(forms(y.to_numpy()))
    changes = [] if times is None else list(_changes(levels, groups, times))
    targets = [(values[rows], error[rows]) for values, error in levels + changes]
    X = pd.DataFrame(
        {n: c.iloc[rows] for n, c in columns.items() if c.dtype == float}, y.index[rows]
    )
    # Prices are deflated by period, and currencies converted by group.
    labels = [
        c.iloc[rows]
        for c in (times, groups, *columns.values())
        if c is not None and (c.name not in X)
    ]
    ranked = pd.DataFrame(np.column_stack([values for values, _ in targets])).rank()
    ranks = X.rank().to_numpy()
    for j in _likeliest(ranks, ranked.to_numpy()):
        if (name := X.columns[j]) not in free:
            continue
        own = list(forms(X[name].to_numpy()))
        splits = labels + [
            X.iloc[:, k] for k in _likeliest(ranks, ranks[:, [j]]) if k != j
        ]
        if any(_is_copy(a, b) for a in own for b in targets) or _deflates(
            own, targets[: len(levels)], splits
        ):
            found.append(name)
    return {name: COPY for name in free if name in found}


def logarithm_of(y: pd.Series, copies: Columns) -> Hashable | None:
    """Name the copy whose natural logarithm the outcome is, if there is one."""
    for name, copy in copies.items():
        if copy.dtype == float:
            ratio = y - logarithm(copy[y.index].to_numpy())
            if ratio.std() < EXACT * y.std() and abs(ratio.mean()) < EXACT:
                return name
    return None


def _likeliest(X: Array, targets: Array) -> Array:
    strength = np.abs(correlations(X, targets)).max(axis=1)
    return np.argsort(-strength, kind="stable")[:LIKELIEST]


def _changes(
    levels: list[Form], groups: pd.Series | None, times: pd.Series
) -> Iterator[Form]:
    """Yield the outcome's change, and its growth in logarithms and as a share."""
    order = times.sort_values().index
    own = np.zeros(len(times)) if groups is None else groups[order]
    for is_logged, (values, error) in enumerate(levels):
        change = pd.Series(values)[order].groupby(own).diff().sort_index().to_numpy()
        slack = np.full(len(change), 2 * np.nanmax(error))
        yield change, slack
        if is_logged:
            yield np.expm1(change), slack * np.exp(change)


def _is_copy(a: Form, b: Form) -> bool:
    """Judge without the tails, which can both hide a copy and make a false one."""
    both = np.flatnonzero(np.isfinite(a[0] - b[0]))
    if not len(both):
        return False
    middle = both[central(a[0][both]) & central(b[0][both])]
    rows = middle if len(middle) and np.ptp(b[0][middle]) else both
    return on_one_line(a[0][rows], a[1][rows], b[0][rows], b[1][rows])


def _deflates(own: list[Form], levels: list[Form], splits: list[pd.Series]) -> bool:
    """Say whether two columns differ by an amount that is fixed within some split."""
    for split in splits:
        every = split.factorize(use_na_sentinel=False)[0]
        for (a, a_error), (b, b_error) in product(own, levels):
            rows = np.isfinite(a - b)
            codes, amount = every[rows], (a - b)[rows]
            spare = len(codes) - np.count_nonzero(np.bincount(codes))
            if spare < max(SPARE_ROWS, len(codes) / 2):
                continue
            left = within(amount, codes).std()
            spread = min(within(b[rows], codes).std(), amount.std())
            if spread <= EXACT * b[rows].std():  # the outcome is fixed there too
                continue
            rounding = np.sqrt(np.mean((a_error + b_error)[rows] ** 2))
            if left < min(max(rounding, EXACT * spread), LOOSE * spread):
                # If the amount is that column itself, the sum is asked about.
                is_number = split.dtype == float and split.nunique() > 2
                is_sum = (
                    is_number
                    and abs(split[rows].corr(pd.Series(amount, split.index[rows])))
                    > 1 - EXACT**2
                )
                return not is_sum
    return False


def _recodes(column: pd.Series, y: pd.Series) -> bool:
    """Say whether each of a column's few values goes with just one outcome."""
    if column.nunique() > ANSWERS:
        return False
    seen = pd.DataFrame({"x": column, "y": y}).dropna()
    settles = len(seen.drop_duplicates()) == seen["x"].nunique()
    return settles and len(seen) - seen["y"].value_counts().max() >= RARER
