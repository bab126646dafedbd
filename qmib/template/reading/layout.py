"""Find the table among a file's rows: its names, its data, and what is neither."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from qmib.template.limits import check_size
from qmib.template.reading.cells import Cell, is_number, is_word

# Titles, the header and footnotes are expected to fit in this many rows.
MARGIN = 100
FOOTNOTE = re.compile(r"[#*]|(sources?|notes?)\b|.*: ", re.IGNORECASE)
TOTAL = re.compile(r"(grand )?totals?:?|sum|average|mean", re.IGNORECASE)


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
) -> tuple[dict[str, Sequence[Cell]], list[int]]:
    """Return each column's cells by name, and the numbers of the rows they are from."""
    header, body = _find_table(_collect(rows, skip_rows), header_row)
    _check_lengths(header, body, pad_rows)
    columns = _name_columns(header, body)
    check_size(len(body), len(columns))
    return columns, [row.number for row in body]


def _collect(rows: Iterable[Row], skip_rows: Collection[int]) -> list[Row]:
    """Keep the rows with something in them, stopping as soon as there are too many."""
    kept = []
    for row in rows:
        if row.filled and row.number not in skip_rows:
            kept.append(row)
            check_size(len(kept), len(row.cells), MARGIN)
    if not kept:
        raise ValueError("The file is empty.")
    return kept


def _find_table(rows: list[Row], header_row: int | None) -> tuple[Row, list[Row]]:
    """Return the header and the rows of data, without titles and footnotes."""
    numbers = [row.number for row in rows]
    if header_row is not None and header_row not in numbers:
        raise ValueError(f"header_row={header_row!r} is not a row with names in it.")
    start = _find_header(rows) if header_row is None else numbers.index(header_row)
    header = rows[start]
    below = rows[start + 1 : _find_end(rows, start)]
    # Files that were pasted together repeat their header.
    body = [row for row in below if row.cells != header.cells]
    if not body:
        raise ValueError(f"There is no data below the names in row {header.number}.")
    if header_row is None:
        _check_header(header, body)

    label = next(str(cell) for cell in body[-1].cells if cell != "")
    if TOTAL.fullmatch(label) and sum(label in row.cells for row in body) == 1:
        raise ValueError(
            f"Row {body[-1].number}, {label!r}, seems to summarise the others. Pass "
            f"skip_rows=[{body[-1].number}] to drop it, or rename it if it is data."
        )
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


def _check_header(header: Row, body: list[Row]) -> None:
    """Refuse a header that looks like data, or data that look like a header."""
    sample = [row.cells for row in islice(body, 1, MARGIN)]
    numeric = [
        j
        for j, cells in enumerate(zip(header.cells, *sample, strict=False))
        if any(map(is_number, cells[1:])) and not any(map(is_word, cells[1:]))
    ]
    names = [header.cells[j] for j in numeric]
    years = all(re.fullmatch(r"(1[89]|20)\d\d|", str(name)) for name in names)
    if not years and not any(map(is_word, names)):
        raise ValueError(
            f"Row {header.number} holds numbers where the column names should be. "
            "Add a row of names, or pass the row that has them, as in "
            f"header_row={header.number}."
        )
    first = [cell for j, cell in enumerate(body[0].cells) if j in numeric]
    if sum(map(is_word, first)) > max(1, len(first) / 2):
        raise ValueError(
            f"Rows {header.number} and {body[0].number} both look like column names. "
            f"Pass header_row={body[0].number} to use the second, or "
            f"skip_rows=[{body[0].number}] to drop it."
        )


def _check_lengths(header: Row, body: list[Row], pad_rows: bool) -> None:
    """Refuse rows whose cells may have slipped into the wrong columns."""
    named = max(j for j, name in enumerate(header.cells, start=1) if name != "")
    usual = Counter(len(row.cells) for row in body).most_common(1)[0][0]
    longest = max(usual, len(header.cells))
    for row in body:
        length = len(row.cells)
        if length > longest or any(row.cells[len(header.cells) :]):
            advice = "A name may be lacking, or a cell may need quotation marks."
        elif length < named and not pad_rows:
            advice = "Pass pad_rows=True if its last values are simply missing."
        else:
            continue
        raise ValueError(
            f"Row {row.number} ends at column {length}, but the names in row "
            f"{header.number} end at column {named}. {advice} To drop the row, "
            f"pass skip_rows=[{row.number}]. If the table is not laid out like this, "
            "pass sep= or header_row=."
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
            raise ValueError(
                f"More than one column in row {header.number} is named {name!r}. "
                "Rename one, or pass header_row= if the names are in another row."
            )
        columns[name] = cells
    return columns
