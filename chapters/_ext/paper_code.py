"""Paper has no folds. Print folded code if the reader needs it, and leave out the rest.

It is needed if it prints a result, or sets a name that the prose or later code uses.
"""

import ast
from typing import Any

from cell_names import mutated, names
from docutils import nodes
from IPython.core.inputtransformer2 import TransformerManager
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.transforms.post_transforms import SphinxPostTransform


def part(cell: nodes.Element, kind: str) -> nodes.Element | None:
    boxes = cell.findall(nodes.container)
    return next((box for box in boxes if kind in box["classes"]), None)


def statements(code: str) -> list[ast.stmt]:
    try:
        return ast.parse(TransformerManager().transform_cell(code)).body
    except SyntaxError:  # a page may show a mistake on purpose
        return []


def defines(code: list[ast.stmt], wanted: set[str], mentioned: set[str]) -> bool:
    for line in code:
        # The prose may name a library without resting on the cell that imports it.
        is_import = isinstance(line, ast.Import | ast.ImportFrom)
        if {*names(line)[1], *mutated(line)} & (
            wanted if is_import else wanted | mentioned
        ):
            return True
    return False


class FoldedCode(SphinxPostTransform):
    default_priority = 3
    formats = ("latex",)

    def run(self, **kwargs: Any) -> None:
        wanted: set[str] = set()  # used further on, and not yet set
        mentioned: set[str] = set()  # by the prose between this cell and the next
        for node in reversed(list(self.document.findall(nodes.Element))):
            if isinstance(node, addnodes.start_of_file):
                wanted, mentioned = set(), set()
            elif isinstance(node, nodes.literal):
                mentioned.add(node.astext().removesuffix("()"))
            elif source := node.get("nb_element") == "cell_code" and part(
                node, "cell_input"
            ):
                code = statements(source.astext())
                if "tag_hide-input" in node["classes"] and not (
                    part(node, "cell_output") or defines(code, wanted, mentioned)
                ):
                    node.remove(source)
                    continue
                for read, bound in map(names, reversed(code)):
                    wanted = wanted - bound | read
                mentioned = set()


def setup(app: Sphinx) -> None:
    app.add_post_transform(FoldedCode)
