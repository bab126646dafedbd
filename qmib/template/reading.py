"""Read a table from a file as people save it, and refuse to guess."""

import csv
import datetime
import io
import os
import re
import struct
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import charset_normalizer
import clevercsv
import pandas as pd
from python_calamine import CalamineError

from qmib.template.cells import Cell, is_number, is_word, make_table

MAX_BYTES = 200_000_000
MAX_ROWS = 100_000
MAX_COLUMNS = 10_000
MAX_CELLS = 10_000_000

TEXT_FILES = (".csv", ".tsv", ".tab", ".txt")
WORKBOOKS = (".xlsx", ".xlsm", ".xls")
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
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


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
    skip_rows: Collection[int] = (),
    missing: Collection[str] = (),
    pad_rows: bool = False,
    value_labels: bool = True,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel or Stata file into a DataFrame.

    Titles, footnotes, empty rows and spaces around cells are dropped. Most files
    need only ``path``. When one can be read in two ways, the error names the
    argument that settles it.

    Args:
        path: The file.
        sheet: The name of the Excel sheet, if several hold data.
        sep: The character between the columns of a text file.
        decimal: ``"."`` for numbers like 1,234.5 or ``","`` for 1.234,5.
        encoding: The encoding of a text file that is not UTF-8, UTF-16 or
            Windows-1252.
        header_row: The row with the column names, counted from 1 as in the file.
        skip_rows: Rows of a text file or sheet to ignore, counted in the same way.
        missing: Further marks for a missing value, such as ``["-", "-99"]``.
        pad_rows: Whether rows that stop short end in missing values.
        value_labels: Whether to read Stata's value labels in place of their codes.

    Returns:
        The table, with columns of numbers, truth values or text. Dates are text.

    Raises:
        FileNotFoundError: If there is no such file.
        ValueError: If the file is empty, damaged, ambiguous or too large.
    """
    file = Path(path).expanduser()
    _check_file(file)
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    if sep is not None and len(sep) != 1:
        raise ValueError(f"sep must be one character, not {sep!r}.")
    marks = [str(mark).strip() for mark in as_list(missing)]

    if file.suffix.lower() == ".dta":
        columns = _stata_columns(file, value_labels)
        length = max(map(len, columns.values()))
        return make_table(columns, range(1, length + 1), marks, decimal)
    if file.suffix.lower() in WORKBOOKS:
        rows = _sheet_rows(file, sheet)
    else:
        text = _decode(file, encoding)
        sep = sep or _separator(text)
        rows = _text_rows(text, sep)

    header, body = _find_table(_collect(rows, set(as_list(skip_rows))), header_row)
    _check_lengths(header, body, pad_rows)
    columns = _name_columns(header, body)
    check_size(len(body), len(columns))
    numbers = [row.number for row in body]
    return make_table(columns, numbers, marks, decimal, semicolons=sep == ";")


def check_size(rows: int, columns: int, spare_rows: int = 0) -> None:
    """Refuse a table beyond the limits, not counting ``spare_rows`` of its rows."""
    rows -= spare_rows
    for size, limit, unit in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if size > limit:
            raise ValueError(
                f"The table has more than {limit:,} {unit}, which is the limit. "
                "Keep a sample of the rows, or only the columns you need."
            )


def as_list(values: Any) -> list[Any]:
    """Return a list of the values, allowing one value in place of several."""
    if isinstance(values, str | int | float):
        return [values]
    return [] if values is None else list(values)


def _check_file(file: Path) -> None:
    if not file.is_file():
        raise FileNotFoundError(
            f"There is no file at {file.absolute()}. Check the name and the folder."
        )
    known = (*TEXT_FILES, *WORKBOOKS, ".dta")
    if file.suffix.lower() not in known:
        raise ValueError(
            f"Cannot read {file.name}: its name must end in one of "
            f"{', '.join(known)}. Save it as CSV."
        )
    size = file.stat().st_size
    if size == 0:
        raise ValueError(f"{file.name} is empty.")
    if size > MAX_BYTES:
        raise ValueError(
            f"{file.name} is larger than {MAX_BYTES // 10**6} MB, which is the limit. "
            "Keep a sample of the rows, or only the columns you need."
        )


# From each kind of file to rows of cells.


def _decode(file: Path, encoding: str | None) -> str:
    matches = charset_normalizer.from_bytes(
        file.read_bytes(),
        cp_isolation=[encoding] if encoding else ENCODINGS,
        threshold=10,  # a table is not prose, so do not reject it for looking untidy
        preemptive_behaviour=False,
        enable_fallback=False,
    )
    # Almost any bytes pass as Windows-1252, so it is the last choice.
    match = min(matches, key=lambda m: m.encoding == "cp1252", default=None)
    if match is None or "\0" in str(match):
        raise ValueError(
            f"{file.name} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}."
            " Check that its extension is right, or pass its encoding, such as "
            "encoding='cp1250' or encoding='utf-16-le'."
        )
    return str(match)


def _separator(text: str) -> str:
    lines = [line for line in text[:100_000].splitlines() if line.strip()]
    if not lines:
        raise ValueError("The file is empty.")
    sample = "\n".join(lines[:MARGIN])
    dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t", "|"])
    if dialect is None or not dialect.delimiter:
        raise ValueError(
            "Cannot tell what separates the columns, or there is only one. "
            r"Pass sep=',', sep=';' or sep='\t'."
        )
    return dialect.delimiter


def _text_rows(text: str, sep: str) -> Iterator[Row]:
    # pandas pads short rows without a word, so the csv module splits them.
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, cells in enumerate(reader, start=1):
            yield Row(number, [cell.strip() for cell in cells])
    except csv.Error as error:
        raise ValueError(
            f"Row {number + 1} has a quotation mark out of place ({error}). Mend it, "
            f"or pass sep= if the columns are not separated by {sep!r}."
        ) from error


def _sheet_rows(file: Path, sheet: str | None) -> Iterator[Row]:
    try:
        with (
            file.open("rb") as stream,
            pd.ExcelFile(stream, engine="calamine") as book,
            warnings.catch_warnings(),
        ):
            # calamine warns pandas about a default that does not affect the values.
            warnings.filterwarnings("ignore", "The default load_merged_cells")
            name = _choose_sheet(book, sheet)
            grid = pd.read_excel(book, name, header=None, dtype=object, na_filter=False)
    except CalamineError as error:
        raise ValueError(
            f"{file.name} is damaged, locked or not an Excel workbook. Open it "
            "and save it again as .xlsx or CSV."
        ) from error
    for number, values in enumerate(grid.to_numpy().tolist(), start=1):
        yield Row(number, [_cell(value) for value in values])


def _choose_sheet(book: pd.ExcelFile, sheet: str | None) -> str:
    """Name the sheet with the data, once it is known to be within the limits."""
    if sheet is not None and sheet not in book.sheet_names:
        raise ValueError(f"sheet must be one of {book.sheet_names}, not {sheet!r}.")
    shapes = {}
    for name in book.sheet_names if sheet is None else [sheet]:
        cells = book.book.get_sheet_by_name(name)
        if cells.height:
            shapes[name] = (cells.height, cells.width)
    # A sheet of notes has a single column.
    used = [name for name, (_, width) in shapes.items() if width > 1] or list(shapes)
    if not used:
        raise ValueError("The workbook, or the chosen sheet, is empty.")
    if len(used) > 1:
        raise ValueError(
            f"Several sheets hold data: {', '.join(map(repr, used))}. "
            f"Choose one, as in sheet={used[0]!r}."
        )
    check_size(*shapes[used[0]], spare_rows=MARGIN)
    return used[0]


def _stata_columns(file: Path, value_labels: bool) -> dict[str, Sequence[Cell]]:
    try:
        with pd.read_stata(
            file, convert_categoricals=value_labels, iterator=True
        ) as reader:
            width = max(len(reader.variable_labels()), 1)
            table = reader.read(min(MAX_ROWS, MAX_CELLS // width) + 1)
    except (ValueError, struct.error, StopIteration) as error:
        raise ValueError(
            f"{file.name} is empty, damaged or not a Stata file, or two codes share "
            "one value label. In the last case, pass value_labels=False."
        ) from error
    if table.empty:
        raise ValueError(f"{file.name} is empty.")
    check_size(*table.shape)
    for name in table.select_dtypes("float32"):
        # By way of text, Stata's short 0.1 stays 0.1 and not 0.10000000149.
        table[name] = table[name].to_numpy().astype(str).astype(float)
    return {name: [_cell(value) for value in table[name].tolist()] for name in table}


def _cell(value: Any) -> Cell:
    """Write what a workbook or Stata holds as a CSV file would, numbers apart."""
    if pd.isna(value):
        return ""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value).strip()


# From rows of cells to named columns.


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
