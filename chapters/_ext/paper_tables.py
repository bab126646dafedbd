"""Typeset a pandas table at its natural width, with the decimal points in line."""

import re
import textwrap

from bs4 import Tag
from sphinx.util.texescape import escape

NUMBER = re.compile(r"([-−+]?[\d,]+|–$)(.*)")
LINE = 100  # about as many letters as fit across the page


def typeset(html: Tag) -> str:
    header, *rows = [[cell.text for cell in row(["th", "td"])] for row in html("tr")]
    columns = [list(cells) for cells in zip(*rows, strict=True)] or [[]] * len(header)
    numeric = [all(map(NUMBER.match, cells)) for cells in columns]
    numeric[0] = False  # the rows' labels
    widths = [max(map(len, cells), default=0) for cells in columns]
    spare = LINE - sum(widths) - 3 * len(widths)
    kinds = ["r" if is_number else "l" for is_number in numeric]
    if spare < 0:  # the longest column holds sentences, which must wrap
        longest = widths.index(max(widths))
        share = max(0.2, (widths[longest] + spare) / LINE)
        kinds[longest] = rf">{{\raggedright\arraybackslash}}p{{{share:.2f}\linewidth}}"
    extra = max(0, spare) // len(widths)
    titles = [
        _heading(title, width + extra, kind)
        for title, width, kind in zip(header, widths, kinds, strict=True)
    ]
    cells = [
        _aligned(own) if is_number else list(map(_text, own))
        for own, is_number in zip(columns, numeric, strict=True)
    ]
    # A star forbids a page break, and a brace keeps a "[" from being read as a length.
    end = r"\\*" if len(rows) <= 15 else r"\\"
    body = f"{end}\n".join("{}" + " & ".join(row) for row in zip(*cells, strict=True))
    return (
        f"\n\\begin{{longtable}}{{{''.join(kinds)}}}\n"
        f"\\toprule {' & '.join(titles)}\\\\\\midrule\\endhead\n"
        f"\\bottomrule\\endlastfoot\n{body}\n\\end{{longtable}}\n"
    )


def _text(cell: str) -> str:
    return escape(re.sub(r"(?<!\w)-(?=\d)", "−", cell), "xelatex")


def _heading(title: str, width: int, kind: str) -> str:
    lines = textwrap.wrap(title, max(width, 8), break_long_words=False)
    stack = r"\\".join(rf"\textbf{{{_text(line)}}}" for line in lines)
    side = "r" if kind == "r" else "l"
    return rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{stack}\end{{tabular}}"


def _aligned(cells: list[str]) -> list[str]:
    """Give whatever follows the whole number the same width in every row."""
    parts = [found.groups() for found in map(NUMBER.match, cells) if found]
    longest = _text(max((tail for _, tail in parts), key=len, default=""))
    return [
        rf"{_text(whole)}\rlap{{{_text(tail)}}}\hphantom{{{longest}}}"
        for whole, tail in parts
    ]
