"""What a document is made of."""

from typing import NamedTuple

from qmib.documents.pictures import Picture


class Text(NamedTuple):
    """A title, subtitle, heading, answer, paragraph, item, reference or code."""

    role: str
    text: str


class Table(NamedTuple):
    """The first row is the header. The first ``words`` columns are not numbers."""

    caption: str
    rows: list[list[str]]
    words: int = 1


Part = Text | Table | Picture
