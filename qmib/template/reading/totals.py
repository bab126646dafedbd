"""Find rows that summarise the others, and so are not observations."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from qmib.checks import Array
from qmib.template.advice import advise

SUMMARY = re.compile(
    r"((grand|sub)[- ]?)?totals?(:| \(.*\)| (for|of|all) .*)?|.* (sub)?total|sum"
    r"|average|mean|median|overall|world|all( countries| firms| regions)?"
    r"|gesamt|summe|totale",
    re.IGNORECASE,
)
LEAST_ROWS = 6  # with fewer, one row can be the sum of the rest by chance


def drop_totals(
    table: pd.DataFrame, rows: Sequence[int]
) -> tuple[pd.DataFrame, list[str]]:
    """Drop a row that the arithmetic proves is a total, and ask about any other."""
    labels = _summary_labels(table)
    numbers = table.select_dtypes("number").to_numpy(dtype=float)
    proved = _sums_the_rest(numbers, labels.notna().to_numpy())
    if (doubtful := labels.notna() & ~proved).any():
        places = [rows[i] for i in np.flatnonzero(doubtful).tolist()]
        raise ValueError(
            f"Row {places[0]}, {labels[doubtful].iloc[0]!r}, seems to summarise "
            f"others. Use {advise(skip_rows=places)} to drop every such row, or rename "
            "it in the file if it is data."
        )
    notes = [
        f"Row {rows[i]} is the total of the others, and was dropped."
        for i in np.flatnonzero(proved).tolist()
    ]
    return (table[~proved].reset_index(drop=True) if notes else table), notes


def _summary_labels(table: pd.DataFrame) -> pd.Series:
    """Return the word by which each row calls itself a summary, if it does."""
    labels = pd.Series(None, table.index, dtype=object)
    for _, column in table.select_dtypes(exclude=["number", "bool", "boolean"]).items():
        counts = column.value_counts()
        # Among a few answers, such as poor, average and good, it is only one more.
        lists_things = len(counts) > min(12, len(table) / 2)
        for word in counts.index:
            if SUMMARY.fullmatch(str(word)) and (
                lists_things
                or "total" in str(word).lower()
                and counts[word] < len(table) / 4
            ):
                labels[column == word] = word
    return labels


def _sums_the_rest(numbers: Array, labelled: Array) -> Array:
    matches, tried = np.zeros(len(numbers)), 0
    for cells in numbers.T:
        column = np.where(np.isfinite(cells), cells, 0)
        if np.count_nonzero(column) >= LEAST_ROWS:
            half = column.sum() / 2
            matches, tried = (
                matches + (np.abs(column - half) < 0.001 * abs(half)),
                tried + 1,
            )
    # Rates and years do not add up, so a share of the columns is enough.
    return matches >= np.where(labelled, 1, max(2, tried / 3))
