"""Decide whose each returned file is. Only tables are opened, and nothing is run."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from zipfile import ZipFile, is_zipfile

from qmib.course.coursework.answers import Answers, read_answers
from qmib.course.coursework.folder import Student, file_name
from qmib.course.coursework.pack import DATA, NEW, sheet_name
from qmib.course.coursework.sheets import ENDINGS, check_bytes
from qmib.template.phrases import joined

CLUTTER = ".", "~$", "__MACOSX"  # such as Jupyter's checkpoints, and Excel's locks
Found = tuple[PurePosixPath, Answers | str | None]  # a file's answers, or its fault


@dataclass
class Return:
    """All that one student sent."""

    sheets: dict[str, Answers] = field(default_factory=dict)
    faults: list[tuple[str, str]] = field(default_factory=list)  # a status, and why
    others: list[str] = field(default_factory=list)

    def verdict(self) -> tuple[Answers | None, str, list[str]]:
        """Return the answers to mark, a status, and the reasons for it."""
        notes = [why for _, why in self.faults]
        if self.sheets:
            first, *rest = self.sheets.values()
            if any(other != first for other in rest):
                why = f"{joined(self.sheets)} differ. Keep one, and mark again."
                return None, "doubled", [why, *notes]
            if rest:
                notes.append(f"{joined(self.sheets)} agree, and were marked once.")
            status = "partly marked" if first.faults else "marked"
            return first, status, [*first.faults, *notes]
        if self.faults:
            return None, self.faults[0][0], notes
        if self.others:
            why = "No file has the columns item and answer, and code is never run"
            return None, "malformed", [f"{why}: {joined(self.others, 3)}."]
        return None, "missing", ["Nothing came back."]


def collect(
    returned: Path, students: Mapping[str, Student]
) -> tuple[dict[str, Return], list[str]]:
    """Return what each student sent, and a line for each table that is nobody's."""
    returns, strays = {each: Return() for each in students}, []
    by_code = {student.code: student.id for student in students.values()}
    exact = {
        name.casefold(): each
        for each in students
        for name in (each, file_name(each), sheet_name(each))
    }
    for path, found in _files(returned):
        owner = by_code.get(found.code) if isinstance(found, Answers) else None
        parts = (*path.parts[:-1], path.stem)
        keys = [part.casefold().removesuffix(".zip") for part in parts]
        claimed = next((exact[key] for key in keys if key in exact), None)
        if owner and claimed and owner != claimed:
            why = f"{path} is named for one student, but has another's handout code."
            for each in (owner, claimed):
                returns[each].faults.append(("misnamed", why))
            continue
        if isinstance(found, Answers):
            found = _unless_unusable(found, owner)
        whose = owner or claimed or _mentioned(path, exact)
        if not whose:
            if found or path.suffix.lower() in ENDINGS:
                why = found if isinstance(found, str) else "It has no handout code."
                strays.append(f"{path} has no student's id in its name. {why}")
        elif isinstance(found, Answers):
            returns[whose].sheets[str(path)] = found
            if _mentioned(path, exact) != whose and not claimed:
                why = f"{path} lacks the id in its name, and was known by its code."
                returns[whose].faults.append(("misnamed", why))
        elif found:
            returns[whose].faults.append(("malformed", f"{path}: {found}"))
        else:
            returns[whose].others.append(str(path))
    return returns, strays


def _unless_unusable(answers: Answers, owner: str | None) -> Answers | str:
    if answers.code and not owner:
        return "Its handout code is not one of this class's."
    if answers == Answers(code=answers.code):
        return f"It has no answer that can be used. {' '.join(answers.faults)}"
    return answers


def _mentioned(path: PurePosixPath, exact: Mapping[str, str]) -> str | None:
    """Return the student whose id is a word of the path, if there is just one."""
    text = str(path).casefold()
    found = {
        student
        for name, student in exact.items()
        if name in text
        and re.search(rf"(?<![^\W_]|\(){re.escape(name)}(?![^\W_])", text)
    }
    return found.pop() if len(found) == 1 else None


def _files(returned: Path) -> Iterator[Found]:
    if returned.is_dir():
        for file in sorted(filter(Path.is_file, returned.rglob("*"))):
            path = PurePosixPath(file.relative_to(returned).as_posix())
            yield from _examine(path, file.stat().st_size, file.read_bytes)
    elif is_zipfile(returned) and returned.suffix.lower() == ".zip":
        with ZipFile(returned) as archive:
            yield from _members(PurePosixPath(), archive)
    else:
        raise ValueError(f"There is no folder or zip file at {returned}.")


def _members(inside: PurePosixPath, archive: ZipFile) -> Iterator[Found]:
    for member in archive.infolist():
        if not member.is_dir():
            path = inside.joinpath(*re.split(r"[/\\]", member.filename))
            yield from _examine(path, member.file_size, partial(archive.read, member))


def _examine(
    path: PurePosixPath, size: int, read: Callable[[], bytes]
) -> Iterator[Found]:
    # A name may hold control characters, or bytes that are not text.
    path = PurePosixPath("".join(c if c.isprintable() else "?" for c in str(path)))
    hidden = any(part.startswith(CLUTTER) for part in path.parts if part != "..")
    if hidden or path.name in (DATA, NEW):
        return
    ending = path.suffix.lower()
    try:
        if ending in ENDINGS:
            check_bytes(size)
            with TemporaryDirectory() as folder:  # never under the name it came with
                (copy := Path(folder, f"file{ending}")).write_bytes(read())
                yield path, read_answers(copy)
        elif ending == ".zip" and str(path).lower().count(".zip") == 1:
            check_bytes(size)
            with ZipFile(BytesIO(read())) as archive:
                check_bytes(sum(member.file_size for member in archive.infolist()))
                yield from _members(path, archive)
        else:
            yield path, None
    except Exception as error:  # a damaged file can fail in any way, and stops no one
        yield path, f"It cannot be read. {str(error)[:300]}"
