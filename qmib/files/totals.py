"""Find rows that summarise the others, and so are not observations."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from qmib.checks import Array
from qmib.files.cells import FEW_LEVELS
from qmib.messages.advice import advise
from qmib.messages.errors import InputError

SUMMARY = re.compile(
    r"(((grand|sub)[- ]?)?totals?( \(.*\)| (for|of|all) .*)?|.* (sub)?total|sum"
    r"|(.* )?(average|avg|mean|median)|overall|world|all( countries| firms| regions)?"
    r"|m(in|ax)imum|std\.?( ?dev)?|(ins)?gesamt|summe|totale)[.:]?",
    re.IGNORECASE,
)
LEAST_ROWS = 6  # with fewer, one row can be the sum of the rest by chance


def drop_totals(
    table: pd.DataFrame, rows: Sequence[int]
) -> tuple[pd.DataFrame, list[str]]:
    """Drop a row that the arithmetic proves is a total, and ask about any other."""
    numbers = table.select_dtypes("number").to_numpy(dtype=float)
    labelled = _call_themselves_summaries(table, numbers)
    proved = _sums_the_rest(numbers, labelled)
    doubtful = (labelled | _holds_the_means(numbers)) & ~proved
    if places := [rows[i] for i in np.flatnonzero(doubtful).tolist()]:
        words = [c for c in table.iloc[doubtful.argmax()] if isinstance(c, str)]
        label = next(filter(SUMMARY.fullmatch, words), next(iter(words), None))
        raise InputError(
            f"Row {places[0]}{f', {label!r},' if label else ''} seems to summarise "
            f"others. Use {advise(skip_rows=places)} to drop every such row, or "
            f"{advise(totals=False)} if all the rows are data."
        )
    notes = [
        f"Row {rows[i]} is the total of the others, and was dropped."
        for i in np.flatnonzero(proved).tolist()
    ]
    return table[~proved], notes


def _call_themselves_summaries(table: pd.DataFrame, numbers: Array) -> Array:
    labelled = np.zeros(len(table), dtype=bool)
    for _, column in table.select_dtypes(exclude=["number", "bool", "boolean"]).items():
        counts = column.value_counts()
        # Among a few answers, such as poor, average and good, it is only one more.
        lists_things = len(counts) > min(FEW_LEVELS, len(table) / 2)
        # Max is also a name, so it counts only beside another such word.
        words = [word for word in map(str, counts.index) if SUMMARY.fullmatch(word)]
        words += [w for w in counts.index if words and str(w).lower() in ("min", "max")]
        for word in words:
            marked = (column == word).to_numpy(dtype=bool)
            is_total = "total" in word.lower() and counts[word] < len(table) / 4
            if lists_things or is_total or _are_subtotals(numbers, marked):
                labelled |= marked
    return labelled


def _are_subtotals(numbers: Array, marked: Array) -> bool:
    """Say whether, in some column, each marked row sums those since the last."""
    ends = np.flatnonzero(marked)
    running = np.nancumsum(np.where(marked[:, None], 0, numbers), axis=0)[ends]
    sums = np.diff(running, axis=0, prepend=0)
    return bool((np.abs(numbers[ends] - sums) < 0.001 * np.abs(sums)).all(axis=0).any())


def _sums_the_rest(numbers: Array, labelled: Array) -> Array:
    matches, tried = np.zeros(len(numbers)), 0
    for cells in numbers.T:
        column = np.where(np.isfinite(cells), cells, 0)
        if np.count_nonzero(column) >= LEAST_ROWS:
            half = column.sum() / 2
            matches += np.abs(column - half) < 0.001 * abs(half)
            tried += 1
    # Rates and years do not add up, so a share of the columns is enough.
    needed = np.full(len(numbers), max(3, tried * 2 / 3))
    needed[[0, -1]] = max(2, tried / 3)
    return matches >= np.where(labelled, 1, needed)


def _holds_the_means(numbers: Array) -> Array:
    """Mark a first or last row whose numbers are all their columns' means."""
    table = pd.DataFrame(numbers).replace([np.inf, -np.inf], np.nan)
    ends = table.iloc[[0, -1]]
    off = ((ends - table.mean()) / table.std()).abs()
    found = np.zeros(len(table), dtype=bool)
    found[[0, -1]] = (off.max(axis=1) < 0.01) & (off.count(axis=1) > 1)
    return found & (len(table) > 2 * LEAST_ROWS)
