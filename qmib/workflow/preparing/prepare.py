"""Turn a reader's table into predictors and an outcome, and say what was done."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from qmib.checks import as_list, check_count, is_constant
from qmib.files.limits import check_size
from qmib.files.source import Source, source_of
from qmib.messages.advice import advise, advising
from qmib.messages.errors import InputError
from qmib.messages.phrases import listed
from qmib.workflow.preparing.columns import Columns, recognise
from qmib.workflow.preparing.predictors import (
    Levels,
    category_note,
    code,
    doubts,
    dummy_names,
    encode,
)
from qmib.workflow.preparing.roles import Roles, one_name
from qmib.workflow.preparing.rows import choose_rows
from qmib.workflow.preparing.values import codes_note


@dataclass(frozen=True)
class Prepared:
    """A table that is ready for the lasso.

    Attributes:
        X: The predictors, as floats, in the rows to be used. It has gaps only if they
            are to be filled in.
        y: The outcome, as floats, with the same index.
        groups: Each row's group, or None.
        time: Each row's time, as values that sort in order, or None.
        rows_read: The number of rows before any were dropped.
        notes: What was done, in plain sentences.
        yes: The value that is coded 1, if the outcome has only two.
        levels: Each category's levels, with the reference first.
        keep, effect_of, lags: As given to :func:`prepare`.
        time_columns: The columns that ``time`` was read from.
        time_named: Whether the reader named the time, and so asked about change.
        missing_codes: The values in each column that were taken to mean missing.
        settings, source: The arguments of :func:`prepare`, and the table's file.
    """

    X: pd.DataFrame
    y: pd.Series
    groups: pd.Series | None
    time: pd.Series | None
    rows_read: int
    notes: list[str]
    yes: str | None = None
    levels: Levels = field(default_factory=dict)
    keep: list[Hashable] = field(default_factory=list)
    effect_of: Hashable | None = None
    lags: int = 0
    time_columns: list[Hashable] = field(default_factory=list)
    time_named: bool = True
    missing_codes: dict[Hashable, list[float]] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    source: Source | None = None

    @property
    def terms(self) -> dict[Hashable, list[Hashable]]:
        """Each predictor's columns in ``X``: a category's dummies, or itself."""
        dummies = {name: dummy_names(name, own) for name, own in self.levels.items()}
        owner = {column: name for name, own in dummies.items() for column in own}
        names = dict.fromkeys(owner.get(column, column) for column in self.X)
        return {name: dummies.get(name, [name]) for name in names}


def prepare(
    table: pd.DataFrame,
    outcome: str,
    *,
    leave_out: Collection[str] = (),
    group: str | None = None,
    time: str | None = None,
    categories: Collection[str] = (),
    keep: Collection[str] = (),
    effect_of: str | None = None,
    lags: int = 0,
    fill_gaps: bool = False,
    as_is: Collection[str] = (),
    day_first: bool | None = None,
) -> Prepared:
    """Choose the usable rows and columns of a table, and code its categories.

    Identifiers, dates, constants, empty columns and duplicates are left out, and cost
    no rows. Rows with a missing value in any other column are dropped. A column that
    looks like units or periods, and on which the outcome depends, becomes the group or
    the time even if it is in ``leave_out``. The notes say so.

    Args:
        table: One row for each observation. It is not changed.
        outcome: The column to explain: numbers, or any two values.
        leave_out: Names of columns that are not to be predictors.
        group: The column that says which rows belong together, such as a country.
        time: The column that orders the rows: numbers, dates, or text such as
            2001-07-31, 2001-07 or 2001Q3. With ``group``, the table is a panel.
        categories: Columns whose numbers are only codes.
        keep: Controls that stay in the model, with no penalty.
        effect_of: The variable whose effect is the question, if there is one.
        lags: With ``time``, how many earlier periods of each column to offer too.
        fill_gaps: Whether to fill gaps in the predictors, and so keep their rows.
        as_is: Columns to take as they are: not for units, periods or row numbers, and
            with no value taken for a missing code.
        day_first: Whether 01/02/2024 is in February, if the time's cells do not say.

    Returns:
        The predictors, outcome, groups and times, with notes on what was done.

    Raises:
        ValueError: If a name is not in the table, a cell cannot be used, the outcome
            is constant or has more than two unordered values, fewer than 10 rows are
            complete, or the table is too large.
    """
    settings = {name: value for name, value in locals().items() if name != "table"}
    settings |= {
        n: as_list(settings[n]) for n in ("leave_out", "categories", "keep", "as_is")
    }
    check_size(*table.shape)
    check_count("lags", lags, least=0)
    source = source_of(table)
    with advising(**(source.options if source else {}), **settings):
        ones: dict[str, Any] = {
            n: one_name(n, settings[n])
            for n in ("outcome", "group", "time", "effect_of")
        }
        several: dict[str, Any] = {
            n: as_list(settings[n])
            for n in ("leave_out", "categories", "keep", "as_is")
        }
        roles = Roles(**ones, **several)
        data = _prepare(table.reset_index(drop=True), roles, lags, fill_gaps, day_first)

    labelled = {
        name: part.set_axis(table.index[part.index])
        for name in ("X", "y", "groups", "time")
        if (part := getattr(data, name)) is not None
    }
    if source is None:
        return replace(data, **labelled, settings=settings | ones)
    notes = source.notes + data.notes
    return replace(
        data, **labelled, notes=notes, settings=settings | ones, source=source
    )


def _prepare(
    table: pd.DataFrame,
    roles: Roles,
    lags: int,
    fill_gaps: bool,
    day_first: bool | None,
) -> Prepared:
    outcome, effect_of = roles.outcome, roles.effect_of
    columns = recognise(table, roles, day_first)
    if lags and columns.times is None:
        raise InputError("lags needs the rows' order: name its column as time.")
    chosen = choose_rows(columns, roles, fill_gaps)
    rows = chosen.complete
    coded = code(chosen.predictors, rows, roles.wanted)

    left_out = columns.left_out | chosen.left_out | coded.left_out
    if effect_of in left_out:
        raise InputError(
            f"{effect_of!r} has no effect to find: it is {left_out[effect_of]}."
        )
    if not coded.levels:
        raise InputError(
            " ".join(["No predictors are left.", *_left_out_notes(left_out)])
        )
    X, y = encode(chosen.predictors, coded.levels)[rows], columns.outcome[rows]
    if is_constant(y.to_numpy()):
        raise InputError(f"The outcome {outcome!r} is constant in the complete rows.")

    levels = {name: own for name, own in coded.levels.items() if own}
    notes = [*chosen.notes, *_role_notes(roles, columns), *_left_out_notes(left_out)]
    notes += [codes_note(*pair) for pair in columns.missing_codes.items()]
    notes += [category_note(name, own) for name, own in levels.items()]
    return Prepared(
        X=X,
        y=y,
        groups=None if columns.groups is None else columns.groups[rows],
        time=None if columns.times is None else columns.times[rows],
        rows_read=len(table),
        notes=notes + doubts(X, y, trending=columns.times is not None),
        yes=columns.yes,
        levels=levels,
        keep=[name for name in roles.keep if name in coded.levels],
        effect_of=effect_of,
        lags=lags,
        time_columns=columns.time_columns,
        time_named=roles.time is not None,
        missing_codes=columns.missing_codes,
    )


def _role_notes(roles: Roles, columns: Columns) -> list[str]:
    notes = []
    if columns.yes is not None:
        notes.append(
            f"The outcome {roles.outcome!r} has two values. The model predicts the "
            f"probability that it is {columns.yes!r}."
        )
    if roles.leave_out:
        notes.append(f"Left out as you asked: {listed(roles.leave_out)}.")
    groups = [] if columns.groups is None else [columns.groups.name]
    for names, given, verb, kind, setting in (
        (groups, roles.group, "groups", "units that repeat", "group"),
        (columns.time_columns, roles.time, "orders", "an order in time", "time"),
    ):
        if given is not None:
            notes.append(f"Column {given!r} {verb} the rows and is not a predictor.")
        if found := [name for name in names if name != given]:
            notes.append(
                f"The rows are not independent: they seem to share {kind} "
                f"({listed(found)}). That is used as the {setting}, and is not a "
                f"predictor. If that is wrong, use {advise(as_is=found)}."
            )
    return notes


def _left_out_notes(left_out: dict[Hashable, str]) -> list[str]:
    by_reason: dict[str, list[Hashable]] = {}
    for name, reason in left_out.items():
        by_reason.setdefault(reason, []).append(name)
    return [f"Left out as {why}: {listed(names)}." for why, names in by_reason.items()]
