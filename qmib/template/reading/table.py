"""Read a table from a file as people save it, and refuse to guess."""

import os
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from qmib.checks import as_list
from qmib.template.reading import formats
from qmib.template.reading.cells import make_table
from qmib.template.reading.layout import find_columns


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
    formats.check_file(file)
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    if sep is not None and len(sep) != 1:
        raise ValueError(f"sep must be one character, not {sep!r}.")
    marks = [str(mark).strip() for mark in as_list(missing)]

    if file.suffix.lower() == ".dta":
        columns = formats.stata_columns(file, value_labels)
        length = max(map(len, columns.values()))
        return make_table(columns, range(1, length + 1), marks, decimal)
    if file.suffix.lower() in formats.WORKBOOKS:
        rows = formats.sheet_rows(file, sheet)
    else:
        text = formats.decode(file, encoding)
        sep = sep or formats.separator(text)
        rows = formats.text_rows(text, sep)

    skipped = set(as_list(skip_rows))
    columns, numbers = find_columns(rows, header_row, skipped, pad_rows)
    return make_table(columns, numbers, marks, decimal, semicolons=sep == ";")
