"""Say what each fold of code is for, so that a list of a page's folds makes sense."""

from collections import Counter

from docutils import nodes
from myst_nb.sphinx_ import HideCodeCellNode
from sphinx.application import Sphinx


def figure_name(app: Sphinx, page: str, figure: nodes.Element) -> str:
    number = app.env.toc_fignumbers[page]["figure"][figure["ids"][0]]
    return f"Figure {'.'.join(map(str, number))}"


def purpose(app: Sphinx, page: str, cell: nodes.Element) -> str:
    after = cell.next_node(descend=False, siblings=True)
    if isinstance(after, nodes.figure):
        return figure_name(app, page, after)
    while cell.parent and not isinstance(cell, nodes.section):
        cell = cell.parent
    return f"“{cell[0].astext()}”"


def name_folds(app: Sphinx, doctree: nodes.document, page: str) -> None:
    seen: Counter[str] = Counter()
    for fold in doctree.findall(HideCodeCellNode):
        name = purpose(app, page, fold.parent)
        seen[name] += 1
        name += f", part {seen[name]}" if seen[name] > 1 else ""
        what = "output" if "cell_output" in fold[0]["classes"] else "code"
        fold["prompt_show"] = f"Show the {what} for {name}"
        fold["prompt_hide"] = f"Hide the {what} for {name}"


def setup(app: Sphinx) -> None:
    app.connect("doctree-resolved", name_folds)
