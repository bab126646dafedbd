"""Find the table among a file's rows: its names, its data, and what is neither."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from qmib.files.cells import Cell, is_number, is_word
from qmib.files.dates import DATE
from qmib.files.limits import check_size
from qmib.messages.advice import advise
from qmib.messages.errors import InputError

# Titles, the header and footnotes are expected to fit in this many rows.
MARGIN = 100
FOOTNOTE = re.compile(r"[#*`]|(sources?|notes?)\b|.*: ", re.IGNORECASE)


class Row(NamedTuple):
    """A row's cells and its number in the file, counted from 1."""

    number: int
    cells: list[Cell]

    @property
    def filled(self) -> int:
        """The number of cells that are not empty."""
        return len(self.cells) - self.cells.count("")


def find_columns(
    rows: Iterable[Row],
    header_row: int | None,
    skip_rows: Collection[int],
    pad_rows: bool,
) -> tuple[dict[str, Sequence[Cell]], list[int], list[str]]:
    """Return each column's cells by name, the numbers of their rows, and any notes."""
    header, body = _find_table(_collect(rows, skip_rows), header_row)
    if all(
        len(row.cells) == len(header.cells) + 1 and row.cells[-1] != ""
        for row in body[:MARGIN]
    ):
        header.cells.insert(0, "")  # as R writes its row names
    header, extra, body = _second_headers(header, body, sure=header_row is not None)
    _check_lengths(header, body, pad_rows)
    columns = _name_columns(header, body)
    check_size(len(body), len(columns))
    notes = [
        f"Row {row.number} describes the columns, and was dropped." for row in extra
    ]
    return columns, [row.number for row in body], notes


def _collect(rows: Iterable[Row], skip_rows: Collection[int]) -> list[Row]:
    """Keep the rows with something in them, stopping as soon as there are too many."""
    kept = []
    for row in rows:
        if row.filled and row.number not in skip_rows:
            kept.append(row)
            check_size(len(kept), len(row.cells), MARGIN)
    if not kept:
        raise InputError("The file is empty.")
    return kept


def _find_table(rows: list[Row], header_row: int | None) -> tuple[Row, list[Row]]:
    """Return the header and the rows of data, without titles and footnotes."""
    numbers = [row.number for row in rows]
    if header_row is not None and header_row not in numbers:
        raise InputError(
            f"The header cannot be row {header_row!r}, which has no names in it."
        )
    start = _find_header(rows) if header_row is None else numbers.index(header_row)
    header = rows[start]
    below = rows[start + 1 : _find_end(rows, start)]
    # Files that were pasted together repeat their header.
    body = [row for row in below if row.cells != header.cells]
    if not body:
        raise InputError(f"There is no data below the names in row {header.number}.")
    return header, body


def _find_header(rows: list[Row]) -> int:
    """Pass over titles, which fill half of the table's width at most."""
    top = rows[:MARGIN]
    width = max(row.filled for row in top)
    start = next(i for i, row in enumerate(top) if row.filled > width / 2)
    for row in top[start + 1 :]:
        # A fuller row of words is the header, beneath a title with commas in it.
        if not top[start].filled < row.filled == sum(map(is_word, row.cells)):
            break
        start += 1
    return start


def _find_end(rows: list[Row], start: int) -> int:
    """Return the position of the first footnote, or the number of rows."""
    most_cells = max(1, min(3, rows[start].filled // 2))
    end = len(rows)
    for i in range(len(rows) - 1, start + 1, -1):
        row = rows[i]
        if row.filled > most_cells or any(map(is_number, row.cells)):
            break
        # Without a gap or a cue, it may be a country for which nothing is known.
        if row.number > rows[i - 1].number + 1 or FOOTNOTE.match(str(row.cells[0])):
            end = i
    return end


def _second_headers(
    header: Row, body: list[Row], sure: bool
) -> tuple[Row, list[Row], list[Row]]:
    """Return the header, any rows of units, questions or codes, and the data."""
    # Beyond the first few rows, a column of numbers or dates has nothing else in it.
    sample = [row.cells for row in body[min(3, len(body) // 2) : MARGIN]]
    columns = list(zip(*sample, strict=False))[: len(header.cells)]
    numeric = [
        j
        for j, c in enumerate(columns)
        if any(map(is_number, c)) and not any(map(is_word, c))
    ]
    first = columns[0] if columns else ()
    keyed = len(set(first)) == len(first) > 5 and all(
        DATE.fullmatch(str(cell)) for cell in first
    )

    def describes(row: Row) -> bool:
        cells = [row.cells[j] for j in numeric if j < len(row.cells)]
        label = str(row.cells[0])
        counts = row.cells == [f"({j})" for j in range(1, len(row.cells) + 1)]
        if counts or label.endswith(":") or (keyed and label.isalpha()):
            return True
        return (
            any(map(is_word, cells))
            and not any(is_number(c) for c in cells)
            and len(cells) > 1
        )

    extra = list(takewhile(describes, body[: min(3, len(body) - 1)]))
    data = body[len(extra) :]
    if sure:
        return header, extra, data
    names = [header.cells[j] for j in numeric]
    years = all(re.fullmatch(r"(1[89]|20)\d\d|", str(name)) for name in names)
    if not years and not any(re.search(r"[^\W\d]", str(name)) for name in names):
        raise InputError(
            f"Row {header.number} holds numbers where the column names should be. Add "
            f"a row of names, or use {advise(header_row=header.number)} if it has them."
        )
    if len(extra) == 1 and _could_name(extra[0]):
        if not _could_name(header):  # the row above only groups the columns
            return extra[0], [header], data
        raise InputError(
            f"Rows {header.number} and {extra[0].number} both look like column names. "
            f"Use {advise(skip_rows=[extra[0].number])} to keep the first, or "
            f"{advise(header_row=extra[0].number)} to keep the second."
        )
    return header, extra, data


def _could_name(row: Row) -> bool:
    """Names are all different, and not in brackets or questions. One may be missing."""
    names = [
        cell for cell in row.cells[1:] if is_word(cell) and str(cell)[-1] not in ")]?"
    ]
    return len(set(names)) == len(row.cells) - 1


def _check_lengths(header: Row, body: list[Row], pad_rows: bool) -> None:
    """Refuse rows whose cells may have slipped into the wrong columns."""
    named = max(j for j, name in enumerate(header.cells, start=1) if name != "")
    usual = Counter(len(row.cells) for row in body).most_common(1)[0][0]
    longest = max(usual, len(header.cells))
    long = [
        r for r in body if len(r.cells) > longest or any(r.cells[len(header.cells) :])
    ]
    short = [] if pad_rows else [row for row in body if len(row.cells) < named]
    if faulty := long or short:
        mend = (
            "A name may be lacking, or a cell may need quotation marks."
            if long
            else f"Use {advise(pad_rows=True)} if the last values are simply missing."
        )
        if len(faulty) <= min(20, len(body) / 2):
            numbers = [row.number for row in faulty]
            mend += f" To drop such rows, use {advise(skip_rows=numbers)}."
        raise InputError(
            f"Row {faulty[0].number} ends at column {len(faulty[0].cells)}, but the "
            f"names in row {header.number} end at column {named}. {mend}"
        )


def _name_columns(header: Row, body: list[Row]) -> dict[str, Sequence[Cell]]:
    for row in body:
        row.cells.extend([""] * (len(header.cells) - len(row.cells)))
    transposed = zip(*(row.cells for row in body), strict=False)
    columns: dict[str, Sequence[Cell]] = {}
    for j, (title, cells) in enumerate(zip(header.cells, transposed, strict=False)):
        if title == "" and cells.count("") == len(cells):
            continue
        name = " ".join(str(title).split()) or f"Unnamed: {j}"
        if name in columns:
            raise InputError(
                f"More than one column in row {header.number} is named {name!r}. "
                "Rename one in the file."
            )
        columns[name] = cells
    return columns
