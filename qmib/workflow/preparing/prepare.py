"""Turn a reader's table into predictors and an outcome, one step after another."""

from collections.abc import Collection, Hashable
from functools import partial

import pandas as pd

from qmib.checks import as_list, check_count, is_constant
from qmib.files.formats import LABELLED
from qmib.files.limits import check_size
from qmib.files.source import Source, source_of
from qmib.messages.advice import Settings, merged
from qmib.messages.errors import InputError, asking_once
from qmib.workflow.preparing import notes
from qmib.workflow.preparing.detecting.units_and_periods import find_dependence
from qmib.workflow.preparing.duplicates import find_duplicates
from qmib.workflow.preparing.encoder import fit_encoder
from qmib.workflow.preparing.leakage import (
    COPY,
    check_derived,
    find_copies,
    near_copies,
)
from qmib.workflow.preparing.outcome import read_outcome
from qmib.workflow.preparing.prepared import Prepared
from qmib.workflow.preparing.roles import SEVERAL_NAMES, roles_in
from qmib.workflow.preparing.rows import choose_rows
from qmib.workflow.preparing.screening import CONSTANT_HERE, screen
from qmib.workflow.preparing.sentinels import find_sentinels, on_sentinels
from qmib.workflow.preparing.times import Calendar, times_in
from qmib.workflow.preparing.values import Columns, read_columns, without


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
        as_is: Columns to take as they are: not for units, periods or row numbers, and
            with no question asked about them.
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
    labelled = source is not None and source.file.lower().endswith(tuple(LABELLED))
    y, yes = read_outcome(table[roles.outcome], columns.pop(roles.outcome), labelled)

    def read_times(
        names: list[Hashable],
    ) -> tuple[pd.Series, Calendar] | tuple[None, None]:
        cells = pd.DataFrame({n: without(readers[n].missing, table[n]) for n in names})
        return times_in(cells, names, settings["day_first"]) if names else (None, None)

    times, calendar = read_times(roles.time)
    found = find_dependence(columns, y, roles, times)
    if found.time != roles.time:
        times, calendar = read_times(found.time)
    if settings["lags"] and times is None:
        raise InputError("lags needs the rows' order: name its column as time.")
    groups = found.groups
    if groups is not None and groups.name in table and groups.dtype == float:
        groups = table[groups.name].where(
            groups.notna()
        )  # long ids lose digits as floats

    labels = [
        *found.time,
        *([groups.name] if found.is_label and groups is not None else []),
    ]
    candidates = {
        n: c for n, c in columns.items() if n not in (*labels, *roles.leave_out)
    }
    left_out = {name: notes.ASKED for name in roles.leave_out if name not in labels}
    left_out |= screen(candidates, roles, groups if found.is_label else None)
    copies = find_copies(_rest(candidates, left_out), y, roles, groups, times)
    left_out |= dict.fromkeys(copies, COPY)
    left_out |= find_duplicates(_rest(candidates, left_out), roles)

    required = [part for part in (y, groups, times) if part is not None]
    rows, on_rows = choose_rows(
        _rest(candidates, left_out), required, roles, settings["fill_gaps"]
    )
    chosen = {
        name: column[rows] for name, column in _rest(candidates, left_out).items()
    }
    left_out |= {n: CONSTANT_HERE for n in chosen if chosen[n].nunique() < 2}
    chosen = _rest(chosen, left_out)
    if is_constant(y[rows].to_numpy()):
        raise InputError(f"The outcome {y.name!r} is constant in the complete rows.")
    if roles.effect_of in left_out:
        why = left_out[roles.effect_of]
        raise InputError(f"{roles.effect_of!r} has no effect to find: it is {why}.")
    if not chosen:
        raise InputError(
            " ".join(["No predictors are left.", *notes.on_left_out(left_out)])
        )

    check_derived(chosen, y[rows], roles, None if times is None else times[rows])
    sentinels = find_sentinels(chosen, y[rows], roles)
    encoder = fit_encoder(chosen, readers, sentinels, roles.effect_of)
    X = encoder.transform(table[rows], chosen)

    caveats = [
        *(source.left_out if source else []),
        *notes.on_dependence(found, roles, rows),
        *notes.on_left_out(
            {n: why for n, why in left_out.items() if why in notes.COULD_MATTER}
        ),
        *on_sentinels(sentinels),
        *(near_copies(chosen, y[rows], roles) if times is None else []),
    ]
    routine = [
        *(source.notes if source else []),
        *on_rows,
        *notes.on_outcome(y.name, yes),
        *notes.on_left_out(left_out),
        *caveats,
        *notes.on_categories(encoder.levels),
    ]

    def own(part: pd.Series | None) -> pd.Series | None:
        return None if part is None else part[rows].set_axis(given.index[rows])

    return Prepared(
        X=X.set_axis(given.index[rows]),
        y=own(y),
        groups=own(groups),
        time=own(times),
        rows_read=len(table),
        notes=list(dict.fromkeys(routine)),
        yes=yes,
        levels=encoder.levels,
        keep=[name for name in roles.keep if name in chosen],
        effect_of=roles.effect_of,
        lags=settings["lags"],
        time_columns=found.time,
        time_named=bool(roles.time),
        missing_codes={
            n: codes for n in table if (codes := readers[n].codes_in(table[n]))
        },
        settings=settings,
        source=source,
        caveats=caveats,
        encoder=encoder,
        calendar=calendar,
    )


def _rest(columns: Columns, left_out: Collection[Hashable]) -> Columns:
    return {name: column for name, column in columns.items() if name not in left_out}
