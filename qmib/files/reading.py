"""Read a table from a file as people save it, and refuse to guess."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd

from qmib.checks import as_list
from qmib.files import formats
from qmib.files.cells import Reading, make_table
from qmib.files.layout import find_columns
from qmib.files.source import Source, fingerprint
from qmib.files.stata_spss import read_labelled
from qmib.files.totals import drop_totals
from qmib.messages.advice import advising
from qmib.messages.errors import InputError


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
    totals: bool = True,
) -> pd.DataFrame:
    """Read a CSV, TSV, Excel, Stata or SPSS file into a DataFrame.

    Titles, footnotes, totals and rows of units are dropped, and so are the units in a
    cell. Most files need only ``path``. When one can be read in two ways, the error
    names the argument that settles it.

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
        value_labels: Whether to read Stata's and SPSS's labels in place of their codes.
        totals: Whether to look for rows that only summarise the others.

    Returns:
        The table, with columns of numbers, truth values or text. Dates are text.

    Raises:
        FileNotFoundError: If there is no such file.
        ValueError: If the file is empty, damaged, ambiguous or too large.
    """
    options = {name: value for name, value in locals().items() if name != "path"}
    options |= {"skip_rows": as_list(skip_rows), "missing": as_list(missing)}
    return read_with_cells(path, options)[0]


def read_new_rows(path: str | os.PathLike[str], fitted: Source | None) -> pd.DataFrame:
    """Return a file's cells as it wrote them, for the fitted table's notations to read."""
    options = read_table.__kwdefaults__ or {}
    if fitted:
        options = options | {
            k: fitted.options[k]
            for k in ("missing", "encoding", "decimal", "value_labels")
        }
    with advising("", list(options)):
        _, read = read_with_cells(path, options | {"totals": False})
    return pd.DataFrame(dict(read.cells), dtype=object)


def read_with_cells(
    path: str | os.PathLike[str], options: dict[str, Any]
) -> tuple[pd.DataFrame, Reading]:
    """Return the table, and a function that gives a column as the file wrote it."""
    file = Path(path).expanduser()
    formats.check_file(file)
    decimal, sep = options["decimal"], options["sep"]
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal must be '.' or ',', not {decimal!r}.")
    sep = "\t" if sep in ("tab", r"\t") else sep
    if sep is not None and (not isinstance(sep, str) or len(sep) != 1):
        raise InputError(f"sep must be one character, or 'tab', not {sep!r}.")
    marks = {str(mark).strip() for mark in as_list(options["missing"])}

    labels: dict[str, str] = {}
    with advising(**options):
        if file.suffix.lower() in formats.LABELLED:
            read, labels = read_labelled(file, marks, decimal, options["value_labels"])
        else:
            if file.suffix.lower() in formats.WORKBOOKS:
                rows = formats.sheet_rows(file, options["sheet"])
            else:
                text = formats.decode(file, options["encoding"])
                rows = formats.text_rows(text, sep := sep or formats.separator(text))
            cells, numbers, on_layout = find_columns(
                rows,
                options["header_row"],
                set(as_list(options["skip_rows"])),
                options["pad_rows"],
            )
            read = make_table(cells, numbers, marks, decimal, sep == ";")
            kept, on_totals = (
                drop_totals(read.table, numbers)
                if options["totals"]
                else (read.table, [])
            )
            read = read._replace(table=kept, notes=on_layout + on_totals + read.notes)
    table = read.table.reset_index(drop=True)
    Source(
        os.fspath(path),
        options,
        str(file.absolute()),
        read.notes,
        [],
        labels,
        read.notations,
        fingerprint(table),
    ).attach(table)
    return table, read
