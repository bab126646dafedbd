"""Turn a reader's table into predictors and an outcome, and say what was done."""

import difflib
from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from qmib.checks import Array, as_list, is_constant
from qmib.methods.design import redundant_columns
from qmib.template import coding
from qmib.template.limits import MAX_CELLS, MAX_PREDICTORS, check_size

MIN_ROWS = 10
# A predictor this correlated with the outcome may be the outcome by another name.
NEARLY_OUTCOME = 0.98

Columns = dict[Hashable, pd.Series]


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
    _check_names(table, outcome, unwanted, group, time)
    y = _outcome(table[outcome])
    groups = None if group is None else _groups(table[group])
    times = None if time is None else coding.orderable(table[time])
    required: Columns = {c.name: c for c in (y, groups, times) if c is not None}

    candidates = [name for name in table if name not in {*required, *unwanted}]
    predictors, left_out = _screen(table, candidates, groups)
    while True:
        gaps = pd.DataFrame(
            {name: c.isna().to_numpy() for name, c in (required | predictors).items()}
        )
        rows = _complete_rows(gaps, required)
        # The fullest columns go first, so that they outlive their duplicates.
        fullest = gaps[list(predictors)].sum().sort_values(kind="stable").index
        coded, references, redundant = _code({n: predictors[n][rows] for n in fullest})
        costly = [n for n in fullest if n not in coded and gaps[n].any()]
        if not costly:
            break
        # Leave out those with the most gaps, then look again: with more rows back,
        # the others may be constants or duplicates no longer.
        most_gaps = gaps[costly[-1]].sum()
        for name in costly:
            if gaps[name].sum() > most_gaps / 2:
                left_out[name] = redundant.get(name, "a duplicate of other predictors")
                del predictors[name]

    left_out |= redundant
    if not coded:
        why = " ".join(_left_out_notes(left_out))
        raise ValueError(f"No predictors are left. {why}".strip())
    X = pd.concat([coded[name] for name in predictors if name in coded], axis=1)
    if not X.columns.is_unique:
        clash = X.columns[X.columns.duplicated()][0]
        raise ValueError(f"Coding makes a second column named {clash!r}. Rename one.")
    if is_constant(y[rows].to_numpy()):
        raise ValueError(f"The outcome {outcome!r} is constant in the complete rows.")

    notes = [_rows_note(gaps, required)]
    if y[~rows].count():
        notes[0] += (
            f" The results describe the complete rows only: the outcome averages "
            f"{y[rows].mean():.3g} in them, and {y[~rows].mean():.3g} in the others."
        )
    if unwanted:
        notes.append(f"Left out as you asked: {_listed(unwanted)}.")
    for role, name in (("groups", group), ("orders", time)):
        if name is not None:
            notes.append(f"Column {name!r} {role} the rows and is not a predictor.")
    notes += _left_out_notes(left_out)
    for name in predictors:
        if name in coded and name in references:
            notes.append(_category_note(predictors[name][rows], references[name]))
    notes += _warnings(X, y[rows])
    return Prepared(
        X=X,
        y=y[rows],
        groups=None if groups is None else groups[rows],
        time=None if times is None else times[rows],
        rows_read=len(table),
        notes=notes,
    )


def _check_names(
    table: pd.DataFrame,
    outcome: str,
    unwanted: list[str],
    group: str | None,
    time: str | None,
) -> None:
    if not table.columns.is_unique:
        repeated = table.columns[table.columns.duplicated()][0]
        raise ValueError(f"More than one column is named {repeated!r}. Rename one.")
    others = [("leave_out", name) for name in unwanted]
    others += [(r, n) for r, n in (("group", group), ("time", time)) if n is not None]
    for role, name in [("outcome", outcome), *others]:
        if name not in table.columns:
            lowered = {str(column).lower(): column for column in table}
            typed = str(name).lower()
            near = [column for column in lowered if column.startswith(typed)][:2]
            near += difflib.get_close_matches(typed, lowered, 1, cutoff=0.5)
            guesses = " or ".join(repr(lowered[n]) for n in dict.fromkeys(near))
            hint = f"Did you mean {guesses}?"
            if not near:
                hint = f"The columns are {_listed(table.columns)}."
            if role == "leave_out":
                hint += " Give a list, such as ['a', 'b'], or [] for none."
            elif role != "outcome":
                hint += " For none, write None without quotation marks."
            raise ValueError(f"There is no column {name!r} for {role}. {hint}")
        if role != "outcome" and name == outcome:
            raise ValueError(f"{name!r} is the outcome, so it cannot be in {role} too.")


def _outcome(column: pd.Series) -> pd.Series:
    y = coding.numbers_or_text(column)
    what = f"The outcome {column.name!r}"
    if y.isna().all():
        raise ValueError(f"{what} has no values.")
    if y.dtype != float:
        raise ValueError(
            f"{what} holds text or categories, not numbers: "
            f"{coding.name_cell(y, y.notna())}. Choose a numeric column, or code "
            "this one as numbers."
        )
    if y.count() > 1 and y.nunique() == 1:
        raise ValueError(f"{what} is constant, so there is nothing to explain.")
    return y


def _groups(column: pd.Series) -> pd.Series:
    return column if column.dtype.kind in "biufM" else coding.tidy_text(column)


def _screen(
    table: pd.DataFrame, names: list[Hashable], groups: pd.Series | None
) -> tuple[Columns, dict[Hashable, str]]:
    """Split columns into possible predictors and those left out, with the reason."""
    predictors: Columns = {}
    left_out: dict[Hashable, str] = {}
    numeric = 0
    for name in names:
        column = coding.numbers_or_text(table[name])
        reason = coding.why_unusable(column)
        is_text = column.dtype != float
        if not reason and is_text and groups is not None and _renames(column, groups):
            reason = "another name for the groups"
        if reason:
            left_out[name] = reason
        else:
            predictors[name] = column
            numeric += not is_text
        if numeric > MAX_PREDICTORS:
            raise ValueError(
                f"The table has more than {MAX_PREDICTORS:,} predictors, which is the "
                "limit. Keep only the columns you need."
            )
    return predictors, left_out


def _renames(first: pd.Series, second: pd.Series) -> bool:
    """Say whether two columns sort the rows into the same categories."""
    both = first.notna() & second.notna()
    same = np.array_equal(first[both].factorize()[0], second[both].factorize()[0])
    return same and bool(both.any())


def _complete_rows(gaps: pd.DataFrame, required: Collection[Hashable]) -> Array:
    rows = ~gaps.any(axis=1).to_numpy()
    if rows.sum() < MIN_ROWS:
        raise ValueError(
            f"At least {MIN_ROWS} complete rows are needed, but the table has "
            f"{rows.sum()}. {_rows_note(gaps, required)}"
        )
    return rows


def _code(
    predictors: Columns,
) -> tuple[dict[Hashable, pd.DataFrame], dict[Hashable, str], dict[Hashable, str]]:
    """Code complete columns as floats, without constants and duplicates.

    Returns each surviving predictor's columns, each category's reference level, and
    the reason why each other column is left out.
    """
    _check_coded_size(predictors)
    blocks: dict[Hashable, pd.DataFrame] = {}
    references: dict[Hashable, str] = {}
    left_out: dict[Hashable, str] = {}
    patterns: dict[bytes, Hashable] = {}
    for name, column in predictors.items():
        if column.dtype == float:
            blocks[name] = column.to_frame()
            continue
        codes, levels = column.factorize()
        twin = patterns.setdefault(codes.tobytes(), name)
        if len(levels) == 1:
            left_out[name] = "constant in the complete rows"
        elif twin != name:
            left_out[name] = f"a duplicate of {twin!r}"
        else:
            blocks[name], references[name] = coding.dummies(column)
    if not blocks:
        return blocks, references, left_out

    labels = [(name, label) for name, block in blocks.items() for label in block]
    values = np.hstack([block.to_numpy() for block in blocks.values()])
    for j, earlier in redundant_columns(values).items():
        name, label = labels[j]
        left_out[label] = (
            "constant in the complete rows"
            if earlier is None
            else f"a duplicate of {labels[earlier][1]!r}, perhaps in other units"
        )
        blocks[name] = blocks[name].drop(columns=[label])
    return {n: b for n, b in blocks.items() if not b.empty}, references, left_out


def _check_coded_size(predictors: Columns) -> None:
    widths = {
        name: 1 if column.dtype == float else column.nunique() - 1
        for name, column in predictors.items()
    }
    width = sum(widths.values())
    rows = max(map(len, predictors.values()), default=0)
    if width > MAX_PREDICTORS or rows * width > MAX_CELLS:
        widest = max(widths, key=lambda name: widths[name])
        raise ValueError(
            f"Coding the categories gives {width:,} predictors in {rows:,} rows. The "
            f"limits are {MAX_PREDICTORS:,} predictors and {MAX_CELLS:,} cells. Column "
            f"{widest!r} alone gives {widths[widest]:,}: put it in leave_out."
        )


# The notes.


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
        note += f" Leaving out {_listed(names)} would bring back {back:,} rows."
    return note


def _left_out_notes(left_out: dict[Hashable, str]) -> list[str]:
    by_reason: dict[str, list[Hashable]] = {}
    for name, reason in left_out.items():
        by_reason.setdefault(reason, []).append(name)
    return [f"Left out as {why}: {_listed(names)}." for why, names in by_reason.items()]


def _category_note(column: pd.Series, reference: str) -> str:
    levels = sorted(column.unique())
    others = [level for level in levels if level != reference]
    note = (
        f"Coded {column.name!r} as 0/1 columns that compare {_listed(others, 6)} "
        f"with the reference level, {reference!r}."
    )
    if len(levels) > coding.FEW_LEVELS:
        note += " If it says which rows belong together, name it as the group instead."
    if len({level.lower() for level in levels}) < len(levels):
        note += " Some levels differ only in their capitals: check the spelling."
    if "NA" in levels:
        note += " 'NA' counts as a level: if it means missing, pass missing=['NA']"
        note += " to read_table."
    return note


def _warnings(X: pd.DataFrame, y: pd.Series) -> list[str]:
    """Point out predictors that were kept but probably should not be."""
    notes = []
    # Ranks also catch a transformed outcome, such as its logarithm.
    linear, ranked = _correlations(X, y), _correlations(X.rank(), y.rank())
    for name, r, rank_r in zip(X.columns, linear, ranked, strict=True):
        kind, value = ("", r) if abs(r) >= NEARLY_OUTCOME else ("rank ", rank_r)
        if abs(value) >= NEARLY_OUTCOME:
            notes.append(
                f"Predictor {name!r} is nearly the outcome itself ({kind}correlation "
                f"{value:.3f}). It was kept, and may crowd out the others. If it "
                "measures the same thing or was computed from it, put it in leave_out."
            )
        elif coding.ID_NAME.search(str(name)) and (X[name] % 1 == 0).all():
            notes.append(
                f"Predictor {name!r} was kept as a number, but is named like an "
                "identifier. If it is one, name it as the group or put it in leave_out."
            )
    return notes


def _correlations(X: pd.DataFrame, y: pd.Series) -> Array:
    columns = X.to_numpy() - X.to_numpy().mean(axis=0)
    columns /= np.ptp(columns, axis=0)  # keeps the squares of extreme units finite
    outcome = (y.to_numpy() - y.mean()) / np.ptp(y)
    return outcome @ columns / np.linalg.norm(columns, axis=0) / np.linalg.norm(outcome)


def _listed(names: Iterable[Hashable], most: int = 12) -> str:
    shown = [repr(name) for name in names]
    if len(shown) > most:
        shown[most:] = [f"{len(shown) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
