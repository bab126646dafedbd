"""Get the cells out of each kind of file: text, Excel, Stata and SPSS."""

import codecs
import csv
import datetime
import io
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import clevercsv
import pandas as pd
from bs4 import UnicodeDammit
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from qmib.checks import as_list
from qmib.files import limits
from qmib.files.cells import Cell
from qmib.files.layout import MARGIN, Row
from qmib.messages.advice import advise
from qmib.messages.errors import InputError, NoSuchFile

TEXT_FILES = (".csv", ".tsv", ".tab", ".txt")
WORKBOOKS = (".xlsx", ".xlsm", ".xls")
LABELLED = {".dta": "Stata", ".sav": "SPSS"}


def check_file(file: Path) -> None:
    if not file.is_file():
        raise NoSuchFile(
            f"There is no file at {file.absolute()}. Check the name and the folder."
        )
    known = (*TEXT_FILES, *WORKBOOKS, *LABELLED)
    if file.suffix.lower() not in known:
        raise InputError(
            f"Cannot read {file.name}: its name must end in one of "
            f"{', '.join(known)}. Save it as CSV."
        )
    size = file.stat().st_size
    if size == 0:
        raise InputError(f"{file.name} is empty.")
    if size > limits.MAX_BYTES:
        raise InputError(
            f"{file.name} is larger than {limits.MAX_BYTES // 10**6} MB, which is the "
            "limit. Keep a sample of the rows, or only the columns you need."
        )


def decode(file: Path, encoding: str | None) -> str:
    try:
        named = [codecs.lookup(name).name for name in as_list(encoding)]
    except LookupError:
        raise InputError(f"There is no encoding called {encoding!r}.") from None
    usual = ["utf-8", "windows-1252"]
    found = UnicodeDammit(file.read_bytes(), named, user_encodings=usual)
    text = found.unicode_markup or ""
    if named and found.original_encoding not in named:
        raise InputError(f"{file.name} is not in the encoding {encoding!r}.")
    if text.count("\0") > len(text) / 5:
        raise InputError(
            f"{file.name} is not text. Check that its extension is right, or name its "
            f"encoding, as in {advise(encoding='utf-16-le')}."
        )
    return _tidy(text)


def _tidy(text: str) -> str:
    """Remove the differences that no reader could see."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\0", "")


def separator(text: str) -> str:
    lines = [line for line in text[:100_000].splitlines() if line.strip()]
    if not lines:
        raise InputError("The file is empty.")
    sample = re.sub(r'" +(?=[,;\t|\n])', '"', "\n".join(lines[:MARGIN]))
    dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t", "|"])
    if dialect is None or not dialect.delimiter:
        raise InputError(
            "Cannot tell what separates the columns, or there is only one. If it is a "
            f"space, use {advise(sep=' ')}."
        )
    return dialect.delimiter


def text_rows(text: str, sep: str) -> Iterator[Row]:
    text = re.sub(rf'" +(?={re.escape(sep)}|[\r\n]|$)', '"', text)
    # pandas pads short rows without a word, so the csv module splits them.
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, cells in enumerate(reader, start=1):
            yield Row(number, list(map(str.strip, cells)))
    except csv.Error as error:
        raise InputError(
            f"Row {number + 1} has a quotation mark out of place ({error}). Mend it in "
            "the file."
        ) from error


def sheet_rows(file: Path, name: str | None) -> Iterator[Row]:
    try:
        with file.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
            sheet = _choose_sheet(book, name)
            grid = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(
            f"{file.name} is damaged, locked or not an Excel workbook. Open it "
            "and save it again as .xlsx or CSV."
        ) from error
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in grid[top + 1 : bottom + 1]:  # a merged cell belongs to all its rows
            row[left : left + 1] = grid[top][left : left + 1]
    for number, values in enumerate(grid, start=1):
        yield Row(number, [as_cell(value) for value in values])


def _choose_sheet(book: CalamineWorkbook, name: str | None) -> CalamineSheet:
    """Return the sheet with the data, once it is known to be within the limits."""
    if name is not None and name not in book.sheet_names:
        raise InputError(f"sheet must be one of {book.sheet_names}, not {name!r}.")
    names = book.sheet_names if name is None else [name]
    sheets = (book.get_sheet_by_name(each, load_merged_cells=True) for each in names)
    filled = [sheet for sheet in sheets if sheet.height]
    # A sheet of notes has a single column.
    used = [sheet for sheet in filled if sheet.width > 1] or filled
    if not used:
        raise InputError("The workbook, or the chosen sheet, is empty.")
    if len(used) > 1:
        largest = max(used, key=lambda sheet: sheet.height * sheet.width)
        raise InputError(
            f"Several sheets hold data: {', '.join(repr(s.name) for s in used)}. "
            f"Choose one, as in {advise(sheet=largest.name)}."
        )
    limits.check_size(used[0].height, used[0].width, spare_rows=MARGIN)
    return used[0]


def as_cell(value: Any) -> Cell:
    """Write what a workbook or Stata holds as a CSV file would, numbers apart."""
    if isinstance(value, str):
        return _tidy(value).strip()
    if isinstance(value, int | float) and not isinstance(value, bool):
        return "" if value != value else int(value) if value % 1 == 0 else value
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if pd.isna(value) else str(value)
