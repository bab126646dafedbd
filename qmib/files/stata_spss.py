"""Stata and SPSS files, whose columns carry labels and codes for missing values."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pyreadstat

from qmib.files import limits
from qmib.files.cells import Reading, is_number, make_table
from qmib.files.formats import LABELLED, as_cell
from qmib.messages.errors import InputError
from qmib.messages.phrases import listed

NO_ANSWER = re.compile(
    r".*(refus(ed|al|e\b)|missing|n.?t know|no (answer|resp)"
    r"|not (applic|asked|stated))|dk$|n/?a$",
    re.IGNORECASE,
)


def read_labelled(
    file: Path, missing: Collection[str], decimal: str | None, value_labels: bool
) -> tuple[Reading, dict[str, str]]:
    """Return the table and the variables' labels."""
    read: Any = (
        pyreadstat.read_dta if file.suffix.lower() == ".dta" else pyreadstat.read_sav
    )
    try:
        about = read(str(file), metadataonly=True)[1]
        limits.check_size(about.number_rows or 0, about.number_columns)
        stored = read(str(file))[0]
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        kind = LABELLED[file.suffix.lower()]
        raise InputError(
            f"{file.name} is damaged, or not a file from {kind}: {error}"
        ) from error
    if stored.empty:
        raise InputError(f"{file.name} is empty.")
    for name in stored.select_dtypes("float"):
        if about.readstat_variable_types[name] == "float":
            # By way of text, Stata's short 0.1 stays 0.1 and not 0.10000000149.
            stored[name] = stored[name].to_numpy("float32").astype(str).astype(float)
    cells = {
        name: [as_cell(value) for value in stored[name].tolist()] for name in stored
    }
    reading = make_table(cells, range(1, len(stored) + 1), missing, decimal)
    table, notes = reading.table, reading.notes

    for name, names in about.variable_value_labels.items() if value_labels else ():
        column = stored[name].where(table[name].notna())
        unanswered = [
            code
            for code in names
            if NO_ANSWER.match(names[code]) and (column == code).any()
        ]
        if column.dropna().isin(list(names)).all() and len(names) > len(unanswered):
            words = column.map(names).mask(lambda words: words.isin(missing))
            # Labels such as 10 and 20 must not be taken for amounts.
            table[name] = (
                words
                if not any(map(is_number, names.values()))
                else words.astype("category")
            )
        elif unanswered:  # a scale, with labels on its ends and its missing codes
            table[name] = table[name].mask(column.isin(unanswered))
            notes.append(
                f"In {name!r}, {listed(names[c] for c in unanswered)} counted as "
                "missing."
            )
    labels = {
        name: text.strip()
        for name, text in about.column_names_to_labels.items()
        if text
    }
    return reading, labels
