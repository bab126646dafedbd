"""What the search for units and periods starts from, and what it returns."""

from collections.abc import Hashable
from typing import NamedTuple

import pandas as pd

from qmib.workflow.preparing.column_readers import Columns
from qmib.workflow.preparing.detecting.axes import find_axes
from qmib.workflow.preparing.detecting.rank_tests import (
    ranks,
)
from qmib.workflow.preparing.roles import Roles
from qmib.workflow.preparing.screening import why_unusable
from qmib.workflow.preparing.time_column import Calendar


class Dependence(NamedTuple):
    """What groups the rows, and whether it is only a label; and what orders them."""

    groups: pd.Series | None
    is_label: bool
    time: list[Hashable]
    times: pd.Series | None = None
    calendar: Calendar | None = None

    @property
    def labels(self) -> list[Hashable]:
        """The columns that are therefore no predictors."""
        is_unit = self.is_label and self.groups is not None
        return [*self.time, *[getattr(self.groups, "name", None)] * is_unit]


class SearchSpace:
    """The rows that have an outcome, ``y``, and the columns whose part is open."""

    def __init__(
        self, columns: Columns, y: pd.Series, roles: Roles, times: pd.Series | None
    ) -> None:
        self.columns, self.y, self.roles = columns, ranks(y), roles
        self.index = y.index
        self.named = None if roles.group is None else columns[roles.group]
        settled = {roles.group, *roles.time, *roles.vouched}
        self.free = {n: c for n, c in columns.items() if n not in settled}
        timely = {n: c for n, c in self.free.items() if n not in roles.categories}
        timely |= {name: columns[name] for name in roles.time}
        self.axes = find_axes(timely, roles.time, times)
        aside = {roles.group, *roles.time, *roles.leave_out}
        self.predictors = {
            name: column
            for name, column in columns.items()
            if name not in aside and not why_unusable(column)
        }

    def numbers(self, *but: Hashable) -> pd.DataFrame:
        own = {
            n: c
            for n, c in self.predictors.items()
            if c.dtype == float and n not in but
        }
        return pd.DataFrame(own, self.index)
