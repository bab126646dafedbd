"""Turn a reader's table into predictors and an outcome, and say what was done."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass

import pandas as pd

from qmib.checks import as_list, is_constant
from qmib.template.limits import check_size
from qmib.template.phrases import listed
from qmib.template.preparing.columns import recognise
from qmib.template.preparing.predictors import category_note, code, doubts
from qmib.template.preparing.rows import choose_rows


@dataclass(frozen=True)
class Prepared:
    """A table that is ready for the lasso.

    Attributes:
        X: The predictors, as floats, in the complete rows.
        y: The outcome, as floats, with the same index.
        groups: Each row's group, or None.
        time: Each row's time, as values that sort in order, or None.
        rows_read: The number of rows before any were dropped.
        notes: What was done, in plain sentences.
    """

    X: pd.DataFrame
    y: pd.Series
    groups: pd.Series | None
    time: pd.Series | None
    rows_read: int
    notes: list[str]


def prepare(
    table: pd.DataFrame,
    outcome: str,
    *,
    leave_out: Collection[str] = (),
    group: str | None = None,
    time: str | None = None,
) -> Prepared:
    """Choose the usable rows and columns of a table, and code its categories.

    Identifiers, dates, constants, empty columns and duplicates are left out, and
    cost no rows. Rows with a missing value in any other column are dropped.

    Args:
        table: One row for each observation. It is not changed.
        outcome: The name of the numeric column to explain.
        leave_out: Names of columns that are not to be predictors.
        group: The column that says which rows belong together, such as a country.
        time: The column that orders the rows: numbers, dates, or text such as
            2001-07-31, 2001-07 or 2001Q3.

    Returns:
        The predictors, outcome, groups and times, with notes on what was done.

    Raises:
        ValueError: If a name is not in the table, a cell cannot be used, the outcome
            is text or constant, fewer than 10 rows are complete, or the table is
            too large.
    """
    check_size(*table.shape)
    unwanted = as_list(leave_out)
    columns = recognise(table, outcome, unwanted, group, time)
    chosen = choose_rows(columns)
    rows = chosen.complete
    coded = code(chosen.predictors, rows)

    left_out = _left_out_notes(columns.left_out | chosen.left_out | coded.left_out)
    if not coded.blocks:
        raise ValueError(" ".join(["No predictors are left.", *left_out]))
    X, y = coded.to_frame(), columns.outcome[rows]
    if is_constant(y.to_numpy()):
        raise ValueError(f"The outcome {outcome!r} is constant in the complete rows.")

    notes = [chosen.note]
    if unwanted:
        notes.append(f"Left out as you asked: {listed(unwanted)}.")
    for role, name in (("groups", group), ("orders", time)):
        if name is not None:
            notes.append(f"Column {name!r} {role} the rows and is not a predictor.")
    notes += left_out
    notes += [
        category_note(chosen.predictors[name][rows], coded.references[name])
        for name in coded.blocks
        if name in coded.references
    ]
    return Prepared(
        X=X,
        y=y,
        groups=None if columns.groups is None else columns.groups[rows],
        time=None if columns.times is None else columns.times[rows],
        rows_read=len(table),
        notes=notes + doubts(X, y),
    )


def _left_out_notes(left_out: dict[Hashable, str]) -> list[str]:
    by_reason: dict[str, list[Hashable]] = {}
    for name, reason in left_out.items():
        by_reason.setdefault(reason, []).append(name)
    return [f"Left out as {why}: {listed(names)}." for why, names in by_reason.items()]
