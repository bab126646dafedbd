"""Attach a drawing for wide screens to each single figure that a page shows."""

from typing import Any

from IPython.core.pylabtools import print_figure
from matplotlib.figure import Figure, FigureBase


def both_drawings(figure: Figure) -> tuple[str, dict[str, str | None]]:
    from plotstyle import wide_svg  # only a page that draws should depend on it

    wide = wide_svg(figure)
    return print_figure(figure, "svg", bbox_inches=None), {"wide": wide}


def load_ipython_extension(shell: Any) -> None:
    # The inline backend clears whatever is registered for Figure itself.
    shell.display_formatter.formatters["image/svg+xml"].for_type(
        FigureBase, both_drawings
    )
