"""Decide each column's kind, once and from all of its cells, and convert it."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from contextlib import suppress
from itertools import filterfalse
from typing import NamedTuple

import numpy as np
import pandas as pd

from qmib.files import dates
from qmib.files.notation import Notation
from qmib.files.numerals import (
    BREAK,
    MISSING,
    MISSING_AMONG_NUMBERS,
    OTHER_MARK,
    Numeral,
    parse,
    readings,
    shapes_of,
    unit_of,
)
from qmib.messages.advice import advise
from qmib.messages.errors import InputError

# A cell is stripped text, or a number that a workbook stored as one.
Cell = str | int | float

# A column with more distinct values than this is unlikely to be a set of answers.
FEW_LEVELS = 12
FLOAT = re.compile(r"[-+]?(?:0|0?\.9+|0\.9*|9+\.?9*)(?:[eE][-+]?[09]+)?")
PLAIN = re.compile(rf"{FLOAT.pattern}|NA|NaN|nan|\.?")
CHOICES = re.compile(r"[1-9]\d?(?:,[1-9]\d?)*")


def is_number(cell: Cell) -> bool:
    """Say whether a cell is a number, with either decimal mark and any unit."""
    return not isinstance(cell, str) or bool(parse(cell, ".") or parse(cell, ","))


def is_word(cell: Cell) -> bool:
    """Say whether a cell is neither a number nor a mark for a missing one."""
    return not (is_number(cell) or MISSING_AMONG_NUMBERS.fullmatch(str(cell)))


class Column:
    """A column's cells, and its ``kind``: "numbers", "dates" or "words"."""

    def __init__(
        self, name: Hashable, cells: Sequence[Cell], missing: Collection[str] = ()
    ) -> None:
        if missing:
            cells = ["" if cell in missing else cell for cell in cells]
        self.name, self.cells, self.missing = name, cells, missing
        try:  # one string is much quicker to search than many, scattered in memory
            self.text: Sequence[str] = cells  # type: ignore[assignment]
            self.joined = BREAK.join(self.text)
        except TypeError:
            self.text = [cell for cell in cells if isinstance(cell, str)]
            self.joined = BREAK.join(self.text)
        self.every_shape = set(self._shapes())
        self.shapes = sorted(
            filterfalse(MISSING_AMONG_NUMBERS.fullmatch, self.every_shape)
        )
        self.note = self.unit = ""
        if self.shapes and all(map(dates.DATE.fullmatch, self.shapes)):
            self.kind = "dates"
        elif self._mostly_numbers() and not self._holds_codes():
            self.kind = "numbers"
        else:
            self.kind = "words"

    def _shapes(self) -> list[str]:
        return shapes_of(self.joined) if self.text else []

    def _mostly_numbers(self) -> bool:
        if not (words := {shape for shape in self.shapes if not readings(shape)}):
            return True
        counts = Counter(self._shapes())
        filled = len(self.cells) - len(self.text) + sum(counts[s] for s in self.shapes)
        return sum(counts[shape] for shape in words) <= filled / 2

    def _holds_codes(self) -> bool:
        """Say whether the digits are only labels, like 007, or choices, like 1,3."""
        if all(shape.isdigit() for shape in self.shapes if readings(shape)):
            return any(re.fullmatch("09+", shape) for shape in self.shapes)
        if not all(map(CHOICES.fullmatch, self.shapes)):
            return False
        lists = [cell.split(",") for cell in set(self.text) if "," in cell]
        if any(len(set(parts)) < len(parts) or parts[-1][0] == "0" for parts in lists):
            return False
        rising = all(parts == sorted(parts, key=int) for parts in lists)
        alone = {part for parts in lists for part in parts} <= set(self.text)
        return len({parts[-1] for parts in lists}) > 1 and (rising or alone)

    def converted(self, decimal: str = ".") -> pd.Series:
        """Return numbers, truth values or text. Among numbers, a stray word stays."""
        if self.kind == "numbers":
            column = self._numbers(decimal)
            found = dates.dates_from_numbers(column) if column.dtype != object else None
            if found is None:
                return column
            self.note = f"The numbers in {self.name!r} were read as dates."
            return dates.as_text(found)
        blank = MISSING_AMONG_NUMBERS if self.kind == "dates" else MISSING
        words = {
            cell: None if blank.fullmatch(str(cell)) else str(cell)
            for cell in set(self.cells)
        }
        column = pd.Series([words[cell] for cell in self.cells], name=self.name)
        if self.kind == "dates":
            found = dates.date_readings(column)
            return (
                dates.as_text(found[0]).rename(self.name) if len(found) == 1 else column
            )
        lowered = column.mask(column.isin(["NA", "na"])).str.lower()
        if lowered.dropna().isin(["true", "false"]).all():
            truth = lowered.map({"true": True, "false": False})
            return truth.astype("boolean" if truth.hasnans else bool)
        return column

    def _numbers(self, decimal: str) -> pd.Series:
        all_text = len(self.text) == len(self.cells)
        if all_text and all(map(str.isdigit, self.every_shape)):
            # Long identifiers would lose digits as floats.
            column = pd.Series(list(map(int, self.text)))
        elif (
            all_text and decimal == "." and all(map(PLAIN.fullmatch, self.every_shape))
        ):
            # Each cell gets its own brackets, so that neighbouring gaps are all found.
            text = f"<{self.joined.replace(BREAK, '><')}>"
            for gap in self.every_shape.difference(self.shapes):
                text = text.replace(f"<{gap}>", "<nan>")
            column = pd.Series(np.fromstring(text[1:-1], sep="><"))
        else:
            values = self._values(decimal)
            column = pd.Series([values.get(cell, cell) for cell in self.cells])
        for mark in self.missing:  # so that -99 is also -99.0
            with suppress(ValueError):
                column = column.mask(column == float(mark))
        # A workbook does not tell 2 from 2.0, so neither does any other format.
        if (
            column.dtype == float
            and (np.abs(floats := column.to_numpy()) < 2**53).all()
        ):
            column = (
                column.astype("int64") if (floats == floats.round()).all() else column
            )
        return column.rename(self.name)

    def _values(self, decimal: str) -> dict[Cell, float]:
        """Map each text that is a number, or that marks a missing one, to its value."""
        simple = {
            s
            for s in self.shapes
            if OTHER_MARK[decimal] not in s and FLOAT.fullmatch(s.replace(",", "."))
        }
        values: dict[Cell, float] = {}
        marked: list[tuple[str, Numeral]] = []
        for cell, shape in zip(self.text, self._shapes(), strict=True):
            if shape in simple:
                values[cell] = float(cell.replace(",", "."))
            elif MISSING_AMONG_NUMBERS.fullmatch(cell):
                values[cell] = np.nan
            elif found := parse(cell, decimal):
                marked.append((cell, found))
        if not marked:
            return values
        plain = (values.get(cell, cell) for cell in self.cells)
        bare = [Numeral(v) for v in plain if not isinstance(v, str) and v == v]
        self.unit, scales = unit_of([*bare, *(found for _, found in marked)])
        fitting = [(c, n) for c, n in marked if (n.currency, n.tail) in scales]
        if len(fitting) < len(marked) and len(set(self.cells)) <= FEW_LEVELS:
            self.unit, fitting = "", []  # classes such as 1A and 1B
        for cell, found in fitting:
            values[cell] = found.value * scales[found.currency, found.tail]
            if not self.note and (found.currency or found.tail):
                read = f"{cell!r} was read as {values[cell]:,.10g}"
                self.note = f"In {self.name!r}, a cell such as {read}."
        return values


def decimal_mark(
    columns: Collection[Column], rows: Sequence[int], semicolons: bool
) -> str:
    """Return the decimal mark that the table's numbers prove, or refuse to guess."""
    proves: dict[str, tuple[Column, str]] = {}  # 1.5 can only have a decimal point
    groups: set[str] = set()  # 1,234.5 also shows that thousands are marked
    doubtful: dict[str, tuple[Column, str]] = {}  # 1.234 could be either
    for column in (column for column in columns if column.kind == "numbers"):
        for shape in column.shapes:
            fits = readings(shape)
            digits = next((found.digits for found in fits.values()), "")
            if len(fits) == 1:
                (mark,) = fits
                proves.setdefault(mark, (column, shape))
                groups |= {mark} if OTHER_MARK[mark] in digits else set()
            elif marks := set(digits) & set(".,"):
                doubtful.setdefault(marks.pop(), (column, shape))

    def example(column: Column, shape: str) -> str:
        cell = column.text[shapes_of(column.joined).index(shape)]
        return (
            f"{cell!r} (column {column.name!r}, row {rows[column.cells.index(cell)]})"
        )

    choice = (
        f"Use {advise(decimal='.')} if the file writes numbers like 1,234.5, or "
        f"{advise(decimal=',')} if it writes them like 1.234,5."
    )
    if len(proves) == 2:
        raise InputError(
            f"The file mixes decimal points, as in {example(*proves['.'])}, with "
            f"decimal commas, as in {example(*proves[','])}. {choice} Cells of the "
            "other kind stay as text."
        )
    decimal = "," if "," in proves else "."
    doubt = None if decimal in groups else doubtful.get(OTHER_MARK[decimal])
    if semicolons and not proves:
        # Semicolons come from countries that write a thousand as 1.000.
        doubt = doubt or doubtful.get(".")
    if doubt:
        raise InputError(
            f"The mark in {example(*doubt)} could separate thousands or start the "
            f"decimals. {choice}"
        )
    return decimal


class Reading(NamedTuple):
    """A table, notes on it, its columns' units, and the cells that it was made from."""

    table: pd.DataFrame
    notes: list[str]
    notations: dict[str, Notation]
    cells: Mapping[str, Sequence[Cell]]


def make_table(
    cells: Mapping[str, Sequence[Cell]],
    rows: Sequence[int],
    missing: Collection[str],
    decimal: str | None,
    semicolons: bool = False,
) -> Reading:
    """Convert each column, with one decimal mark for all, and note what was done."""
    columns = [Column(name, own, missing) for name, own in cells.items()]
    decimal = decimal or decimal_mark(columns, rows, semicolons)
    for column in columns if decimal == "," else ():  # then 1,3 is known to be a number
        if column.kind == "words" and all(
            re.fullmatch(r"9+,?9*", s) for s in column.shapes
        ):
            column.kind = "numbers"
    table = pd.DataFrame({column.name: column.converted(decimal) for column in columns})
    notes = [column.note for column in columns if column.note]
    return Reading(
        table, notes, {str(c.name): Notation(decimal, c.unit) for c in columns}, cells
    )


def read_column(text: pd.Series) -> tuple[pd.Series, Notation] | None:
    """Read a DataFrame's column of text as a file's would be, if it holds numbers."""
    column = Column(text.name, text.fillna("").tolist())
    if column.kind != "numbers":
        return None
    return column.converted().set_axis(text.index), Notation(".", column.unit)
