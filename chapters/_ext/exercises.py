"""Exercises, solutions and self-checks, and a student edition with no answers.

A solution runs from its ``{solution}`` mark to the next exercise or heading, so that
it can hold code cells, which MyST-NB allows only at the top level of a page.
"""

import os
from itertools import takewhile
from typing import Any

from docutils import nodes
from docutils.parsers.rst import directives
from sphinx.application import Sphinx
from sphinx.errors import ConfigError
from sphinx.transforms import SphinxTransform
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx.util.docutils import SphinxDirective


class Fold(nodes.General, nodes.Element):
    """A summary and the answer that it hides."""


class Summary(nodes.General, nodes.TextElement):
    """The part of a fold that always shows."""


class Ask(nodes.General, nodes.Element):
    """The part of an exercise whose answer can be checked."""


class Exercise(SphinxDirective):
    """A numbered exercise, given its title. ``ask`` is a question to check."""

    required_arguments = 1
    final_argument_whitespace = True
    has_content = True
    option_spec = {"ask": directives.unchanged_required}

    def run(self) -> list[nodes.Node]:
        place = self.env.new_serialno("exercise") + 1
        box = nodes.admonition(classes=["exercise"], ids=[f"exercise-{place}"])
        box["place"] = self.env.docname, place
        box += nodes.title("", "", *self.parse_inline(self.arguments[0])[0])
        self.state.nested_parse(self.content, self.content_offset, box)
        if question := self.options.get("ask"):
            box += Ask("", nodes.paragraph("", "", *self.parse_inline(question)[0]))
        return [box]


class Solution(SphinxDirective):
    """Marks the start of a solution."""

    has_content = True

    def run(self) -> list[nodes.Node]:
        fold = Fold("", Summary("", "Solution"), classes=["solution"])
        self.state.nested_parse(self.content, self.content_offset, fold)
        return [fold]


class Check(SphinxDirective):
    """A self-check: the argument is the question and the content is its answer."""

    required_arguments = 1
    final_argument_whitespace = True
    has_content = True

    def run(self) -> list[nodes.Node]:
        question = self.parse_inline(self.arguments[0])[0]
        if self.config.book_edition == "student":
            return [nodes.paragraph("", "", *question, classes=["question"])]
        fold = Fold("", Summary("", "", *question), classes=["check"])
        self.state.nested_parse(self.content, self.content_offset, fold)
        return [fold]


class GatherSolutions(SphinxTransform):
    # Early, so that images and the search index never meet a withheld solution.
    default_priority = 150

    def apply(self, **kwargs: Any) -> None:
        def belongs(node: nodes.Node) -> bool:
            # A label just before a heading is the heading's.
            ends = isinstance(node, nodes.section | nodes.target) and not (
                isinstance(node, nodes.target) and "refid" in node
            )
            return not ends and "place" not in getattr(node, "attributes", {})

        for fold in list(self.document.findall(Fold)):
            if "solution" not in fold["classes"]:
                continue
            parent = fold.parent
            for node in list(takewhile(belongs, parent[parent.index(fold) + 1 :])):
                parent.remove(node)
                fold += node
            if self.config.book_edition == "student":
                parent.remove(fold)


class NumberExercises(SphinxPostTransform):
    default_priority = 20

    def run(self, **kwargs: Any) -> None:
        for box in self.document.findall(nodes.admonition):
            if "place" in box:
                page, place = box["place"]
                section = self.env.toc_secnumbers.get(page, {}).get("", ())
                number = box["number"] = ".".join(map(str, (*section, place)))
                box[0].insert(0, nodes.Text(f"Exercise {number}. "))  # type: ignore[attr-defined]
                after = box.next_node(Fold, descend=False, siblings=True)
                if after and "solution" in after["classes"]:
                    after[0][:] = [nodes.Text(f"Solution to Exercise {number}")]  # type: ignore[index]


def wrap(before: str, after: str) -> tuple[Any, Any]:
    """Return a node's visitors, which write ``before`` and ``after`` around it."""

    def visit(writer: Any, node: nodes.Element) -> None:
        start = before.replace("CLASSES", " ".join(node["classes"]))
        writer.body.append(
            start.replace(" ID", "".join(f' id="{i}"' for i in node["ids"]))
        )

    return visit, lambda writer, node: writer.body.append(after)


def setup(app: Sphinx) -> None:
    edition = os.environ.get("BOOK_EDITION") or "full"
    if edition not in ("full", "student"):
        raise ConfigError(f"The edition must be 'full' or 'student', not {edition!r}.")
    app.add_config_value("book_edition", edition, "env")
    app.add_node(
        Fold,
        html=wrap('<details class="fold CLASSES">', "</details>"),
        latex=wrap("\n\\begin{answer}\n", "\n\\end{answer}\n"),
    )
    app.add_node(
        Summary,
        html=wrap("<summary ID>", "</summary>"),
        latex=wrap("\\answertitle{", "}\n"),
    )
    app.add_directive("exercise", Exercise)
    app.add_directive("solution", Solution)
    app.add_directive("check", Check)
    app.add_transform(GatherSolutions)
    app.add_post_transform(NumberExercises)
