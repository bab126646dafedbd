"""Give each exercise that asks a question the key that checks its answer.

The answers come from the page's calls of ``pagetools.answer``, in order.
"""

import json
from collections import defaultdict
from html import escape
from pathlib import Path
from typing import Any

import nbformat
from docutils import nodes
from exercises import Ask, NumberExercises
from sphinx.application import Sphinx
from sphinx.errors import SphinxError
from sphinx.transforms.post_transforms import SphinxPostTransform

from pagetools import ANSWER
from qmib.practice import seal


def answers_of(app: Sphinx, page: str) -> list[dict[str, Any]]:
    file = Path(app.outdir).parent / "jupyter_execute" / f"{page}.ipynb"
    cells = nbformat.read(file, 4).cells if file.exists() else []
    shown = (out.get("data", {}) for cell in cells for out in cell.get("outputs", []))
    return [data[ANSWER] for data in shown if ANSWER in data]


class SealAnswers(SphinxPostTransform):
    default_priority = NumberExercises.default_priority + 1

    def run(self, **kwargs: Any) -> None:
        by_page = defaultdict(list)
        for ask in self.document.findall(Ask):
            by_page[ask.parent["place"][0]].append(ask)
        for page, asks in by_page.items():
            if len(answers := answers_of(self.app, page)) != len(asks):
                raise SphinxError(
                    f"{page} has {len(asks)} exercises with :ask:, and calls answer() "
                    f"{len(answers)} times."
                )
            for ask, answer in zip(asks, answers, strict=True):
                right, hints = answer["right"], dict(answer["hints"])
                ask["key"] = seal(
                    ask.parent["number"],
                    right,
                    hints,
                    answer["within"],
                    answer["share"],
                )
                if isinstance(right, str):
                    ask += _choices(sorted({right, *hints}))


def _choices(texts: list[str]) -> nodes.enumerated_list:
    items = (nodes.list_item("", nodes.paragraph("", text)) for text in texts)
    style = {"enumtype": "loweralpha", "prefix": "(", "suffix": ")"}
    return nodes.enumerated_list("", *items, **style)


def open_box(writer: Any, node: nodes.Element) -> None:
    key = escape(json.dumps(node["key"]))
    writer.body.append(f'<div class="ask" data-key="{key}">')


def setup(app: Sphinx) -> None:
    app.add_node(
        Ask,
        html=(open_box, lambda writer, node: writer.body.append("</div>")),
        latex=(lambda writer, node: None, lambda writer, node: None),
    )
    app.add_post_transform(SealAnswers)
