"""Turn a reader's table into predictors and an outcome, one step after another."""

from collections.abc import Collection, Hashable
from functools import partial

import pandas as pd

from qmib.checks import as_list, check_count, is_constant
from qmib.files.limits import check_size
from qmib.files.source import Source, source_of
from qmib.messages.advice import Settings, merged
from qmib.messages.errors import InputError, Question, asking_once
from qmib.workflow.preparing import notes
from qmib.workflow.preparing.column_readers import Columns, read_columns
from qmib.workflow.preparing.detecting.units_and_periods import find_dependence
from qmib.workflow.preparing.duplicates import find_duplicates
from qmib.workflow.preparing.encoder import fit_encoder
from qmib.workflow.preparing.outcome import read_outcome
from qmib.workflow.preparing.outcome_copies import COPY, find_copies, logarithm_of
from qmib.workflow.preparing.outcome_formulas import check_formulas
from qmib.workflow.preparing.prepared import Prepared
from qmib.workflow.preparing.roles import SEVERAL_NAMES, Roles, roles_in
from qmib.workflow.preparing.rows import choose_rows
from qmib.workflow.preparing.screening import CONSTANT_HERE, ROW_NUMBERS, screen
from qmib.workflow.preparing.sentinels import find_sentinels, on_sentinels
from qmib.workflow.preparing.treatment import check_controls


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
    missing: Collection[str] = (),
) -> Prepared:
    """Choose the usable rows and columns of a table, and code its categories.

    It acts on the cells and on arithmetic, and never on a column's name. Identifiers,
    dates, constants, duplicates and copies of the outcome are left out, and cost no
    rows. Rows with a missing value in any other column are dropped. Units and periods
    are found even in ``leave_out``. Where two readings would give different answers,
    one error asks every such question.

    Args:
        table: One row for each observation. It is not changed.
        outcome: The column to explain: numbers, or any two values.
        leave_out: Names of columns that are not to be predictors.
        group: The column that says which rows belong together, such as a country.
        time: The column that orders the rows: numbers, dates, or text such as
            2001-07-31, 2001-07 or 2001Q3. ``"year+month"`` joins two columns. With
            ``group``, the table is a panel.
        categories: Columns whose numbers are only codes.
        keep: Controls that stay in the model, with no penalty.
        effect_of: The variable whose effect is the question, if there is one.
        lags: With ``time``, how many earlier periods of each column to offer too.
        fill_gaps: Whether to impute missing predictors, and so keep their rows.
        as_is: Columns to take as they are: not for units, periods, row numbers, codes,
            copies of the outcome or consequences of ``effect_of``.
        day_first: Whether 01/02/2024 is in February, if the time's cells do not say.
        missing: Marks for a missing value: ``"-99"`` anywhere, or ``"age=99"``.

    Returns:
        The predictors, outcome, groups and times, with notes on what was done.

    Raises:
        InputError: If there is a question to settle, a name is not in the table, a
            cell cannot be used, the outcome is constant or has more than two unordered
            values, fewer than 10 rows are complete, or the table is too large.

    Example:
        >>> X, y = qmib.diabetes()
        >>> data = qmib.prepare(X.assign(y=y, doubled=2 * y), "y")
        >>> data.caveats
        ["Left out as a copy of the outcome: 'doubled'."]
    """
    settings = {name: value for name, value in locals().items() if name != "table"}
    settings |= {name: as_list(settings[name]) for name in SEVERAL_NAMES}
    settings["missing"] = [str(mark).strip() for mark in as_list(missing)]
    check_size(*table.shape)
    check_count("lags", lags, least=0)
    if source := source_of(table):
        settings = merged(
            settings, {"missing": list(map(str, source.options["missing"]))}
        )
    return asking_once(partial(_prepare, table, source), settings)


def _prepare(
    given: pd.DataFrame, source: Source | None, settings: Settings
) -> Prepared:
    table = given.reset_index(drop=True)
    table.attrs = {}
    roles = roles_in(table, settings)
    readers, columns = read_columns(table, roles, settings["missing"], source)
    y, yes = read_outcome(table[roles.outcome], columns.pop(roles.outcome), source)

    found = find_dependence(table, columns, y, roles, settings["day_first"])
    groups, times = found.groups, found.times
    if settings["lags"] and times is None:
        raise InputError("lags needs the rows' order: name its column as time.")

    every = columns = _but(columns, found.labels)
    left_out = screen(columns, roles, groups if found.is_label else None)
    left_out |= find_copies(_but(columns, left_out), y, roles, groups, times)
    duplicates = find_duplicates(_but(columns, left_out), roles)
    columns = _but(columns, left_out)

    required = [part for part in (y, groups, times) if part is not None]
    spare = _but(columns, duplicates)
    rows, on_rows = choose_rows(spare, required, roles, settings["fill_gaps"])
    y = y[rows]
    groups, times = (part if part is None else part[rows] for part in (groups, times))
    columns = {name: column[rows] for name, column in columns.items()}
    left_out |= {name: CONSTANT_HERE for name in columns if columns[name].nunique() < 2}
    if is_constant(y.to_numpy()):
        raise InputError(
            f"The outcome {roles.outcome!r} is constant in the complete rows."
        )
    # A duplicate may be the more exact part of a sum.
    on_formulas = check_formulas(_but(columns, left_out), y, roles, times)
    left_out |= duplicates
    columns = _but(columns, left_out)
    _check_something_is_left(columns, left_out, roles, times is not None)

    sentinels = find_sentinels(columns, y, roles)
    treatment = check_controls(columns, y, roles, groups, times)
    copies = {name: every[name] for name in left_out if left_out[name] == COPY}
    logged = logarithm_of(y, copies)
    encoder = fit_encoder(columns, readers, sentinels, roles.effect_of)
    X = encoder.transform(table[rows], columns)

    caveats = [
        *(source.left_out if source else []),
        *notes.on_dependence(found, groups, roles),
        *notes.on_left_out(left_out, notes.COULD_MATTER),
        *on_sentinels(sentinels),
        *on_formulas,
    ]
    everything = [
        *(source.notes if source else []),
        *on_rows,
        *notes.on_outcome(roles.outcome, yes),
        *notes.on_left_out(left_out, left_out.values()),
        *caveats,
        *notes.on_categories(encoder.levels),
    ]
    X, y, groups, times = (
        part if part is None else part.set_axis(given.index[rows])
        for part in (X, y, groups, times)
    )
    return Prepared(
        X,
        y,
        groups,
        times,
        rows_read=len(table),
        notes=list(dict.fromkeys(everything)),
        yes=yes,
        levels=encoder.levels,
        keep=[name for name in roles.keep if name in columns],
        effect_of=roles.effect_of,
        lags=settings["lags"],
        time_columns=found.time,
        time_named=bool(roles.time),
        missing_codes={n: c for n in table if (c := readers[n].codes_in(table[n]))},
        settings=settings,
        source=source,
        caveats=caveats,
        encoder=encoder,
        calendar=found.calendar,
        treatment=treatment,
        units={n: r.notation.unit for n, r in readers.items() if r.notation},
        logarithm_of=logged,
    )


def _but(columns: Columns, names: Collection[Hashable]) -> Columns:
    return {name: column for name, column in columns.items() if name not in names}


def _check_something_is_left(
    columns: Columns, left_out: dict[Hashable, str], roles: Roles, has_past: bool
) -> None:
    if roles.effect_of in left_out:
        why = left_out[roles.effect_of]
        raise InputError(f"{roles.effect_of!r} has no effect to find: it is {why}.")
    if not columns and not has_past:
        reasons = notes.on_left_out(left_out, left_out.values())
        back = [name for name, why in left_out.items() if why in (COPY, ROW_NUMBERS)]
        remedies = {"If that is a real predictor": {"as_is": back}} if back else {}
        forecast = "To forecast a series from its own past, name a column as time."
        seen = " ".join(["No predictors are left.", *reasons, forecast])
        raise InputError(Question(seen, remedies))
