"""Give each passage an anchor, and list them all for search.js. Answers are left out.

This replaces Sphinx's search, which knows only pages. A term in bold is taken to be
defined where it stands, unless it is a sentence.
"""

import json
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cell_figures import figure_number
from docutils import nodes
from exercises import Fold
from glossary import entries
from myst_nb.sphinx_ import HideCodeCellNode
from sphinx.application import Sphinx
from sphinx.search.en import js_porter_stemmer

PASSAGES = nodes.paragraph | nodes.caption | nodes.row | nodes.literal_block
PASSAGES |= nodes.definition_list_item | nodes.citation
UNSEEN = "cell_output", "toctree-wrapper", "panels", "route"
GREEK = "αβγδεθλμπρστ"  # a formula spells these out


def passages(node: nodes.Node) -> Iterator[nodes.Element]:
    if not isinstance(node, nodes.Element) or isinstance(node, HideCodeCellNode):
        return
    if isinstance(node, Fold):
        if "check" in node["classes"]:
            yield node.children[0]  # type: ignore[misc]
    elif isinstance(node, PASSAGES):
        yield node
    elif not any(name in node["classes"] for name in UNSEEN):
        for child in node.children:
            yield from passages(child)


def text_of(node: nodes.Node) -> str:
    if isinstance(node, nodes.math):
        return rf"\({node.astext()}\)"
    if isinstance(node, nodes.Text):
        return node.astext()
    if isinstance(node, nodes.label | nodes.math_block | nodes.raw):
        return ""
    gap = "" if isinstance(node, nodes.TextElement) else " · "
    return gap.join(filter(None, map(text_of, node.children)))


def ancestor(node: nodes.Element, kinds: Any) -> Any:
    while node is not None and not isinstance(node, kinds):
        node = node.parent
    return node


def anchor(node: nodes.Element, number: int) -> str:
    # A caption and a definition have no tag of their own.
    holder: Any = node.parent if isinstance(node, nodes.caption) else node
    holder = node[0] if isinstance(node, nodes.definition_list_item) else holder
    if not holder["ids"]:
        holder["ids"].append(f"passage-{number}")
    return holder["ids"][0]


def describe(
    app: Sphinx, doctree: nodes.document, page: str
) -> Iterator[dict[str, Any]]:
    opened = set()
    for number, node in enumerate(passages(doctree), 1):
        place = ancestor(node, nodes.section | nodes.admonition)
        if not place or not (text := " ".join(text_of(node).split())):
            continue
        if label := figure_number(app.env, page, node.parent):
            text = f"Figure {label}. {text}"
        bold = map(text_of, node.findall(nodes.strong))
        is_prose = isinstance(node, nodes.paragraph | nodes.definition_list_item)
        yield {
            "id": anchor(node, number),
            "heading": "" if place.parent is doctree else text_of(place[0]),
            "opens": id(place) not in opened,
            "text": text,
            "terms": [term for term in bold if not term.endswith(".")],
            "code": isinstance(node, nodes.literal_block),
            "minor": not is_prose or "exercise" in place["classes"],
        }
        opened.add(id(place))


def saved(app: Sphinx, page: str) -> Path:
    return Path(app.doctreedir, f"{page}.passages.json")


def note_page(app: Sphinx, doctree: nodes.document, page: str) -> None:
    if app.builder.format == "html":
        saved(app, page).write_text(
            json.dumps(list(describe(app, doctree, page))), encoding="utf-8"
        )


def take_over(app: Sphinx) -> None:
    if app.builder.format == "html":
        vars(app.builder)["search"] = False
        app.config.html_additional_pages["search"] = "search.html"


def add_mathematics(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any
) -> None:
    if page == "search":
        config = json.dumps(app.config.mathjax3_config)
        app.add_js_file(None, body=f"window.MathJax = {config}")
        app.add_js_file(app.config.mathjax_path, loading_method="defer")


def write_index(app: Sphinx, error: Exception | None) -> None:
    if error or app.builder.format != "html":
        return
    pages = []
    for page in app.env.collect_relations():  # in the book's order, which breaks ties
        number = "".join(
            f"{n}. " for n in app.env.toc_secnumbers.get(page, {}).get("", ())
        )
        pages.append(
            {
                "address": app.builder.get_target_uri(page),
                "title": number + app.env.titles[page].astext(),
                "passages": json.loads(saved(app, page).read_bytes()),
            }
        )
    names = [entry.names for entry in entries(app.env)]
    spelt = {letter: unicodedata.name(letter).split()[-1].lower() for letter in GREEK}
    spelt["λ"] = "lambda"  # Unicode leaves out its b
    script = js_porter_stemmer
    for name, value in {"PAGES": pages, "NAMES": names, "GREEK": spelt}.items():
        script += f"\nconst {name} = {json.dumps(value)};"
    Path(app.outdir, "passages.js").write_text(script, encoding="utf-8")


def setup(app: Sphinx) -> None:
    app.connect("builder-inited", take_over)
    app.connect("doctree-resolved", note_page, priority=900)
    app.connect("html-page-context", add_mathematics)
    app.connect("build-finished", write_index)
