"""Code new rows exactly as the fitted rows were coded, and predict them."""

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from qmib.checks import Array
from qmib.files.source import source_of
from qmib.messages.errors import InputError
from qmib.messages.phrases import listed
from qmib.methods.design import imputed
from qmib.methods.penalised import Fit
from qmib.workflow.dependence.kinds.cross_section import CrossSection
from qmib.workflow.dependence.looking_back import Past, Record
from qmib.workflow.preparing.column_readers import (
    as_levels,
    name_cell,
)
from qmib.workflow.preparing.prepared import Prepared
from qmib.workflow.preparing.time_column import clock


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
        rows.values[now, 0] = predict(rows.take(now), Past(known, history.past))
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
    data, time_terms, n = structure.data, structure.history.time_terms, len(table)
    if not isinstance(table, pd.DataFrame):
        raise InputError("Give the new rows as a DataFrame, or as the path of a file.")
    selected = set(fit.selected_terms)
    used = [name for name in data.terms if selected & set(time_terms.forms_of(name))]
    timed = data.time_columns if structure.fixed_effects or time_terms.uses_time else []
    groups = data.groups if structure.within else None
    needed = [*used, *timed, *([] if groups is None else [groups.name])]
    if absent := [name for name in needed if name not in table.columns]:
        raise InputError(f"The model needs {listed(absent)}, which the new rows lack.")
    if repeated := [name for name in needed if table[name].ndim > 1]:
        raise InputError(
            f"The new rows have more than one column named {listed(repeated)}."
        )
    table = _with_units(table, data)
    X = data.encoder.transform(table, used).reindex(columns=data.X.columns)
    codes = np.zeros(n, dtype=int)
    if groups is not None:
        fitted = as_levels(groups.iloc[structure.order])
        codes = pd.concat([fitted, as_levels(table[groups.name])]).factorize()[0]
        # A row with no group is a group by itself.
        codes = np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)[
            len(fitted) :
        ]
    times = _times(data, table) if timed and n else np.zeros(n)
    return Record(np.column_stack([np.full(n, np.nan), X]), codes, times)


def _with_units(table: pd.DataFrame, data: Prepared) -> pd.DataFrame:
    """Put back any other unit that ``read_table`` took off, for the encoder to see."""
    source, table = source_of(table), table.copy(deep=False)
    table.attrs = {}
    for name, reader in data.encoder.readers.items():
        own = source.notations.get(str(name)) if source and name in table else None
        fitted = reader.notation.unit if reader.notation else None
        if own and own.unit and fitted not in ("", own.unit):
            table[name] = as_levels(table[name]) + f" {own.unit}"
    return table


def _times(data: Prepared, table: pd.DataFrame) -> Array:
    assert data.calendar is not None
    name = data.time_columns[0]
    if data.source and name in data.source.notations:
        table[name] = data.source.notations[str(name)].dates(table[name])
    if (unread := (times := data.calendar.read(table)).isna()).any():
        raise InputError(
            f"Every new row needs its time, written as in the fitted table, but in "
            f"{listed(data.time_columns)} {name_cell(table[name], unread)}."
        )
    return clock(times)
