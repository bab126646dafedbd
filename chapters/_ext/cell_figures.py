"""Number and caption the plots of the cell above.

The caption stays in the prose, so it can quote results, and editing it re-runs nothing.
"""

from html import escape
from typing import Any

from docutils import nodes
from docutils.parsers.rst import directives
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.transforms import SphinxTransform
from sphinx.util import logging
from sphinx.util.docutils import SphinxDirective

LOGGER = logging.getLogger(__name__)
PANEL = '<div class="slider-panel"'


class CellFigure(SphinxDirective):
    """The argument is a label. ``alt`` describes each panel, separated by `` | ``."""

    required_arguments = 1
    has_content = True
    option_spec = {"alt": directives.unchanged_required}

    def run(self) -> list[nodes.Node]:
        text = nodes.Element()
        self.state.nested_parse(self.content, self.content_offset, text)
        if "alt" not in self.options or len(text) != 1:
            raise self.error("A figure needs :alt: and a caption of one paragraph.")
        figure = nodes.figure("", nodes.caption("", "", *text[0].children))
        figure["alts"] = self.options["alt"].split(" | ")
        self.options["name"] = self.arguments[0]
        self.add_name(figure)
        self.set_source_info(figure)
        return [figure]


def plots_of(cell: nodes.Node) -> list[nodes.container]:
    """Return a cell's outputs that are pictures, and the slider that goes with them."""
    return [
        output
        for output in cell.findall(nodes.container)
        if output.get("nb_element") == "mime_bundle"
        and (output.next_node(nodes.image) or "slider-control" in output.astext())
    ]


def figure_number(env: BuildEnvironment, page: str, node: Any) -> str:
    """Return a figure's number on the site, or nothing for any other node."""
    numbers = env.toc_fignumbers.get(page, {}).get("figure", {})
    names = node["ids"] if isinstance(node, nodes.figure) else []
    return ".".join(str(n) for name in names[:1] for n in numbers.get(name, ()))


class AdoptPlots(SphinxTransform):
    default_priority = 140

    def apply(self, **kwargs: Any) -> None:
        for figure in list(self.document.findall(nodes.figure)):
            if "alts" in figure:
                self.adopt(figure)
        for cell in self.document.findall(nodes.container):
            if cell.get("nb_element") == "cell_code" and plots_of(cell):
                LOGGER.warning("A plot needs a {cell-figure} after it.", location=cell)

    def adopt(self, figure: nodes.figure) -> None:
        plots = plots_of(figure.parent[figure.parent.index(figure) - 1])
        pictures = [plot for plot in plots if plot.next_node(nodes.image)]
        if len(pictures) != len(figure["alts"]):
            LOGGER.warning(
                f"The cell above drew {len(pictures)} plots, "
                f"but :alt: describes {len(figure['alts'])}.",
                location=figure,
            )
        for picture, alt in zip(pictures, figure["alts"], strict=False):
            for image in picture.findall(nodes.image):
                image["alt"] = alt
            for raw in picture.findall(nodes.raw):
                described = f'{PANEL} role="img" aria-label="{escape(alt)}"'
                raw[:] = [nodes.Text(raw.astext().replace(PANEL, described))]
        for plot in plots:
            outputs = plot.parent
            outputs.remove(plot)
            if not outputs.children:
                outputs.parent.remove(outputs)
        layout = "one" if len(pictures) == 1 else "several"
        figure.insert(0, nodes.container("", *plots, classes=["panels", layout]))


def setup(app: Sphinx) -> None:
    app.add_directive("cell-figure", CellFigure)
    app.add_transform(AdoptPlots)
