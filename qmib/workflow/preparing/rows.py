"""Choose the rows: those that are complete in every column worth keeping."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass

import pandas as pd

from qmib.checks import Array
from qmib.messages.advice import advise
from qmib.messages.errors import InputError
from qmib.messages.phrases import listed, number
from qmib.workflow.preparing.columns import Columns, Named
from qmib.workflow.preparing.predictors import code
from qmib.workflow.preparing.roles import Roles

MIN_ROWS = 10
MANY = 0.1  # the share of rows lost at which filling gaps is offered


@dataclass(frozen=True)
class Rows:
    """The rows to analyse.

    Attributes:
        complete: Marks them.
        predictors: The columns that remain candidates.
        left_out: Columns that would have cost rows and added nothing, with the reason.
        notes: What was dropped, and how to get some of it back.
    """

    complete: Array
    predictors: Named
    left_out: dict[Hashable, str]
    notes: list[str]


def choose_rows(columns: Columns, roles: Roles, fill_gaps: bool) -> Rows:
    """Drop the rows with a gap, unless it is in a constant or a duplicate.

    With ``fill_gaps``, only a gap in the outcome, group or time costs its row.
    """
    predictors, required = dict(columns.predictors), columns.required
    usable = int((~_gaps(required).any(axis=1)).sum())
    offer = f"With {advise(fill_gaps=True)}, {usable:,} rows would be used."
    left_out: dict[Hashable, str] = {}
    while True:
        gaps = _gaps(required if fill_gaps else required | predictors)
        complete = ~gaps.any(axis=1).to_numpy()
        note = _rows_note(gaps, [*required, *roles.wanted])
        if complete.sum() < MIN_ROWS:
            raise InputError(
                f"At least {MIN_ROWS} complete rows are needed, but the table has "
                f"{complete.sum()}. {note} {offer * (usable >= MIN_ROWS)}".strip()
            )
        if fill_gaps or not (costly := _costly(predictors, gaps, complete, roles)):
            break
        left_out |= costly
        predictors = {n: c for n, c in predictors.items() if n not in costly}

    y = columns.outcome
    if y[~complete].count():
        note += (
            f" The results describe the complete rows only: the outcome averages "
            f"{number(y[complete].mean())} in them, and {number(y[~complete].mean())} "
            "in the others."
        )
    notes = [note]
    if fill_gaps and (gappy := int(_gaps(predictors)[complete].any(axis=1).sum())):
        notes = [note] * (not complete.all()) + [
            f"{gappy:,} of the {complete.sum():,} rows have gaps in their predictors. "
            "Each gap is given its column's average in the rows that the model is "
            "fitted to, in every fold afresh. That suits prediction, but it blurs the "
            "coefficients."
        ]
    elif complete.sum() < (1 - MANY) * usable:
        notes.append(f"{offer} Each gap is then filled in, which suits prediction.")
    return Rows(complete, predictors, left_out, notes)


def _gaps(columns: Named) -> pd.DataFrame:
    return pd.DataFrame({name: c.isna().to_numpy() for name, c in columns.items()})


def _costly(
    predictors: Named, gaps: pd.DataFrame, complete: Array, roles: Roles
) -> dict[Hashable, str]:
    """Name the predictors with many gaps that add nothing in the complete rows."""
    counts = gaps[list(predictors)].sum()
    if not counts.any():
        return {}
    useless = code(predictors, complete, roles.wanted).left_out
    most = max((counts[name] for name in useless), default=0)
    # Only the worst go now: with more rows back, the others may be of use after all.
    return {name: why for name, why in useless.items() if counts[name] > most / 2}


def _rows_note(gaps: pd.DataFrame, required: Collection[Hashable]) -> str:
    """Say how many rows missing values cost, and how to get some back."""
    lost = int(gaps.any(axis=1).sum())
    kept = len(gaps) - lost
    if not lost:
        return f"All {kept:,} rows are complete."
    counts = gaps.sum().sort_index(key=lambda names: names.map(str))
    counts = counts.sort_values(ascending=False, kind="stable")
    counts = counts[counts > 0]
    worst = ", ".join(f"{name!r} ({count:,})" for name, count in counts[:5].items())
    note = (
        f"Dropped {lost:,} of {len(gaps):,} rows for missing values, leaving {kept:,}. "
        f"The most values are missing in {worst}."
    )
    # Gaps overlap, so count what would really come back. Suggest the short list
    # of columns that brings back the most rows for each column given up.
    costliest = [name for name in counts.index if name not in required][:5]
    gaps_in_row = gaps.sum(axis=1)
    options = []
    for k in range(1, len(costliest) + 1):
        back = int((gaps_in_row == gaps[costliest[:k]].sum(axis=1)).sum()) - kept
        if back >= max(2, kept / 10):
            options.append((back / k, back, costliest[:k]))
    if options:
        _, back, names = max(options, key=lambda option: option[0])
        note += (
            f" Leaving out {listed(names)} would bring back {back:,} rows: "
            f"{advise(leave_out=names)}."
        )
    return note
