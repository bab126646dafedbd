"""Choose the rows: those that are complete in every column worth keeping."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass

import pandas as pd

from qmib.checks import Array
from qmib.template.phrases import listed
from qmib.template.preparing.columns import Columns, Named
from qmib.template.preparing.predictors import code

MIN_ROWS = 10


@dataclass(frozen=True)
class Rows:
    """The rows to analyse.

    Attributes:
        complete: Marks them.
        predictors: The columns in which they are complete.
        left_out: Columns that would have cost rows and added nothing, with the reason.
        note: What was dropped, and how to get some of it back.
    """

    complete: Array
    predictors: Named
    left_out: dict[Hashable, str]
    note: str


def choose_rows(columns: Columns) -> Rows:
    """Drop the rows with a gap, unless it is in a constant or a duplicate."""
    predictors, required = dict(columns.predictors), columns.required
    left_out: dict[Hashable, str] = {}
    while True:
        gaps = pd.DataFrame(
            {name: c.isna().to_numpy() for name, c in (required | predictors).items()}
        )
        complete = ~gaps.any(axis=1).to_numpy()
        if complete.sum() < MIN_ROWS:
            raise ValueError(
                f"At least {MIN_ROWS} complete rows are needed, but the table has "
                f"{complete.sum()}. {_rows_note(gaps, required)}"
            )
        if not (costly := _costly(predictors, gaps, complete)):
            break
        left_out |= costly
        predictors = {n: c for n, c in predictors.items() if n not in costly}

    note, y = _rows_note(gaps, required), columns.outcome
    if y[~complete].count():
        note += (
            f" The results describe the complete rows only: the outcome averages "
            f"{y[complete].mean():.3g} in them, and {y[~complete].mean():.3g} in the "
            "others."
        )
    return Rows(complete, predictors, left_out, note)


def _costly(
    predictors: Named, gaps: pd.DataFrame, complete: Array
) -> dict[Hashable, str]:
    """Name the predictors with many gaps that add nothing in the complete rows."""
    counts = gaps[list(predictors)].sum().sort_values(kind="stable")
    if not counts.any():
        return {}
    coded = code(predictors, complete)
    useless = counts[[name not in coded.blocks for name in counts.index]]
    # Only the worst go now: with more rows back, the others may be of use after all.
    return {
        name: coded.left_out.get(name, "a duplicate of other predictors")
        for name in useless.index[useless > useless.max() / 2]
    }


def _rows_note(gaps: pd.DataFrame, required: Collection[Hashable]) -> str:
    """Say how many rows missing values cost, and how to get some back."""
    lost = int(gaps.any(axis=1).sum())
    kept = len(gaps) - lost
    if not lost:
        return f"All {kept:,} rows are complete."
    counts = gaps.sum().sort_values(ascending=False, kind="stable")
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
        note += f" Leaving out {listed(names)} would bring back {back:,} rows."
    return note
