"""The prepared rows, and the way from them, or from new rows, to a model's columns."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from qmib.checks import Array
from qmib.files.limits import check_size
from qmib.messages.errors import InputError, Question
from qmib.workflow.dependence.looking_back import Past, Record
from qmib.workflow.dependence.model_frame import Terms
from qmib.workflow.dependence.time_terms import TimeTerms
from qmib.workflow.preparing.prepared import Prepared

LEAST_ROWS = 8  # what the smallest table that is prepared has left after two lags


class History:
    """The rows in their fixed order, without their periods' fixed effects.

    Attributes:
        period_effects: What each period adds to each column. It is not in ``record``.
        record, past: The rows, and a way to look back among them.
        time_terms: The changes, lags and autoregressive terms that ``specify`` chose.
        usable: Marks the rows that have enough earlier periods.
    """

    def __init__(
        self,
        data: Prepared,
        record: Record,
        period_effects: Array,
        specify: Callable[[TimeTerms, Record, Past], TimeTerms],
    ) -> None:
        times, periods = np.unique(record.times, return_inverse=True)
        self.period_effects = period_effects
        self.record = record._replace(values=record.values - period_effects[periods])
        self.past = Past(self.record)
        plain = TimeTerms(
            data.y.name,
            data.terms,
            data.yes is not None,
            times,
            lags=data.lags,
            own_lags=data.lags,
        )
        self.time_terms = specify(plain, self.record, self.past)
        depth = self.time_terms.depth
        self.usable = self.past.reaches(self.record, depth) if depth else periods >= 0
        if (count := int(self.usable.sum())) < LEAST_ROWS:
            seen = (
                f"Only {count} rows have the {depth} earlier periods that their "
                f"changes and lags need, and at least {LEAST_ROWS} must."
            )
            fewer = {"To do without lags": {"lags": 0}} if data.lags else {}
            raise InputError(Question(seen, fewer))
        check_size(count, data.X.shape[1] * (1 + data.lags))

    def modelled(self, rows: Record, past: Past) -> tuple[pd.DataFrame, Terms, Terms]:
        """Return the modelled columns, the candidates, and the autoregressive terms."""
        X, terms = self.time_terms.candidates(rows, past)
        autoregressive, own = self.time_terms.autoregressive(rows, past)
        X = pd.concat([X, autoregressive], axis=1) if own else X
        if not X.columns.is_unique:
            clash = X.columns[X.columns.duplicated()][0]
            raise InputError(
                f"A change or lag would be named {clash!r}. Rename that column."
            )
        return X, terms, own
