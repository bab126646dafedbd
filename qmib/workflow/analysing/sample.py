"""The rows and columns that the lasso is given, in their fixed order."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from qmib.checks import Array, is_constant
from qmib.files.limits import check_size
from qmib.messages.advice import advise
from qmib.messages.errors import InputError
from qmib.methods.engine.recipe import Recipe
from qmib.workflow.analysing.dynamics import Dynamics, Terms, adapt
from qmib.workflow.analysing.past import Past, Record
from qmib.workflow.analysing.structure import Structure, means_by, period_effects
from qmib.workflow.preparing.prepare import Prepared

LEAST_ROWS = 8
ABSORBED = 1e-6  # of a column's spread: less than this is left over from rounding


@dataclass(frozen=True)
class Sample:
    """What is modelled.

    Attributes:
        X, y: The columns, which may have gaps, and the outcome.
        rows: The position of each row in the prepared table.
        blocks, periods: Each row's block of dependent rows, and its period.
        terms: Each term's columns.
        keep, habits: The terms that stay in: the reader's, and the outcome's own.
        model: ``"linear"`` or ``"logistic"``.
    """

    X: pd.DataFrame
    y: Array
    rows: Array
    blocks: Array
    periods: Array | None
    terms: Terms
    keep: list[Hashable]
    habits: list[Hashable]
    model: str

    @cached_property
    def by_name(self) -> pd.DataFrame:
        """The columns sorted by name, so that their order never breaks a tie."""
        return self.X[sorted(self.X, key=str)]

    @property
    def candidates(self) -> list[Hashable]:
        """The terms that the lasso may drop."""
        return [name for name in self.terms if name not in (*self.keep, *self.habits)]

    def columns(self, terms: list[Hashable]) -> list[Hashable]:
        return [column for name in terms for column in self.terms[name]]

    def in_model(self, coefficients: pd.DataFrame) -> pd.DataFrame:
        """Say, for each row of coefficients, which terms are in the model."""
        owner = {column: name for name, own in self.terms.items() for column in own}
        return (coefficients != 0).T.groupby(owner, sort=False).any().T

    def recipe(
        self, columns: list[Hashable], penalty: str, alpha: float | None
    ) -> Recipe:
        present = set(columns)
        terms = {name: own for name, own in self.terms.items() if own[0] in present}
        keep = [name for name in (*self.keep, *self.habits) if name in terms]
        alpha = alpha if penalty == "elastic_net" else None
        return Recipe.checked(columns, penalty, alpha, self.model, terms, keep)

    def half(self, chosen: Array, shocks: bool) -> "Sample":
        """Return the marked rows, with nothing of the others left in their periods."""
        X, y = self.X[chosen].reset_index(drop=True), self.y[chosen]
        periods = None if self.periods is None else self.periods[chosen]
        if shocks and periods is not None:
            X = X - means_by(X.to_numpy(), periods)[periods]
            if self.model == "linear":
                y = y - means_by(y, periods)[periods, 0]
        blocks = np.unique(self.blocks[chosen], return_inverse=True)[1]
        rows = self.rows[chosen]
        return replace(self, X=X, y=y, rows=rows, blocks=blocks, periods=periods)


def without_time(data: Prepared) -> str:
    """Give the settings under which the periods play no part."""
    unnamed: dict[str, None] = {"time": None} if data.time_named else {}
    return advise(**unnamed, as_is=list(data.time_columns))


class History:
    """The prepared rows, with what is needed to turn them, or new rows, into a sample.

    Attributes:
        shocks: What each period adds to each column. It is not in ``record``.
        record, past: The rows in their fixed order, and a way to look back among them.
        usable: Marks the rows that have enough earlier periods.
    """

    def __init__(self, data: Prepared, structure: Structure) -> None:
        self.data, self.structure, order = data, structure, structure.order
        terms = data.terms
        X = data.X[[column for own in terms.values() for column in own]]
        values = np.column_stack([data.y, X])[order]
        self.spread = np.nan_to_num(
            np.nanmax(values, axis=0) - np.nanmin(values, axis=0)
        )
        groups = 0 * order if structure.groups is None else structure.groups[order]
        times = structure.times[order]
        distinct, periods = np.unique(times, return_inverse=True)

        self.shocks = np.zeros((len(distinct), values.shape[1]))
        if structure.shocks:
            apart = groups if structure.within else None
            self.shocks = period_effects(values, periods, apart).copy()
            self.shocks[:, 0] *= data.yes is None
            values = values - self.shocks[periods]
        if data.lags and not (structure.series or structure.within):
            raise InputError(
                "lags needs to know which earlier row goes with each row. Name the "
                "columns of both the time and the units (as group), or use no lags."
            )
        # With no group to look back in, a series looks back on all of its rows.
        own = structure.within or structure.groups is None
        self.record = Record(values, groups if own else 0 * groups, times)
        self.past = Past(self.record)
        plain = Dynamics(data.y.name, terms, data.yes is not None, distinct)
        plain = replace(plain, lags=data.lags, own_lags=data.lags)
        self.dynamics = adapt(plain, self.record, self.past, structure)
        depth = self.dynamics.depth
        self.usable = self.past.reaches(self.record, depth) if depth else order >= 0
        if self.usable.sum() < LEAST_ROWS:
            raise InputError(
                f"Only {self.usable.sum()} rows have the {depth} earlier periods that "
                f"their changes and lags need, and at least {LEAST_ROWS} must."
            )
        check_size(int(self.usable.sum()), X.shape[1] * (1 + data.lags))

    def modelled(self, rows: Record, past: Past) -> tuple[pd.DataFrame, Terms, Terms]:
        """Return the modelled columns, the candidates' terms and the habits'."""
        X, terms = self.dynamics.candidates(rows, past)
        habits, own = self.dynamics.habits(rows, past)
        X = pd.concat([X, habits], axis=1) if own else X
        if not X.columns.is_unique:
            clash = X.columns[X.columns.duplicated()][0]
            raise InputError(
                f"A change or lag would be named {clash!r}. Rename that column."
            )
        return X, terms, own

    def sample(self) -> Sample:
        rows, structure = self.record.take(self.usable), self.structure
        X, terms, habits = self.modelled(rows, self.past)
        y = self.dynamics.measured(rows, self.past)[:, 0]
        if np.ptp(y) <= ABSORBED * self.spread[0] or is_constant(y):
            raise InputError(
                f"Nothing is left of the outcome {self.data.y.name!r} to explain, once "
                "its periods and its own past are allowed for."
            )
        columns = [column for own in self.dynamics.terms.values() for column in own]
        spread = pd.Series(
            {
                form: size
                for column, size in zip(columns, self.spread[1:], strict=True)
                for form in self.dynamics.forms_of(column)
            }
        )
        left = X.max() - X.min() > ABSORBED * spread.reindex(X.columns, fill_value=-1)
        if not left.all():
            X = X.drop(columns=left.index[~left])
            terms = {name: [c for c in own if left[c]] for name, own in terms.items()}
            terms = {name: own for name, own in terms.items() if own}
        if not terms:
            raise InputError(
                "No predictor varies, once periods and groups are allowed for. To "
                f"compare the groups with each other, use {without_time(self.data)}."
            )
        positions = structure.order[self.usable]
        return Sample(
            X=X,
            y=y,
            rows=positions,
            blocks=np.unique(structure.blocks[positions], return_inverse=True)[1],
            periods=None if structure.periods is None else structure.periods[positions],
            terms=terms | habits,
            keep=[name for name in self.data.keep if name in terms],
            habits=list(habits),
            model="linear" if self.data.yes is None else "logistic",
        )
