"""Get the cells out of each kind of file: text, Excel and Stata."""

import csv
import datetime
import io
import struct
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import charset_normalizer
import clevercsv
import pandas as pd
from python_calamine import CalamineError

from qmib.template import limits
from qmib.template.reading.cells import Cell
from qmib.template.reading.layout import MARGIN, Row

TEXT_FILES = (".csv", ".tsv", ".tab", ".txt")
WORKBOOKS = (".xlsx", ".xlsm", ".xls")
ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def check_file(file: Path) -> None:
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
    if size > limits.MAX_BYTES:
        raise ValueError(
            f"{file.name} is larger than {limits.MAX_BYTES // 10**6} MB, which is the "
            "limit. Keep a sample of the rows, or only the columns you need."
        )


def decode(file: Path, encoding: str | None) -> str:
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


def separator(text: str) -> str:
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


def text_rows(text: str, sep: str) -> Iterator[Row]:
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


def sheet_rows(file: Path, sheet: str | None) -> Iterator[Row]:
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
    limits.check_size(*shapes[used[0]], spare_rows=MARGIN)
    return used[0]


def stata_columns(file: Path, value_labels: bool) -> dict[str, Sequence[Cell]]:
    try:
        with pd.read_stata(
            file, convert_categoricals=value_labels, iterator=True
        ) as reader:
            width = max(len(reader.variable_labels()), 1)
            table = reader.read(min(limits.MAX_ROWS, limits.MAX_CELLS // width) + 1)
    except (ValueError, struct.error, StopIteration) as error:
        raise ValueError(
            f"{file.name} is empty, damaged or not a Stata file, or two codes share "
            "one value label. In the last case, pass value_labels=False."
        ) from error
    if table.empty:
        raise ValueError(f"{file.name} is empty.")
    limits.check_size(*table.shape)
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
