"""Lags: look up what came before each row, in its own group."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from qmib.checks import Array


class Record(NamedTuple):
    """Rows of the outcome (column 0) and the predictors, with groups and times."""

    values: Array
    groups: Array
    times: Array

    def take(self, rows: Array) -> "Record":
        return Record(*(part[rows] for part in self))

    def followed_by(self, later: "Record") -> "Record":
        return Record(*(np.concatenate(pair) for pair in zip(self, later, strict=True)))


class Past:
    """Each group's values in each period of a record, averaged if it has several rows.

    A row with no such past gets its group's next period instead, and a row of a new
    group gets the overall means of the ``fitted`` rows, whatever else is new.
    """

    def __init__(self, record: Record, fitted: "Past | None" = None) -> None:
        self.times = np.unique(record.times)
        self.cells = pd.DataFrame(record.values).groupby(self._keys(record)).mean()
        self.keys = self.cells.index.to_numpy()
        self.groups = self.keys // (len(self.times) + 1)
        self.means: Array = fitted.means if fitted else self.cells.mean().to_numpy()
        self.end: float = fitted.end if fitted else self.times[-1]

    def reaches(self, rows: Record, lag: int) -> Array:
        """Mark the rows whose group has at least ``lag`` earlier periods."""
        return self._own(rows, self.keys.searchsorted(self._keys(rows)) - lag)

    def last(self, rows: Record, lag: int = 1) -> Array:
        """Return the values ``lag`` periods before each row."""
        return self._values[self._places(rows, lag)]

    def last_time(self, rows: Record) -> Array:
        """Return the time of the period before each row."""
        times = self.times[self.keys % (len(self.times) + 1)]
        return np.r_[times, self.end][self._places(rows, 1)]

    def average(self, rows: Record, lag: int = 1) -> Array:
        """Return the means over every period up to that one."""
        return self._averages[self._places(rows, lag)]

    @cached_property
    def _values(self) -> Array:
        return np.vstack([self.cells, self.means])

    @cached_property
    def _averages(self) -> Array:
        sums = self.cells.fillna(0).groupby(self.groups).cumsum()
        counts = self.cells.notna().groupby(self.groups).cumsum()
        return np.vstack([sums / counts, self.means])

    def _keys(self, rows: Record) -> Array:
        return rows.groups * (len(self.times) + 1) + self.times.searchsorted(rows.times)

    def _places(self, rows: Record, lag: int) -> Array:
        before = self.keys.searchsorted(self._keys(rows)) - lag
        after = self.keys.searchsorted(self._keys(rows), side="right")
        nearest = np.where(self._own(rows, after), after, -1)
        return np.where(self._own(rows, before), before, nearest)

    def _own(self, rows: Record, places: Array) -> Array:
        """Mark the places that exist, and belong to their row's group."""
        inside = places.clip(0, len(self.keys) - 1)
        return (places == inside) & (self.groups[inside] == rows.groups)
