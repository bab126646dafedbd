"""Say which kind of table this is, and put its rows in an order of our own."""

import numpy as np
import pandas as pd

from qmib.checks import Array, as_list
from qmib.messages.errors import InputError, Question
from qmib.workflow.dependence.kinds.cross_section import CrossSection
from qmib.workflow.dependence.kinds.grouped import Grouped
from qmib.workflow.dependence.kinds.panel import Panel
from qmib.workflow.dependence.kinds.repeated import RepeatedCrossSection
from qmib.workflow.dependence.kinds.series import Series
from qmib.workflow.dependence.model_frame import by_contents
from qmib.workflow.preparing.design.units import LEAST_UNITS
from qmib.workflow.preparing.prepared import Prepared
from qmib.workflow.preparing.time_column import CROWD, clock


def structure_of(data: Prepared) -> CrossSection:
    n = len(data.y)
    times = np.zeros(n) if data.time is None else clock(data.time)
    periods = None if data.time is None else np.unique(times, return_inverse=True)[1]
    labels = None if data.groups is None or data.groups.is_unique else data.groups
    order = _sorted_rows(data, times, labels)
    groups, followed, side_by_side, returning = None, False, 1, 0
    if labels is not None:
        groups = np.empty(n, dtype=int)
        groups[order] = pd.factorize(labels.to_numpy()[order])[0]
        spans = pd.DataFrame({"times": times, "y": data.y.to_numpy()})
        distinct = spans.groupby(groups).nunique()
        followed = bool(distinct["times"].median() > 1 and distinct["y"].max() > 1)
        returning = ((distinct["times"] > 1) & (distinct["y"] > 1)).sum()
        if followed and len(distinct) < LEAST_UNITS:
            side_by_side = len(distinct)

    if periods is None:
        kind = CrossSection if groups is None else Grouped
    elif n < CROWD * side_by_side * (periods.max() + 1):
        kind = Series
    else:
        kind = Panel if followed or returning >= LEAST_UNITS else RepeatedCrossSection
    structure = kind(data, order, groups, periods, times, followed)

    if (count := structure.units.max() + 1) < LEAST_UNITS:
        seen = (
            f"The complete rows hold only {count} {structure.unit}, and resampling "
            f"needs {LEAST_UNITS}."
        )
        role = "group" if structure.unit == "groups" else "time"
        remedy = {role: None, "as_is": as_list(data.settings.get(role))}
        raise InputError(Question(seen, {"To make that column a predictor": remedy}))
    return structure


def _sorted_rows(data: Prepared, times: Array, labels: pd.Series | None) -> Array:
    """Sort by time, by the numbers in each row, and last by the outcome."""
    numbers = [c for n, own in data.terms.items() if n not in data.levels for c in own]
    # Sorting within each row first makes its place independent of the other rows.
    columns = [
        *np.sort(data.X[numbers].to_numpy(), axis=1).T,
        *data.X[by_contents(data.X, data.y.to_numpy())].to_numpy().T,
    ]
    last = [] if labels is None else [pd.factorize(labels.astype(str), sort=True)[0]]
    return np.lexsort([times, *columns, *last, data.y.to_numpy()][::-1])
