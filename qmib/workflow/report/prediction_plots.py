"""The figures that show a model to someone who will never read a coefficient."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from plotstyle import CL
from qmib.documents.pictures import Lettering, set_height
from qmib.files.date_formats import YEARS
from qmib.workflow.analysis import Analysis
from qmib.workflow.prediction.classification import TOP
from qmib.workflow.prediction.gain import period_errors
from qmib.workflow.prediction.new_rows import floor_of
from qmib.workflow.prediction.shapes import shape
from qmib.workflow.report import labels
from qmib.workflow.report.plots import PLAIN

MOST_POINTS = 1_000  # more would only darken the cloud, and swell the file
MOST_SHAPES, MOST_LEVELS = 6, 6


def held_out(analysis: Analysis, ax: Axes, lettering: Lettering) -> None:
    frame = analysis.sample
    actual = analysis.data.y.to_numpy()[frame.rows]
    errors = frame.y - analysis.tuning.held_out[0]
    errors += period_errors(analysis.structure, frame, analysis.fit)
    predicted = actual / np.exp(errors) if analysis.history.logged else actual - errors
    predicted = predicted.clip(min=floor_of(analysis.data))
    (rows,) = np.nonzero(~np.isnan(predicted))
    rows = rows[np.argsort(predicted[rows])][:: -(-len(rows) // MOST_POINTS)]
    ax.plot(
        predicted[rows], actual[rows], "o", ms=4, mew=0, alpha=0.4, color=CL["blue"]
    )
    ax.axline((predicted[rows].mean(),) * 2, slope=1, color=CL["ink"], lw=1, ls="--")
    ax.set(xlabel="Held-out prediction", ylabel="Outcome")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set(major_formatter=PLAIN, major_locator=MaxNLocator(5))
    set_height(ax, 3.6)


def caught(analysis: Analysis, ax: Axes, lettering: Lettering) -> None:
    assert analysis.classification is not None
    curve = analysis.classification.gains
    ax.plot([0, 1], [0, 1], color=CL["grey"], lw=1, ls="--")
    ax.plot(curve, color=CL["blue"])
    ax.plot(TOP, analysis.classification.caught, "o", color=CL["blue"])
    ax.set(xlabel="Share of the rows acted on", ylabel="Share of the yeses caught")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))


def that_matter(analysis: Analysis) -> list[Hashable]:
    fitted = [*analysis.predictor.chosen, *analysis.sample.keep]
    listed = [*analysis.shortlist, *analysis.sample.keep]
    listed = [name for name in listed if name in fitted]
    return analysis.by_size(listed or fitted)[:MOST_SHAPES]


def shapes(analysis: Analysis, ax: Axes, lettering: Lettering) -> None:
    names, figure = that_matter(analysis), ax.get_figure(root=True)
    assert figure is not None
    across = min(len(names), 2)
    down = -(-len(names) // across)
    set_height(ax, 0.5 + 2.1 * down)
    ax.remove()
    figure.set_layout_engine("constrained", hspace=0.1, wspace=0.05)
    panels = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    for panel in panels[len(names) :]:
        panel.remove()
    percent = PercentFormatter(1)
    titles, options = lettering.labels(labels.plain(analysis, names))
    for panel, name, title in zip(panels, names, titles, strict=False):
        # A category's changes, or its differences from an average, are just numbers.
        levels = analysis.data.levels.get(name, [])
        is_whole = len(levels) == len(analysis.sample.terms[name]) + 1
        found = shape(analysis.sample, analysis.fit, name, is_whole)
        if is_whole:
            shares = analysis.data.X[analysis.data.terms[name]].mean().to_numpy()
            commonest = np.argsort(-np.r_[1 - shares.sum(), shares], kind="stable")
            _levels(
                panel, found.set_axis(levels).iloc[commonest[:MOST_LEVELS]], lettering
            )
        else:
            marker = "o" if len(found) <= 2 * MOST_LEVELS else ""
            panel.plot(found, color=CL["blue"], marker=marker, ms=4)
            years = YEARS.start < found.index.min() and found.index.max() < YEARS.stop
            whole = bool((found.index % 1 == 0).all())
            panel.xaxis.set(
                major_formatter="{x:.0f}" if years else PLAIN,
                major_locator=MaxNLocator(3, integer=whole),
            )
        panel.set_xlabel(title, **options | {"fontsize": 10})
        panel.yaxis.set_major_formatter(percent if analysis.data.yes else PLAIN)
    what = "probability" if analysis.data.yes else "outcome"
    figure.supylabel(f"Predicted {what}", size=10)


def _levels(ax: Axes, found: pd.Series, lettering: Lettering) -> None:
    found = found.sort_values(kind="stable")
    names, options = lettering.labels(found.index)
    if len(found) * max(map(len, names)) > 24:
        options |= {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
    ax.plot(found.to_numpy(), "o", color=CL["blue"])
    ax.set_xticks(range(len(found)), names, **options)
    ax.set_xlim(-0.5, len(found) - 0.5)
