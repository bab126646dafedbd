"""Whom a returned file's name and folders point to."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

from qmib.course.coursework.folder import Student, file_name
from qmib.course.coursework.pack import sheet_name

SHORTEST = 4  # a shorter id may be an attempt, a group or a day


def _letters(text: str) -> str:
    return re.sub(r"[\W\d_]", "", unicodedata.normalize("NFKD", text).casefold())


def _has_word(text: str, word: str) -> bool:
    return word in text and bool(
        re.search(rf"(?<![^\W_]){re.escape(word)}(?![^\W_])", text)
    )


class Senders:
    def __init__(self, students: Iterable[Student]) -> None:
        self.ids: dict[str, str] = {}
        self.sheets: dict[str, str] = {}
        self.names: dict[str, set[str]] = defaultdict(set)
        for student in students:
            self.ids[student.id.casefold()] = student.id
            self.ids[file_name(student.id).casefold()] = student.id
            self.sheets[sheet_name(student.id).casefold()] = student.id
            words = student.name.split()
            for turn in range(len(words)):  # course sites may put the surname first
                self.names[_letters("".join(words[turn:] + words[:turn]))].add(
                    student.id
                )
        self.names.pop("", None)

    def of(self, path: PurePosixPath) -> set[str]:
        """Return those named by the firmest signs that the path has.

        A course site adds who sent the file, in front of the name that it came with.
        """
        text, stem = (
            str(path).removesuffix(path.suffix).casefold(),
            path.stem.casefold(),
        )
        added = re.sub(r"answers-[^/]*", "", text)
        found = {
            student
            for word, student in self.ids.items()
            if len(word) >= SHORTEST and _has_word(added, word)
        }
        for field in re.split("[/_]", added):
            found |= self.names.get(_letters(field), set())
        whole = self.ids | self.sheets
        parts = [
            stem,
            *(part.casefold().removesuffix(".zip") for part in path.parent.parts[::-1]),
        ]
        return found or set([whole[part] for part in parts if part in whole][:1])

    def hinted(self, path: PurePosixPath) -> set[str]:
        """Return those whose blank sheet's name is somewhere in the file's."""
        name = path.name.casefold()
        return {each for word, each in self.sheets.items() if _has_word(name, word)}
