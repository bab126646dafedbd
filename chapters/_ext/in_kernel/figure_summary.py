"""Describe a figure in a few lines, so that a wrong one fails the output check."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import Collection, PathCollection, QuadMesh
from matplotlib.colors import to_hex, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator


def summarise(figure: Figure) -> str:
    """List a figure's axes, its words, and a few rounded figures for each series."""
    legends = [*figure.legends, *filter(None, (ax.get_legend() for ax in figure.axes))]
    keys = [text for legend in legends for text in legend.get_texts()]
    lines = [line for ax in figure.axes for line in _describe(ax)]
    lines += _words("legend", keys) + _words("text", figure.texts)
    return "\n  ".join(["[figure]", *lines])


def _describe(ax: Axes) -> Iterator[str]:
    if title := ax.get_title("left") + ax.get_title() + ax.get_title("right"):
        yield f"title: {title}"
    for name, axis in (("x", ax.xaxis), ("y", ax.yaxis)):
        start, end = (_rounded(limit, axis) for limit in axis.get_view_interval())
        scale = f"{axis.get_scale()} from {start} to {end}"
        yield f"{name}: {axis.get_label_text()!r}, {scale}"
        if isinstance(axis.get_major_locator(), FixedLocator):
            yield from _words(f"{name} ticks", axis.get_majorticklabels())

    # What looks alike is one series. So is all that a slider's frame adds.
    series = defaultdict(list)
    for artist in [*ax.lines, *ax.collections, *ax.patches, *ax.images]:
        points: Any = np.ma.filled(np.ma.asarray(_points(artist), float), np.nan)
        if len(points := points[np.isfinite(points).all(axis=1)]):
            series[artist.get_gid() or _look(artist)].append(points)
    for name, parts in series.items():
        yield f"{name}: {_figures(np.concatenate(parts), ax)}"
    yield from _words("text", list(ax.texts))


def _points(artist: Any) -> Any:
    if isinstance(artist, Line2D):
        return artist.get_xydata()
    if isinstance(artist, PathCollection):
        return artist.get_offsets()
    if isinstance(artist, QuadMesh | AxesImage):  # each cell's number and value
        values: Any = np.ma.asarray(artist.get_array()).ravel()
        return np.ma.column_stack([np.arange(len(values)), values])
    if isinstance(artist, Collection):
        return np.concatenate(
            [np.empty((0, 2)), *(p.vertices for p in artist.get_paths())]
        )
    return artist.get_patch_transform().transform(artist.get_path().vertices)


def _look(artist: Any) -> str:
    from plotstyle import CL  # only a page that draws should depend on it

    if isinstance(artist, QuadMesh | AxesImage):
        return "grid"
    if isinstance(artist, Line2D):
        marks = [str(artist.get_marker()), str(artist.get_linestyle())]
        colours = to_rgba_array(artist.get_color())
        kind = " ".join(mark for mark in marks if mark not in ("None", ""))
    else:
        both = (
            to_rgba_array(c) for c in (artist.get_facecolor(), artist.get_edgecolor())
        )
        colours, kind = np.concatenate(list(both)), "shapes"
    colour = next((to_hex(c) for c in colours if c[3] > 0), "clear")
    colour = next((name for name in CL if CL[name].lower() == colour), colour)
    label = artist.get_label()
    return f"{colour} {kind}" + (f" {label!r}" if label and label[0] != "_" else "")


def _figures(points: Any, ax: Axes) -> str:
    def pair(point: Any) -> str:
        return f"({_rounded(point[0], ax.xaxis)}, {_rounded(point[1], ax.yaxis)})"

    if len(points) <= 3:
        return " ".join(map(pair, points))
    # The means of the two halves show a trend, and the spread shows a band's width.
    early, late = (pair(half.mean(axis=0)) for half in np.array_split(points, 2))
    spread = _rounded(points[:, 1].std(), ax.yaxis)
    return (
        f"{len(points)} points from {pair(points[0])}, halves at {early} {late}, "
        f"y s.d. {spread}"
    )


def _rounded(value: float, axis: Axis) -> str:
    """Give three digits, which rounding error cannot move, even at a tie or at zero."""
    if axis.get_scale() == "linear" and abs(value) < 1e-7 * np.ptp(
        axis.get_view_interval()
    ):
        return "0"
    return np.format_float_positional(
        float(f"{value:.8g}"), 3, fractional=False, trim="-"
    )


def _words(name: str, texts: list[Text]) -> list[str]:
    words = [" ".join(text.get_text().split()) for text in texts]
    return [f"{name}: {' | '.join(words)}"] if any(words) else []


def load_ipython_extension(shell: Any) -> None:
    """Make the summary the plain-text form of every figure that a page shows."""
    Figure.__repr__ = summarise  # type: ignore[method-assign,assignment]
