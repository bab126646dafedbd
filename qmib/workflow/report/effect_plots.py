"""The figures of a report on one effect."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from plotstyle import CL
from qmib.documents.pictures import Lettering
from qmib.workflow.analysis import Analysis
from qmib.workflow.report import labels
from qmib.workflow.report.plots import PLAIN

BINS = 24


def overlap(analysis: Analysis, ax: Axes, lettering: Lettering) -> None:
    arms = analysis.study.overlap
    assert arms is not None
    edges = np.histogram_bin_edges(arms.chance.round(9), BINS)
    (off, on), options = lettering.labels(labels.arm_names(analysis))
    for rows, sign, name, colour in (
        (arms.treated, 1, on, CL["blue"]),
        (~arms.treated, -1, off, CL["grey"]),
    ):
        shares = np.histogram(arms.chance[rows].round(9), edges)[0] / rows.sum()
        ax.stairs(sign * shares, edges, fill=True, color=colour, alpha=0.8)
        height = 0.5 + 0.47 * sign
        ax.text(
            1,
            height,
            name,
            transform=ax.transAxes,
            ha="right",
            va="center",
            color=colour,
            **options,
        )
    ax.axhline(0, color=CL["ink"], lw=0.8)
    ax.use_sticky_edges = False
    ax.margins(y=0.15)
    ax.yaxis.set_major_formatter(lambda share, _: f"{abs(share):.0%}")
    ax.set(xlabel="Propensity score", ylabel="Share of each kind's rows")


def event_study(analysis: Analysis, ax: Axes, lettering: Lettering) -> None:
    assert analysis.study.event_study is not None
    table = analysis.study.event_study * labels.scale(analysis) * labels.step(analysis)
    ax.axhline(0, color=CL["grey"], lw=1, ls="--")
    ax.axvline(-0.5, color=CL["faint"], lw=1)
    for part, colour, face in (
        (table[table.index < 0], CL["grey"], "white"),
        (table[table.index >= 0], CL["blue"], CL["blue"]),
    ):
        ax.vlines(part.index, part["lower"], part["upper"], colour, lw=1.5)
        ax.plot(part.index, part["estimate"], "o", color=colour, mfc=face)
    ax.xaxis.set(major_locator=MaxNLocator(integer=True), major_formatter=PLAIN)
    ax.yaxis.set_major_formatter(PLAIN)
    name = "Percentage points" if analysis.data.yes else "Difference in the outcome"
    ax.set(xlabel="Periods since the start", ylabel=name)
