"""Decide from a column's value labels whether it holds categories or a scale."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from qmib.files.column_notation import codes_among
from qmib.files.column_types import Cell, Reading, is_number
from qmib.files.stata_spss import Labelled
from qmib.messages.errors import InputError, Question
from qmib.messages.phrases import listed

# With such a label, the file itself says that a code is no answer.
NO_ANSWER = re.compile(
    r".*(refus(ed|al|e\b)|n.?t know|no (answer|resp)|not (applic|asked|stated))"
    r"|\W*((system|user).)?missing|(dk|n/?a)$",
    re.IGNORECASE,
)
APART = 2  # times a scale's widest step, as one unused value may be chance


def apply_value_labels(read: Reading, file: Labelled) -> None:
    """Put in the labels where every code has one. Elsewhere, find the missing codes."""
    doubtful: dict[str, str] = {}
    for name, names in file.value_labels.items():
        notation, column = read.notations[name], read.table[name]
        codes = pd.Series(list(map(str, file.cells[name]))).where(column.notna())
        unanswered = [
            code
            for code, label in names.items()
            if label in notation.missing or NO_ANSWER.match(label)
        ]
        is_labelled = codes.isin(names) | codes.isna()
        if is_labelled.all() and len(names) > len(unanswered):
            words = codes.map(names)
            words = words.mask(words.isin(notation.missing))
            # Labels such as 10 and 20 must not be taken for amounts.
            has_numbers = any(map(is_number, names.values()))
            read.table[name] = words.astype("category") if has_numbers else words
            read.notations[name] = notation._replace(value_labels=names)
            continue
        read.notations[name] = notation._replace(
            missing=(*notation.missing, *unanswered)
        )
        if used := [names[code] for code in unanswered if (codes == code).any()]:
            read.table[name] = column.mask(codes.isin(unanswered))
            read.notes.append(f"In {name!r}, {listed(used)} counted as missing.")
        if column.dtype.kind in "if" and not is_labelled.all():
            others = [code for code in names if code not in unanswered]
            for code in _apart(others, column[~is_labelled]):
                if (codes == code).any():
                    doubtful.setdefault(names[code], f"{code} in {name!r}")
    if doubtful:
        label, place = next(iter(doubtful.items()))
        raise InputError(
            Question(
                f"The code {place}, labelled {label!r}, lies apart from its scale.",
                {
                    "If such codes mark missing values": {"missing": list(doubtful)},
                    "If every code is an amount": {"value_labels": False},
                },
            )
        )


def _apart(codes: Sequence[str], unlabelled: pd.Series) -> list[str]:
    """Return the codes that no run of steps joins to the scale. Zero is an amount."""
    scale = np.unique(unlabelled)
    values = np.union1d(scale, codes_among(codes))
    breaks = values[1:][np.diff(values) > APART * np.diff(scale).max(initial=1)]
    run = breaks.searchsorted(scale[0], "right")
    apart = set(values[breaks.searchsorted(values, "right") != run]) - {0}
    return [code for code in codes if apart.intersection(codes_among([code]))]


def labelled(cells: Sequence[Cell], names: Mapping[str, str]) -> Sequence[Cell]:
    """Replace each code by its label. Text that is already a label stays."""
    labels = set(names.values())
    return [cell if cell in labels else names.get(str(cell), cell) for cell in cells]
