"""Code new rows exactly as the fitted rows were coded, and predict them."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from qmib.checks import Array, as_list
from qmib.files.source import Source, source_of
from qmib.messages.errors import InputError
from qmib.messages.phrases import listed
from qmib.methods.design import imputed
from qmib.methods.penalised import Fit
from qmib.workflow.dependence.kinds.cross_section import CrossSection
from qmib.workflow.dependence.lags import Past, Record
from qmib.workflow.preparing.columns import Named
from qmib.workflow.preparing.predictors import encode
from qmib.workflow.preparing.prepare import Prepared
from qmib.workflow.preparing.times import clock, read_times
from qmib.workflow.preparing.values import (
    as_levels,
    missing_codes,
    name_cell,
    numbers_or_text,
)


def predict_rows(structure: CrossSection, fit: Fit, table: pd.DataFrame) -> pd.Series:
    history, frame = structure.history, structure.frame
    rows = _record(structure, fit, table)
    known, time_terms = history.record, history.time_terms
    # A period is like the latest one that the fit has seen.
    period = (time_terms.times.searchsorted(rows.times, side="right") - 1).clip(min=0)
    rows = rows._replace(values=rows.values - history.period_effects[period])
    means = frame.X.mean()
    # What the outcome gains in a period when no predictor changes.
    moving = [column for column in structure.data.X if column in frame.X]
    drift = frame.y.mean() - means[moving] @ fit.coef[moving]

    def predict(part: Record, past: Past) -> Array:
        X = history.modelled(part, past)[0][frame.X.columns]
        predicted = fit.predict(imputed(X.to_numpy(), means.to_numpy()[None]))
        if time_terms.yes_or_no:
            return predicted
        if time_terms.start == "last" and not time_terms.uneven:
            predicted += (time_terms.elapsed(part, past) - 1) * drift
        return time_terms.starts(part, past)[:, 0] + predicted

    later = (rows.times > time_terms.times[-1]) & (time_terms.depth > 0)
    rows.values[~later, 0] = predict(rows.take(~later), history.past)
    # Each later period builds on the predictions before it.
    for time in np.unique(rows.times[later]):
        now = rows.times == time
        rows.values[now, 0] = predict(rows.take(now), Past(known))
        known = known.followed_by(rows.take(now))
    predicted = rows.values[:, 0] + history.period_effects[period, 0]
    if time_terms.yes_or_no and structure.fixed_effects:
        predicted = expit(
            logit(predicted) + _log_odds_of_periods(structure, fit)[period]
        )
    return pd.Series(predicted, table.index, name=structure.data.y.name)


def _log_odds_of_periods(structure: CrossSection, fit: Fit) -> Array:
    """Return what each period adds to the log odds, shrunk a little to stay finite."""
    history, frame = structure.history, structure.frame
    assert frame.periods is not None
    fitted, count = (
        logit(fit.predict(imputed(frame.X.to_numpy()))),
        len(history.period_effects),
    )
    offsets = np.zeros(count)
    for _ in range(50):
        chance = expit(fitted + offsets[frame.periods])
        pull = np.bincount(frame.periods, frame.y - chance, count) - offsets / 4
        weight = np.bincount(frame.periods, chance * (1 - chance), count) + 1 / 4
        offsets += np.clip(pull / weight, -1, 1)
    return offsets


def _record(structure: CrossSection, fit: Fit, table: pd.DataFrame) -> Record:
    data, history, n = structure.data, structure.history, len(table)
    if not isinstance(table, pd.DataFrame):
        raise InputError(
            "Give the new rows as a DataFrame, such as read_table returns."
        )
    selected = set(fit.selected_terms)
    used = [
        name for name in data.terms if selected & set(history.time_terms.forms_of(name))
    ]
    timed = structure.fixed_effects or history.time_terms.uses_time
    roles = data.time_columns if timed else []
    groups = data.groups if structure.within else None
    needed = [*used, *roles, *([] if groups is None else [groups.name])]
    if absent := [name for name in needed if name not in table.columns]:
        raise InputError(f"The model needs {listed(absent)}, which the new rows lack.")
    if repeated := [name for name in needed if table[name].ndim > 1]:
        raise InputError(
            f"The new rows have more than one column named {listed(repeated)}."
        )

    columns: Named = dict.fromkeys(data.terms, pd.Series(np.nan, table.index))
    for name in used:
        columns[name] = _like(data, table[name], source_of(table))
    X = encode(columns, {name: data.levels.get(name, []) for name in data.terms})
    codes = np.zeros(n, dtype=int)
    if groups is not None:
        fitted = as_levels(groups.iloc[structure.order])
        both = pd.concat([fitted, as_levels(table[groups.name])])
        codes = pd.factorize(both, use_na_sentinel=False)[0][len(fitted) :]
    times = _times(structure, table, roles) if roles and n else np.zeros(n)
    return Record(np.column_stack([np.full(n, np.nan), X]), codes, times)


def _like(data: Prepared, cells: pd.Series, origin: object) -> pd.Series:
    """Read a column as its namesake was read in the fitted table."""
    unit, fitted_unit = (
        source.notations[str(cells.name)].unit if isinstance(source, Source) else ""
        for source in (origin, data.source)
    )
    if levels := data.levels.get(cells.name):
        # In a file of its own, 007, 1A or TRUE may have been read as another type.
        spellings = {_plain(level): level for level in levels}
        text = as_levels(cells)
        respelt = text.map(
            lambda t: spellings.get(_plain(t + unit)), na_action="ignore"
        )
        return text.where(text.isin(levels) & (not unit), respelt)
    if unit and fitted_unit not in ("", unit):
        raise InputError(
            f"Column {cells.name!r} is in {unit!r}, but was in {fitted_unit!r} when "
            "the model was fitted. Convert it."
        )
    column = numbers_or_text(cells.astype(object))
    if column.dtype != float:
        numbers = pd.to_numeric(column, errors="coerce").astype(object)
        column = numbers.where(numbers.notna() | column.isna(), column)
    if (
        bad := column.map(lambda cell: isinstance(cell, str) or np.isinf(cell)).astype(
            bool
        )
    ).any():
        raise InputError(
            f"Column {cells.name!r} held numbers when the model was fitted, but "
            f"{name_cell(column, bad)}."
        )
    column = column.astype(float)
    codes = data.missing_codes.get(cells.name, [])
    if cells.name not in as_list(data.settings.get("as_is")):
        codes = codes + missing_codes(pd.concat([data.X[cells.name], column]))
    return column.mask(column.isin(codes))


def _plain(level: str) -> str:
    return level.lstrip("0").lower().replace(" ", "")


def _times(
    structure: CrossSection, table: pd.DataFrame, names: list[Hashable]
) -> Array:
    fitted, times = (
        structure.data.time,
        read_times(table, names, structure.data.settings.get("day_first")),
    )
    assert fitted is not None
    if isinstance(fitted.dtype, pd.CategoricalDtype):
        times = times.where(times.isin(fitted.cat.categories)).astype(fitted.dtype)
    elif (times.dtype.kind in "iuf") != (fitted.dtype.kind in "iuf"):
        raise InputError(
            f"Write {listed(names)} as it was written in the fitted table."
        )
    if times.isna().any():
        raise InputError(
            f"Every new row needs its time, but in {listed(names)} "
            f"{name_cell(table[names[0]], times.isna())}."
        )
    return clock(times)
