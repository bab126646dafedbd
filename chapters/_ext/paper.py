"""Lay the book out for LaTeX: parts, fonts, panels and tables."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from bs4 import BeautifulSoup, Tag
from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx.util.texescape import escape


def latex(text: str) -> nodes.raw:
    return nodes.raw("", text, format="latex")


class Parts(SphinxPostTransform):
    """Make the front page a preface, and each caption in _toc.yml a part."""

    default_priority = 2
    formats = ("latex",)

    def run(self, **kwargs: Any) -> None:
        front = next(self.document.findall(nodes.section))
        front.insert(1, latex(r"\preface"))
        for section in [node for node in front if isinstance(node, nodes.section)]:
            title = nodes.rubric("", "", *section[0].children, ids=section["ids"])
            section.replace_self([nodes.target(), title, *section.children[1:]])
        root = self.env.tocs[self.config.root_doc]
        for part in root.findall(addnodes.toctree):
            for page in self.document.findall(addnodes.start_of_file):
                if [page["docname"]] == part["includefiles"][:1]:
                    page.insert(0, latex(_opening(part)))


def _opening(part: addnodes.toctree) -> str:
    if not part["caption"]:  # as when _toc.yml lists chapters, and no parts
        return r"\setcounter{secnumdepth}{0}"
    kind = "numberedpart" if part["numbered"] else "appendixpart"
    return rf"\{kind}{{{escape(part['caption'])}}}"


class Outputs(SphinxPostTransform):
    """Typeset pandas tables and printed prose, and leave out folded code."""

    default_priority = 3  # before MyST-NB discards the HTML form of each output
    formats = ("latex",)

    def run(self, **kwargs: Any) -> None:
        for box in list(self.document.findall(nodes.container)):
            if box.get("mime_type") == "text/html":
                html = BeautifulSoup(box.astext(), "html.parser")
                if table := html.select_one("table.dataframe"):
                    box.parent.replace_self(_table(table))
                elif prose := html.select(".printed-prose p"):
                    box.parent.replace_self(
                        [nodes.paragraph("", p.text) for p in prose]
                    )
            elif "tag_hide-input" in box["classes"]:
                for part in list(box.findall(nodes.container)):
                    if "cell_input" in part["classes"]:
                        box.remove(part)
                box.attributes.pop("hide_mode", None)


class Panels(SphinxPostTransform):
    """Put a figure's panels side by side, and list the references without labels."""

    default_priority = 30
    formats = ("latex",)

    def run(self, **kwargs: Any) -> None:
        for box in list(self.document.findall(nodes.container)):
            if "panels" in box["classes"]:
                images = list(box.findall(nodes.image))
                for image in images:
                    image["width"] = "49%" if len(images) > 1 else "78%"
                readings = list(box.findall(nodes.paragraph))
                box.replace_self([nodes.paragraph("", "", *images), *readings])
        for citation in list(self.document.findall(nodes.citation)):
            label = rf"\reference{{cite.{citation['docname']}:{citation['ids'][0]}}}"
            entry = nodes.paragraph("", "", latex(label), *citation[-1].children)
            citation.parent[citation.parent.index(citation)] = entry


def _table(html: Tag) -> nodes.table:
    header, *rows = [[cell.text for cell in row(["th", "td"])] for row in html("tr")]

    def line(cells: list[str]) -> nodes.row:
        entries = [nodes.entry("", nodes.paragraph("", cell)) for cell in cells]
        return nodes.row("", *entries)

    # Each column is as wide as its longest word, or more if it holds sentences.
    widths = [
        max(
            *(len(word) + 3 for word in f"{head} .".split()),
            *(min(len(cell), 34) + 3 for cell in cells),
            0,
        )
        for head, *cells in zip(header, *rows, strict=True)
    ]
    group = nodes.tgroup(
        "", *(nodes.colspec(colwidth=w) for w in widths), cols=len(widths)
    )
    group += [nodes.thead("", line(header)), nodes.tbody("", *map(line, rows))]
    return nodes.table("", group, classes=["colwidths-given"])


def configure(app: Sphinx, config: Config) -> None:
    # Matplotlib's monospaced font has the Greek letters that the cells print.
    matplotlib = Path(str(getattr(find_spec("matplotlib"), "origin", ""))).parent
    fonts = (matplotlib / "mpl-data" / "fonts" / "ttf").glob("DejaVuSansMono*.ttf")
    style = Path(__file__).with_name("chapter.sty")
    config.latex_additional_files = [str(path) for path in (style, *sorted(fonts))]
    config.latex_table_style = ["booktabs"]
    config.latex_elements = {
        "papersize": "a4paper",
        "pointsize": "11pt",
        "extraclassoptions": "oneside,openany",
        "fontpkg": "",
        "fncychap": "",
        "preamble": r"\usepackage{chapter}",
        "fvset": r"\fvset{fontsize=\footnotesize}",
        "figure_align": "H",
        "makeindex": "",
        "printindex": "",
    }


def setup(app: Sphinx) -> None:
    app.connect("config-inited", configure)
    for transform in (Parts, Outputs, Panels):
        app.add_post_transform(transform)
