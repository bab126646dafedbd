"""Read the class list."""

import re
from pathlib import Path

from qmib.course.coursework.sheets import read_lines
from qmib.template.phrases import listed

ID = re.compile(r"(.*[ _-])?id([ _-](number|no\.?))?|(student|user)id", re.IGNORECASE)
NAME = re.compile(r"student|(?!user).*name", re.IGNORECASE)
REMARK = re.compile(r"totals?\b|.*: |[^\W\d]{3,} \S+ ", re.IGNORECASE)  # as in a footer
MAX_STUDENTS = 5_000


def read_roster(file: Path, column: str | None) -> tuple[dict[str, str], list[str]]:
    """Return each student's name by id, and a line for each row passed over."""
    wanted = re.compile(re.escape(column), re.IGNORECASE) if column else ID
    if not (lines := read_lines(file, wanted.fullmatch)):
        raise ValueError(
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
    notes = []
    for number, cells in lines.items():
        if number <= top or cells == header:
            continue
        if any(cells[len(header) :]):
            raise ValueError(
                f"Row {number} has more cells than there are headings. A name with a "
                "comma needs quotation marks."
            )
        # Some systems write ="007", so that a spreadsheet keeps the zeros.
        student = re.sub(r'^="(.*)"$', r"\1", "".join(cells[place : place + 1]))
        if not student or REMARK.match(student):
            text = ", ".join(filter(None, cells))
            notes.append(f"Row {number} has no id, and was passed over: {text}")
            continue
        if re.fullmatch(r"\d([.,]\d+)?[eE]\+\d+", student):
            raise ValueError(
                f"A spreadsheet has rounded the id in row {number} to {student}. "
                "Export "
                "the list again, and do not open it first."
            )
        name, first = _names(header, cells), seen.setdefault(student.casefold(), number)
        if first != number and names.get(student) != name:
            raise ValueError(f"Rows {first} and {number} share the id {student!r}.")
        names[student] = name
    if not 0 < len(names) <= MAX_STUDENTS:
        raise ValueError(f"A class has 1 to {MAX_STUDENTS:,} ids, not {len(names):,}.")
    return names, notes


def _id_place(header: list[str], wanted: re.Pattern[str]) -> int:
    found = [title for title in header if wanted.fullmatch(title)]
    found = [title for title in found if title.lower() == "id"] or found
    if len(found) > 1:
        raise ValueError(f"{listed(found)} could each be the id. Use --id-column.")
    return header.index(found[0])


def _names(header: list[str], cells: list[str]) -> str:
    pairs = zip(header, cells, strict=False)
    return " ".join(cell for title, cell in pairs if cell and NAME.fullmatch(title))
