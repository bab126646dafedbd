"""Say what each fold of code is for, so that a list of a page's folds makes sense."""

from collections import Counter

from cell_figures import figure_number
from docutils import nodes
from myst_nb.sphinx_ import HideCodeCellNode
from sphinx.application import Sphinx


def purpose(app: Sphinx, page: str, cell: nodes.Element) -> str:
    after = cell.next_node(descend=False, siblings=True)
    if number := figure_number(app.env, page, after):
        return f"Figure {number}"
    while cell.parent and not isinstance(cell, nodes.section):
        cell = cell.parent
    return f"“{cell[0].astext()}”"


def name_folds(app: Sphinx, doctree: nodes.document, page: str) -> None:
    seen: Counter[str] = Counter()
    # A fold around a whole cell does not know its parent, so start from the cells.
    folds = [
        (cell, child)
        for cell in doctree.findall(nodes.container)
        for child in cell.children
        if isinstance(child, HideCodeCellNode)
    ]
    for cell, fold in folds:
        name = purpose(app, page, cell)
        seen[name] += 1
        name += f", part {seen[name]}" if seen[name] > 1 else ""
        what = "output" if "cell_output" in fold[0]["classes"] else "code"
        fold["prompt_show"] = f"Show the {what} for {name}"
        fold["prompt_hide"] = f"Hide the {what} for {name}"


def setup(app: Sphinx) -> None:
    app.connect("doctree-resolved", name_folds)
