"""Read a list, such as a roster or a sheet of answers, with every cell kept as text."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import dropwhile
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import openpyxl

from qmib.files import file_types, workbooks
from qmib.files.header_rows import Row
from qmib.messages.advice import advising
from qmib.messages.errors import InputError

ENDINGS = (*file_types.TEXT_FILES, *file_types.WORKBOOKS)
MAX_BYTES, MAX_ROWS, MAX_COLUMNS = 20_000_000, 20_000, 200
Heading = Callable[[str], object]  # says whether a cell is the heading looked for
Lines = dict[int, list[str]]  # the cells of each row, by its number in the file


def read_lines(file: Path, is_heading: Heading) -> Lines:
    """Return the rows that are not blank, from the first with the heading, if any."""
    if file.suffix.lower() not in ENDINGS:
        raise InputError(f"{file.name} must be saved as CSV or for Excel.")
    check_bytes(file.stat().st_size)
    file_types.check_file(file)

    def is_before(row: Row) -> bool:
        return not any(is_heading(str(cell)) for cell in row.cells)

    with advising("", ["encoding", "sheet"]):
        sheets = [
            list(dropwhile(is_before, rows)) for rows in _sheets(file, is_heading)
        ]
    if len(found := [rows for rows in sheets if rows]) > 1:
        raise InputError("Several sheets hold such a list. Save one of them as CSV.")
    rows = [row for rows in found for row in rows if row.filled]
    if rows and rows[-1].number > MAX_ROWS:
        raise InputError(f"It has more than {MAX_ROWS:,} rows, which is the limit.")
    return {row.number: [" ".join(str(c).split()) for c in row.cells] for row in rows}


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"It holds more than {MAX_BYTES // 10**6} MB, the limit.")


def _sheets(file: Path, is_heading: Heading) -> Iterator[Iterable[Row]]:
    if file.suffix.lower() in file_types.TEXT_FILES:
        text = file_types.decode(file, None)
        # The header gives the separator, since names and decimals may have commas.
        for line in text.splitlines():
            if any(is_heading(cell.strip('" ')) for cell in re.split("[,;\t|]", line)):
                yield file_types.text_rows(
                    text, next((s for s in "\t;|" if s in line), ",")
                )
                break
    elif file.suffix.lower() == ".xls":
        yield workbooks.sheet_rows(file, None)[0]
    else:
        yield from _workbook(file)


def _workbook(file: Path) -> list[list[Row]]:
    """Unlike ``sheet_rows``, this reads every sheet, and keeps padded numbers."""
    extent = {"max_row": MAX_ROWS + 1, "max_col": MAX_COLUMNS}
    with workbooks.opening(file) as stream:
        check_bytes(sum(member.file_size for member in ZipFile(stream).infolist()))
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        return [
            [
                Row(number, list(map(_as_shown, row)))
                for number, row in enumerate(sheet.iter_rows(**extent), 1)
            ]
            for sheet in book.worksheets
        ]


def _as_shown(cell: Any) -> str:
    """A format such as 00000 shows the number 42 as 00042."""
    if cell.value is None:
        return ""
    text = str(file_types.as_cell(cell.value))
    padded = cell.data_type == "n" and re.fullmatch("0+", cell.number_format)
    return text.zfill(len(cell.number_format)) if padded and text.isdigit() else text
