"""Choose the rows, and ask before missing values cost most of them."""

from collections.abc import Hashable

import pandas as pd

from qmib.checks import Array
from qmib.messages.advice import Settings, advise
from qmib.messages.errors import InputError, Question
from qmib.messages.phrases import listed, number
from qmib.workflow.preparing.column_readers import Columns
from qmib.workflow.preparing.roles import Roles

MIN_ROWS = 10  # one for each fold
MANY = 0.1  # a share of the rows that is worth a remark, or makes a column sparse
SHOWN = 5  # the columns named in a note


def choose_rows(
    predictors: Columns, required: list[pd.Series], roles: Roles, fill_gaps: bool
) -> tuple[Array, list[str]]:
    """Mark the rows to use, and say what was dropped. ``required`` starts with y.

    With ``fill_gaps``, only a missing outcome, group or time costs its row.
    """
    needed = pd.concat(required, axis=1).isna()
    usable = ~needed.any(axis=1).to_numpy()
    missing = pd.DataFrame({n: c.isna() for n, c in predictors.items()}, needed.index)
    complete = usable & ~missing.any(axis=1).to_numpy()
    # An effect is estimated on complete rows, whatever is imputed for the prediction.
    if not fill_gaps or roles.effect_of is not None:
        _check_enough(missing[usable], roles, "rows", MIN_ROWS)
        y = required[0]
        for value in (0, 1) if y.nunique() == 2 else ():
            what = f"rows with a {('no', 'yes')[value]}"
            _check_enough(missing[usable & (y == value)], roles, what, 0)
    rows = usable if fill_gaps else complete
    lost = needed if fill_gaps else pd.concat([needed, missing], axis=1)
    notes = [_dropped(lost, required[0], rows, predictors.keys() - roles.wanted)]
    fewest = (rows if roles.effect_of is None else complete).sum()
    if fewest < MIN_ROWS:
        seen = f"At least {MIN_ROWS} complete rows are needed, but the table has"
        why = notes[0] if fewest == rows.sum() else "An effect uses no imputed value."
        raise InputError(f"{seen} {fewest}. {why}")
    if imputed := int((rows & ~complete).sum()):
        notes = notes * (not rows.all()) + [
            f"{imputed:,} of the {rows.sum():,} rows have missing predictors. Each is "
            "imputed with its column's mean in the rows that the model is fitted to, "
            "in every fold afresh. That suits prediction, but blurs the coefficients."
        ]
    elif rows.sum() < (1 - MANY) * usable.sum():
        notes.append(
            f"With {advise(fill_gaps=True)}, {usable.sum():,} rows would be used. Each "
            "missing value is then imputed, which suits prediction."
        )
    return rows, notes


def _check_enough(missing: pd.DataFrame, roles: Roles, what: str, least: int) -> None:
    """Ask if the columns in doubt leave too few rows, or at most half of them."""
    settled = missing.columns.isin(roles.vouched)
    missing = missing.loc[~missing.loc[:, settled].any(axis=1), ~settled]
    total, kept = len(missing), int((~missing.any(axis=1)).sum())
    if kept == total or kept > total / 2 and kept >= least:
        return
    # The sparsest columns go first, until half of the rows are back and none is sparse.
    shares = _most_first(missing.mean())
    back = (~missing[shares.index[::-1]]).cummin(axis=1).sum()[shares.index]
    goes = (back <= total / 2) | (back < least) | (shares > MANY)
    sparse: list[Hashable] = list(shares.index[goes])
    regained = int((~missing.drop(columns=sparse).any(axis=1)).sum())
    remedies: dict[str, Settings] = {}
    if len(sparse) < len(settled):
        remedies[f"To have {regained:,} {what} without those columns"] = {
            "leave_out": sparse
        }
    if roles.effect_of is None:
        impute = {"To impute what is missing": {"fill_gaps": True}}
        remedies = impute | remedies if goes.mean() > 0.5 else remedies | impute
    if kept >= MIN_ROWS:
        remedies[f"To study just those {kept:,} {what}"] = {"as_is": sparse}
    seen = (
        f"Missing values leave only {kept:,} of {total:,} {what} complete, mostly "
        f"because of {listed(sparse)}."
    )
    raise InputError(Question(seen, remedies))


def _most_first(counts: pd.Series) -> pd.Series:
    by_name = counts.sort_index(key=lambda names: names.map(str))
    return by_name.sort_values(ascending=False, kind="stable")


def _dropped(
    missing: pd.DataFrame, y: pd.Series, rows: Array, spare: set[Hashable]
) -> str:
    if rows.all():
        return f"All {len(rows):,} rows are complete."
    counts = _most_first(missing.sum())[:SHOWN]
    worst = ", ".join(
        f"{name!r} ({count:,})" for name, count in counts.items() if count
    )
    note = (
        f"Dropped {(~rows).sum():,} of {len(rows):,} rows for missing values, leaving "
        f"{rows.sum():,}. The most values are missing in {worst}."
    )
    only = missing[missing.sum(axis=1) == 1].sum()[counts.index]
    if (costliest := only.idxmax()) in spare and only.max() > MANY * rows.sum():
        note += (
            f" Leaving out {costliest!r} would bring back {only.max():,} rows: "
            f"{advise(leave_out=[costliest])}."
        )
    if rows.any() and y[~rows].count():
        note += (
            f" The results describe the complete rows only: the outcome averages "
            f"{number(y[rows].mean())} in them, and {number(y[~rows].mean())} "
            "in the others."
        )
    return note
