"""Turn the cells of a file into columns of numbers, truth values or text."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

# A cell is stripped text, or a number that a workbook stored as one.
Cell = str | int | float

EUROSTAT_FLAGS = "bcdefmnpruz"
MISSING = frozenset(
    {"", ".", "..", "...", "…", ":", "N/A", "n/a", "n.a.", "NaN", "nan", "<NA>"}
    | {"NULL", "null", "#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NULL!"}
    | {f": {flag}" for flag in EUROSTAT_FLAGS}
)
# Among words, NA may be Namibia or North America.
MISSING_UNLESS_TEXT = frozenset({"NA", "na"})

SPACERS = " \u00a0\u202f'’"
OTHER_MARK = {".": ",", ",": "."}


def _number_pattern(decimal: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{OTHER_MARK[decimal]}{SPACERS}]\d{{3}})+"
    digits = rf"(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[-+−]?(?:(?:{digits})(?:[eE][-+]?\d+)?|[iI]nf)")


NUMBER = {mark: _number_pattern(mark) for mark in ".,"}
TO_PYTHON = {
    mark: str.maketrans(mark + "−", ".-", OTHER_MARK[mark] + SPACERS) for mark in ".,"
}


def is_number(cell: Cell) -> bool:
    """Say whether a cell is a number, with either decimal mark."""
    if not isinstance(cell, str):
        return True
    return bool(NUMBER["."].fullmatch(cell) or NUMBER[","].fullmatch(cell))


def is_word(cell: Cell) -> bool:
    """Say whether a cell is neither a number nor a mark for a missing one."""
    return not (cell in MISSING or cell in MISSING_UNLESS_TEXT or is_number(cell))


def make_table(
    columns: dict[str, Sequence[Cell]],
    row_numbers: Sequence[int],
    missing: Collection[str],
    decimal: str | None,
    semicolons: bool = False,
) -> pd.DataFrame:
    """Give each column its type, with one decimal mark for the whole table."""
    blanks = {*MISSING, *missing}
    # A workbook stores a code such as -99 as a number.
    blanks_as_numbers = {float(m) for m in missing if re.fullmatch(r"-?\d+\.?\d*", m)}
    no_number = blanks | blanks_as_numbers | MISSING_UNLESS_TEXT
    numeric = {
        name: cells
        for name, cells in columns.items()
        if _mostly_numbers(cell for cell in cells if cell not in no_number)
    }
    decimal = decimal or _decimal_mark(numeric, row_numbers, semicolons)
    return pd.DataFrame(
        {
            name: _numbers(cells, no_number, decimal)
            if name in numeric
            else _words(cells, blanks)
            for name, cells in columns.items()
        }
    )


def _mostly_numbers(cells: Iterable[Cell]) -> bool:
    sample = list(islice(cells, 500))
    return not sample or sum(map(is_number, sample)) > len(sample) / 2


def _decimal_mark(
    columns: dict[str, Sequence[Cell]], row_numbers: Sequence[int], semicolons: bool
) -> str:
    """Return the decimal mark that the numbers prove, or refuse to guess."""
    proves: dict[str, str] = {}  # 1.5 can only have a decimal point
    groups: set[str] = set()  # 1,234.5 also shows that thousands are marked
    doubtful: dict[str, str] = {}  # 1.234 could be either
    for name, cells in columns.items():
        # Once one mark is proved, only the other can tell us anything new.
        text = "".join(cell for cell in cells if isinstance(cell, str))
        if not any(mark in text for mark in ".," if mark not in proves):
            continue
        for row, cell in zip(row_numbers, cells, strict=True):
            if not isinstance(cell, str):
                continue
            fits = [mark for mark in ".," if NUMBER[mark].fullmatch(cell)]
            if not fits or ("." not in cell and "," not in cell):
                continue
            if len(fits) == 2:
                found, mark = doubtful, "." if "." in cell else ","
            else:
                found, mark = proves, fits[0]
                if OTHER_MARK[mark] in cell:
                    groups.add(mark)
            if mark not in found:
                found[mark] = f"{cell!r} (column {name!r}, row {row})"

    if len(proves) == 2:
        raise ValueError(
            f"The file mixes decimal points, as in {proves['.']}, with decimal "
            f"commas, as in {proves[',']}. Mend the file, or pass decimal='.' or "
            "decimal=',' to keep the cells of the other kind as text."
        )
    decimal = "," if "," in proves else "."
    doubt = None if decimal in groups else doubtful.get(OTHER_MARK[decimal])
    if semicolons and not proves:
        # Semicolons come from countries that write a thousand as 1.000.
        doubt = doubt or doubtful.get(".")
    if doubt:
        raise ValueError(
            f"The mark in {doubt} could separate thousands or start the decimals. "
            "Pass decimal='.' if the file writes numbers like 1,234.5, or "
            "decimal=',' if it writes them like 1.234,5."
        )
    return decimal


def _numbers(cells: Sequence[Cell], blanks: Collection[Any], decimal: str) -> pd.Series:
    """Convert the numbers. A stray word stays, so that it can be reported."""
    matches, to_python = NUMBER[decimal].fullmatch, TO_PYTHON[decimal]

    def convert(cell: Cell) -> Cell:
        if cell in blanks:
            return np.nan
        if not isinstance(cell, str) or not matches(cell):
            return cell
        if cell.isdecimal():  # long identifiers would lose digits as floats
            return int(cell)
        try:
            return float(cell) if decimal == "." else float(cell.translate(to_python))
        except ValueError:  # thousands marks or a typeset minus
            return float(cell.translate(to_python))

    column = pd.Series([convert(cell) for cell in cells])
    # A workbook does not tell 2 from 2.0, so neither does any other format.
    if column.dtype == float and (column.abs() < 2**53).all():
        whole = column.astype("int64")
        return whole if (whole == column).all() else column
    return column


def _words(cells: Sequence[Cell], blanks: Collection[str]) -> pd.Series:
    words = [None if cell in blanks else str(cell) for cell in cells]
    column = pd.Series(words, dtype="str")
    lowered = column.mask(column.isin(MISSING_UNLESS_TEXT)).str.lower()
    if lowered.dropna().isin(["true", "false"]).all():
        truth = lowered.map({"true": True, "false": False})
        return truth.astype("boolean" if truth.hasnans else bool)
    return column
