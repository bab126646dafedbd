"""Say what a reference to a section points to, and which routes a section is on."""

from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.transforms.post_transforms import SphinxPostTransform


def target(env: Any, node: nodes.Element) -> str | None:
    """Return the page that a numbered reference names, if it names a whole page."""
    labels = env.domains["std"].labels
    page, _, title = labels.get(node["reftarget"], (None, "", ""))
    whole = page in env.titles and env.titles[page].astext() == title
    return page if whole and node["reftype"] == "numref" else None


class AddTitles(SphinxPostTransform):
    """Follow "Section 4" with its title, unless the paragraph already has it."""

    default_priority = 5  # before the references are resolved

    def run(self, **kwargs: Any) -> None:
        for node in list(self.document.findall(addnodes.pending_xref)):
            page, line = target(self.env, node), node.parent
            name = self.env.titles[page].astext() if page else ""
            words = (c for c in line if not isinstance(c, addnodes.pending_xref))
            if name.lower() in "".join(c.astext() for c in words).lower():
                continue
            place = next(i for i, child in enumerate(line) if child is node)
            before = "".join(child.astext() for child in line[:place])
            in_brackets = before.count("(") > before.count(")")
            opening, closing = (", ", "") if in_brackets else (" (", ")")
            title = nodes.emphasis("", name)
            line[place + 1 : place + 1] = (
                nodes.Text(opening),
                title,
                nodes.Text(closing),
            )


def read_routes(app: Sphinx, doctree: nodes.document) -> None:
    """The front page lists them, as definitions in a container called "routes"."""
    env, front = app.env, app.config.root_doc
    if env.docname != front:
        return env.note_dependency(env.doc2path(front))
    vars(env)["routes"] = [
        (item[0].astext(), link["reftarget"])
        for box in doctree.findall(nodes.container)
        if "routes" in box["classes"]
        for item in box.findall(nodes.definition_list_item)
        for link in item.findall(addnodes.pending_xref)
    ]


def label_routes(app: Sphinx, doctree: nodes.document, page: str) -> None:
    if app.builder.format != "html":
        return
    labels = vars(app.env.domains["std"])["data"]["labels"]
    address = app.builder.get_relative_uri(page, app.config.root_doc)
    links = [
        nodes.reference("", name, refuri=f"{address}#the-short-route", internal=True)
        for name, label in vars(app.env).get("routes", [])
        if labels.get(label, [None])[0] == page
    ]
    if links:
        box = nodes.container("", nodes.paragraph("", "", *links), classes=["route"])
        next(doctree.findall(nodes.section)).insert(1, box)


def setup(app: Sphinx) -> None:
    app.add_post_transform(AddTitles)
    app.connect("doctree-read", read_routes)
    app.connect("doctree-resolved", label_routes)
