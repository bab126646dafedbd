"""Read the class list."""

import re
from itertools import takewhile
from pathlib import Path

from qmib.course.coursework.sheets import Lines, read_lines
from qmib.messages.errors import InputError
from qmib.messages.phrases import listed

ID = re.compile(
    r"(?!course|class|module|section|group)(.*[ _-])?id([ _-](number|no\.?))?"
    r"|(student|user)id|student[ _-]?(number|no\.?)",
    re.IGNORECASE,
)
NAME = re.compile(
    r"student|(first|given|fore|last|family|sur|full|student)?[ _-]?name", re.IGNORECASE
)
TOTAL = re.compile(r"(total|count)s?:?", re.IGNORECASE)
MAX_STUDENTS = 5_000


def read_roster(file: Path, column: str | None) -> tuple[dict[str, str], list[str]]:
    """Return each student's name by id, and lines that say what was done."""
    wanted = re.compile(re.escape(column), re.IGNORECASE) if column else ID
    if not (lines := read_lines(file, wanted.fullmatch)):
        raise InputError(
            f"No column is called {column or 'id'!r}. Rename one, or name it with "
            "--id-column."
        )
    # A title, such as "Course ID: 6033", is narrower than the header.
    top = max(
        (number for number in lines if any(map(wanted.fullmatch, lines[number]))),
        key=lambda number: sum(map(bool, lines[number])),
    )
    header = lines[top]
    place = _id_place(header, wanted)
    names: dict[str, str] = {}
    seen: dict[str, int] = {}
    rows = {n: cells for n, cells in lines.items() if n > top and cells != header}
    # Some systems write ="007", so that a spreadsheet keeps the zeros.
    ids = {
        n: re.sub(r'^="(.*)"$', r"\1", "".join(rows[n][place : place + 1]))
        for n in rows
    }
    footer = _footer(ids, rows)
    notes = [f"The ids are from the column {header[place]!r}."]
    for number, cells in rows.items():
        if any(cells[len(header) :]):
            raise InputError(
                f"Row {number} has more cells than there are headings. A name with a "
                "comma needs quotation marks."
            )
        if not (student := ids[number]) or number in footer:
            text = ", ".join(filter(None, cells))
            notes.append(
                f"Row {number} has nothing like an id, and was passed over: {text}"
            )
            continue
        if re.fullmatch(r"\d([.,]\d+)?[eE]\+\d+", student):
            raise InputError(
                f"A spreadsheet has rounded the id in row {number} to {student}. "
                "Export the list again, and do not open it first."
            )
        name, first = _names(header, cells), seen.setdefault(student.casefold(), number)
        if first != number and names.get(student) != name:
            raise InputError(f"Rows {first} and {number} share the id {student!r}.")
        names[student] = name
    if not 0 < len(names) <= MAX_STUDENTS:
        raise InputError(f"A class has 1 to {MAX_STUDENTS:,} ids, not {len(names):,}.")
    return names, notes


def _footer(ids: dict[int, str], rows: Lines) -> list[int]:
    """Return the last rows, if they are totals or lone phrases, unlike most others."""

    def is_remark(number: int) -> bool:
        is_alone = sum(map(bool, rows[number])) == 1
        return bool(TOTAL.fullmatch(ids[number])) or (is_alone and " " in ids[number])

    filled = [number for number in ids if ids[number]]
    if sum(map(is_remark, filled)) > len(filled) / 2:
        return []
    return list(takewhile(is_remark, reversed(filled)))


def _id_place(header: list[str], wanted: re.Pattern[str]) -> int:
    found = [title for title in header if wanted.fullmatch(title)]
    found = [title for title in found if title.lower() == "id"] or found
    if len(found) > 1:
        raise InputError(f"{listed(found)} could each be the id. Use --id-column.")
    return header.index(found[0])


def _names(header: list[str], cells: list[str]) -> str:
    pairs = zip(header, cells, strict=False)
    return " ".join(cell for title, cell in pairs if cell and NAME.fullmatch(title))
