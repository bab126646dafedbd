"""How a column is written, so that new cells can be read in the same way."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from qmib.files.numerals import FLAGS, MISSING_AMONG_NUMBERS, SCALES, parse


class Notation(NamedTuple):
    """What was decided about a column: its decimal mark, and its unit or currency."""

    decimal: str = "."
    unit: str = ""

    def numbers(self, cells: pd.Series) -> pd.Series:
        """Read each cell by itself. One that is not such a number stays as text."""
        if cells.dtype.kind in "biuf":
            return cells.astype(float)
        return cells.astype(object).map(self._number).infer_objects()

    def dates(self, cells: pd.Series) -> pd.Series:
        """Write each cell that is such a date like 2001-07-31, and leave the others."""
        return cells

    def _number(self, cell: object) -> object:
        if pd.isna(cell) or MISSING_AMONG_NUMBERS.fullmatch(text := str(cell).strip()):
            return np.nan
        if isinstance(cell, int | float):
            return float(cell)
        if (found := parse(text, self.decimal)) is None:
            return {"true": 1.0, "false": 0.0}.get(text.lower(), text)
        tail = found.tail.strip()
        if found.currency + tail in ("", self.unit):
            return found.value
        if found.currency in ("", self.unit) and (
            tail in SCALES or FLAGS.fullmatch(found.tail)
        ):
            return found.value * SCALES.get(tail, 1)
        return text
