"""Name the columns, and tell the rows that describe them from rows of data."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, takewhile, zip_longest
from math import prod
from typing import NamedTuple

from qmib.files.column_types import Cell, is_number, is_word
from qmib.files.date_formats import DATE
from qmib.files.limits import MARGIN
from qmib.messages.advice import Settings
from qmib.messages.errors import InputError, Question

MOST_DESCRIPTIONS = 3  # one more than Qualtrics and FRED-QD write
LEAST_KEYS = 6  # fewer cells may all differ by chance
UNLIKELY = 0.001  # so that about one plain table in 1,000 is asked about
YEAR = re.compile(r"(1[89]|20)\d\d")
# What numbers a row: a date, a period such as 1959Q1 or 1959:01, or a whole number.
KEY = re.compile(rf"{DATE.pattern}|\d+|\d{{4}}\D{{1,2}}\d\d?|[Qq]\d\D?\d{{4}}")
DIGIT = re.compile(r"\d(\.0+)?")


class Row(NamedTuple):
    """A row's cells and its number in the file, counted from 1."""

    number: int
    cells: list[Cell]

    @property
    def filled(self) -> int:
        """The number of cells that are not empty."""
        return len(self.cells) - self.cells.count("")


def as_name(cell: Cell) -> str:
    return " ".join(str(cell).split())


def split_header(
    header: Row, body: list[Row], sure: bool, ask: bool
) -> tuple[Row, list[Row], list[Row]]:
    """Return the names, any rows of units, questions or codes, and the data.

    ``sure`` says that the reader chose the header, and ``ask`` that a row which might
    be data is to be asked about, and not kept.
    """
    # Beyond the first few rows, a column of numbers or dates has nothing else in it.
    sample = body[min(MOST_DESCRIPTIONS, len(body) // 2) : MARGIN]
    columns = list(zip_longest(*(row.cells for row in sample), fillvalue=""))
    numeric = {
        j: cells
        for j, cells in enumerate(columns[: len(header.cells)])
        if any(map(is_number, cells)) and not any(map(is_word, cells))
    }
    top = body[: min(MOST_DESCRIPTIONS, len(body) - 1)]
    # A row is labelled in its column of dates, or else in the first.
    dated = (j for j, c in enumerate(columns) if all(map(DATE.fullmatch, map(str, c))))
    key = next(dated, 0)
    kinds = {row.number: _kind_of(row, key, columns[key], numeric) for row in top}
    extra = list(takewhile(lambda row: kinds[row.number] != "data", top))
    if doubtful := [row.number for row in extra if kinds[row.number] == "doubtful"]:
        if ask:
            seen = f"Row {doubtful[0]} is unlike the rows of data beneath it."
            remedies: dict[str, Settings] = {
                "If it holds codes or a summary": {"skip_rows": doubtful},
                "If all the rows are data": {"totals": False},
            }
            raise InputError(Question(seen, remedies))
        extra = [row for row in extra if row.number < doubtful[0]]
    data = body[len(extra) :]

    names = [str(header.cells[j]) for j in numeric]
    is_years = all(map(YEAR.fullmatch, filter(None, names)))
    if not (sure or is_years or re.search(r"[^\W\d]", "".join(names))):
        raise InputError(
            Question(
                f"Row {header.number} holds numbers where the column names should be. "
                "Add a row of names if there is none.",
                {"If they are the names": {"header_row": header.number}},
            )
        )
    if not extra or kinds[extra[0].number] != "words":
        return header, extra, data
    second = extra[0]
    could_name = not sure and len(extra) == 1 and _could_name(second)
    if any(_shared(header, second)):  # the first row only groups the columns
        return second if could_name else joined(header, second), extra[1:], data
    if could_name:
        raise InputError(
            Question(
                f"Rows {header.number} and {second.number} both look like names.",
                {
                    "To keep the first": {"skip_rows": [second.number]},
                    "To keep the second": {"header_row": second.number},
                },
            )
        )
    return header, extra, data


def _kind_of(
    row: Row, key: int, keys: Sequence[Cell], numeric: dict[int, tuple[Cell, ...]]
) -> str:
    """Say whether a row holds "words", "codes" or "data", or is "doubtful"."""
    own = {j: row.cells[j] for j in numeric if j < len(row.cells)}
    if row.cells == [f"({j})" for j in range(1, len(row.cells) + 1)]:
        return "codes"
    numbers = {j: str(cell) for j, cell in own.items() if is_number(cell)}
    if not numbers and len(own) > 1 and any(map(is_word, own.values())):
        return "words"

    label = str(row.cells[key]) if key < len(row.cells) else ""
    others = list(map(str, keys))
    is_keyed = len(set(others)) >= LEAST_KEYS and all(map(KEY.fullmatch, others))
    if key in numeric:  # a word or an empty cell among other numbers is a missing value
        is_keyed &= len(set(others)) == len(others) or all(map(YEAR.fullmatch, others))
    if is_keyed and KEY.fullmatch(label):
        return "data"
    has_colon = label.endswith(":") and not any(each.endswith(":") for each in others)
    is_undated = is_keyed and not re.search(r"\d", label)
    is_labelled = is_word(label) and (has_colon or is_undated)
    if not numbers or not all(map(DIGIT.fullmatch, numbers.values())):
        return "doubtful" if is_labelled else "data"
    # Codes are single digits. How often would a row of these columns be so?
    chance = prod(
        (1 + sum(bool(DIGIT.fullmatch(str(cell))) for cell in numeric[j]))
        / (1 + len(numeric[j]) - numeric[j].count(""))
        for j in numbers
    )
    is_unlabelled = label == "" and "" not in others
    if is_labelled or (is_unlabelled and chance < UNLIKELY):
        return "codes"
    # A row of zeros or ones may be where every series starts.
    is_odd = chance < UNLIKELY and len(set(numbers.values())) > 1
    return (
        "doubtful" if is_odd or (is_unlabelled and is_keyed and chance < 1) else "data"
    )


def _could_name(row: Row) -> bool:
    """Names are all different, and not in brackets or questions. One may be missing."""
    names = [
        cell for cell in row.cells[1:] if is_word(cell) and str(cell)[-1] not in ")]?"
    ]
    return len(set(names)) == len(row.cells) - 1


def _groups(header: Row, second: Row) -> list[tuple[str, str]]:
    """Pair two rows' cells. A name in the first reaches over its empty neighbours."""
    pairs = zip_longest(map(str, header.cells), map(str, second.cells), fillvalue="")
    return list(
        accumulate(pairs, lambda last, own: (own[0] or own[1] and last[0], own[1]))
    )


def _shared(header: Row, second: Row) -> list[bool]:
    """Mark the columns that share their name in the first row with another."""
    groups = _groups(header, second)
    counts = Counter(group for group, _ in groups if group)
    return [counts[group] > 1 for group, _ in groups]


def joined(header: Row, second: Row) -> Row:
    """Name the columns from two rows, using both only where one would not be enough."""
    names: list[Cell] = [
        f"{group} {own}" if is_shared else group or own
        for (group, own), is_shared in zip(
            _groups(header, second), _shared(header, second), strict=True
        )
    ]
    return Row(second.number, names)
