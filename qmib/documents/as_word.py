"""Lay the report out for Word, with its own styles and tables that can be edited."""

import io
import re
from collections.abc import Iterable
from itertools import count
from typing import Any

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.shared import Cm, Pt, RGBColor

from qmib.documents.parts import Part, Table, Text

STYLES = {"title": "Title", "subtitle": "Subtitle", "heading": "Heading 1"}
STYLES |= {"answer": "Body Text", "item": "List Bullet", "code": "macro"}
WIDTH = 16  # cm, between the margins of A4


def word_file(parts: Iterable[Part]) -> bytes:
    document, figures, tables, buffer = _blank(), count(1), count(1), io.BytesIO()
    for part in parts:
        if isinstance(part, Text):
            document.add_paragraph(_legal(part.text), STYLES.get(part.role))
        elif isinstance(part, Table):
            caption = f"Table {next(tables)}. {part.caption}"
            document.add_paragraph(
                caption, "Caption"
            ).paragraph_format.keep_with_next = True
            _add_table(document, part)
        else:
            png, caption = part.render("png")
            holder = document.add_paragraph()
            holder.alignment = WD_ALIGN_PARAGRAPH.CENTER
            holder.paragraph_format.keep_with_next = True
            picture = holder.add_run().add_picture(io.BytesIO(png), width=Cm(14))
            picture._inline.docPr.set("descr", part.caption)
            document.add_paragraph(
                _legal(f"Figure {next(figures)}. {caption}"), "Caption"
            )
    document.save(buffer)
    return buffer.getvalue()


def _blank() -> Any:
    document: Any = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    page = document.sections[0]
    page.page_width, page.page_height = Cm(21), Cm(29.7)
    page.left_margin = page.right_margin = Cm((21 - WIDTH) / 2)
    styles = document.styles
    styles["Normal"].font.name, styles["Normal"].font.size = "Calibri", Pt(11)
    styles["Title"].font.size, styles["Body Text"].font.size = Pt(22), Pt(12.5)
    styles["Caption"].font.bold, styles["Caption"].font.size = False, Pt(10)
    styles["Caption"].font.color.rgb = RGBColor(0x56, 0x5B, 0x61)
    return document


def _add_table(document: Any, table: Table) -> None:
    columns = len(table.rows[0])
    grid = document.add_table(0, columns, "Light Shading")
    grid.autofit = False
    for j, column in enumerate(grid.columns):
        words = (WIDTH - 2.5 * (columns - table.words)) / table.words
        column.width = Cm(words if j < table.words else 2.5)
    for number, cells in enumerate(table.rows):
        row = grid.add_row()
        if number == 0:  # repeat it on every page
            row._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
        for j, (cell, text) in enumerate(zip(row.cells, cells, strict=True)):
            (paragraph,) = cell.paragraphs
            run = paragraph.add_run(_legal(text))
            run.bold, run.font.size = number == 0, Pt(9.5)
            if j >= table.words:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    document.add_paragraph()


def _legal(text: str) -> str:
    """Word's files cannot hold control characters."""
    return re.sub(r"[\x00-\x08\x0b-\x1f]", "\ufffd", text)
