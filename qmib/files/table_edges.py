"""Find the table among a file's rows: its names, its data, and what is neither."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import dropwhile, pairwise
from typing import NamedTuple

from qmib.files.column_types import Cell, is_number, is_word
from qmib.files.header_rows import Row, as_name, joined, split_header
from qmib.files.limits import MARGIN, check_size
from qmib.messages.advice import Settings
from qmib.messages.errors import InputError, Question

FOOTNOTE = re.compile(r"[#*`]|(sources?|notes?)\b|.*: ", re.IGNORECASE)
FOOTNOTE_CELLS = 3  # at most: a mark, its meaning and a date
MOST_SKIPPED = 20  # more faulty rows than this are a fault of the whole file


class Layout(NamedTuple):
    """Each column's cells by name, their rows' numbers, and any units or codes."""

    cells: dict[str, Sequence[Cell]]
    numbers: list[int]
    descriptions: list[Row]


def find_columns(rows: Iterable[Row], options: Settings) -> Layout:
    """Find the table, without titles and footnotes, given ``read_table``'s options."""
    kept, header_row = _collect(rows, set(options["skip_rows"])), options["header_row"]
    numbers = [row.number for row in kept]
    if header_row is not None and header_row not in numbers:
        seen = f"The header cannot be row {header_row!r}, which has no names in it."
        raise InputError(Question(seen, {"To look for it": {"header_row": None}}))
    start = _find_header(kept) if header_row is None else numbers.index(header_row)
    header, extra, body = split_header(
        *_beneath(kept, start), sure=header_row is not None, ask=options["totals"]
    )
    names = [cell for cell in header.cells if cell != ""]
    if len(set(names)) < len(names) and start and kept[start - 1].filled > 1:
        header = joined(kept[start - 1], header)  # the row above tells them apart
    cells = _name_columns(header, body, options["pad_rows"])
    return Layout(cells, [row.number for row in body], extra)


def find_new_columns(
    rows: Iterable[Row],
    known: Collection[str],
    descriptions: Sequence[Sequence[Cell]],
    pad_rows: bool,
) -> dict[str, Sequence[Cell]]:
    """Find a table by its ``known`` names and ``descriptions``. Other rows are data."""
    kept = _collect(rows, ())
    top = kept[:MARGIN]

    def names_in(row: Row) -> int:
        return len({name for name in map(as_name, row.cells) if name in known})

    header = max([*top, *(joined(*two) for two in pairwise(top))], key=names_in)
    if not names_in(header):
        header = kept[_find_header(kept)]
    start = [row.number for row in top].index(header.number)
    kept[start] = header
    header, body = _beneath(kept, start)
    body = list(dropwhile(lambda row: row.cells in descriptions, body)) or body
    return _name_columns(header, body, pad_rows)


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


def _beneath(rows: list[Row], start: int) -> tuple[Row, list[Row]]:
    """Return the header, which is at ``start``, and the rows down to any footnotes."""
    header = rows[start]
    below = rows[start + 1 : _find_end(rows, start)]
    # Files that were pasted together repeat their header.
    body = [row for row in below if row.cells != header.cells]
    if not body:
        raise InputError(f"There is no data below the names in row {header.number}.")
    if all(
        len(row.cells) == len(header.cells) + 1 and row.cells[-1] != ""
        for row in body[:MARGIN]
    ):
        header.cells.insert(0, "")  # as R writes its row names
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
    most_cells = min(FOOTNOTE_CELLS, rows[start].filled // 2)
    end = len(rows)
    for i in range(len(rows) - 1, start + 1, -1):
        row = rows[i]
        if row.filled > most_cells or any(map(is_number, row.cells)):
            break
        # With no empty row or cue, it may be a country for which nothing is known.
        if row.number > rows[i - 1].number + 1 or FOOTNOTE.match(str(row.cells[0])):
            end = i
    return end


def _check_lengths(header: Row, body: list[Row], pad_rows: bool) -> None:
    """Refuse rows whose cells may have slipped into the wrong columns."""
    named = max(j for j, name in enumerate(header.cells, start=1) if name != "")
    usual = Counter(len(row.cells) for row in body).most_common(1)[0][0]
    longest = max(usual, len(header.cells))
    long = [
        r for r in body if len(r.cells) > longest or any(r.cells[len(header.cells) :])
    ]
    short = [] if pad_rows else [row for row in body if len(row.cells) < named]
    if not (faulty := long or short):
        return
    seen = (
        f"Row {faulty[0].number} ends at column {len(faulty[0].cells)}, but the names "
        f"in row {header.number} end at column {named}."
    )
    remedies: dict[str, Settings] = {}
    if long:
        seen += " A name may be lacking, or a cell may need quotation marks."
    else:
        remedies["If the last values are simply missing"] = {"pad_rows": True}
    if len(faulty) <= min(MOST_SKIPPED, len(body) / 2):
        remedies["To drop such rows"] = {"skip_rows": [row.number for row in faulty]}
    raise InputError(Question(seen, remedies))


def _name_columns(
    header: Row, body: list[Row], pad_rows: bool
) -> dict[str, Sequence[Cell]]:
    _check_lengths(header, body, pad_rows)
    for row in body:
        row.cells.extend([""] * (len(header.cells) - len(row.cells)))
    transposed = zip(*(row.cells for row in body), strict=False)
    columns: dict[str, Sequence[Cell]] = {}
    for j, (title, cells) in enumerate(zip(header.cells, transposed, strict=False)):
        if title == "" and cells.count("") == len(cells):
            continue
        name = as_name(title) or f"Unnamed: {j}"
        if name in columns:
            raise InputError(
                f"More than one column in row {header.number} is named {name!r}. "
                "Rename one in the file."
            )
        columns[name] = cells
    check_size(len(body), len(columns))
    return columns
