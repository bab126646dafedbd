"""A wrong figure changes its summary, and rounding error does not."""

import numpy as np
import pytest
from matplotlib.figure import Figure

from chapters._ext.in_kernel.figure_summary import summarise
from plotstyle import CL
from scripts import outputs

X = np.arange(1.0, 9)
Y = np.array([0, 3, 1, 4, 1, 5, 9, 2.0])
DRAWINGS = {
    "line": lambda ax, y: ax.plot(X, y),
    "scatter": lambda ax, y: ax.scatter(X, y),
    "bar": lambda ax, y: ax.bar(X, y),
    "stairs": lambda ax, y: ax.stairs(y),
    "band": lambda ax, y: ax.fill_between(X, y, y + 1),
    "stems": lambda ax, y: ax.vlines(X, 0, y),
    "error bars": lambda ax, y: ax.errorbar(X, X, np.abs(y)),
    "mesh": lambda ax, y: ax.pcolormesh(y.reshape(2, 4)),
    "image": lambda ax, y: ax.imshow(y.reshape(2, 4)),
}


def summary(draw, y=Y, **settings):
    ax = Figure().subplots()
    draw(ax, y)
    ax.set(**{"xlim": (0, 9), "ylim": (-1, 10), "xlabel": "Rows"} | settings)
    return summarise(ax.figure)


def test_a_summary_reads_plainly():
    text = summary(lambda ax, y: ax.plot(X, y, "o", color=CL["real"], label="real"))
    assert text.splitlines() == [
        "[figure]",
        "  x: 'Rows', linear from 0 to 9",
        "  y: '', linear from -1 to 10",
        "  blue o 'real': 8 points from (1, 0), halves at (2.5, 2) (6.5, 4.25), "
        "y s.d. 2.71",
    ]


@pytest.mark.parametrize("kind", DRAWINGS)
def test_wrong_values_fail_and_rounding_error_passes(kind):
    draw = DRAWINGS[kind]
    for wrong in (Y[::-1], 1.1 * Y, Y + (X == 3)):
        assert outputs.differences("page", summary(draw), summary(draw, wrong))
    assert summary(draw, Y + 1e-13) == summary(draw) == summary(draw, Y - 1e-13)


@pytest.mark.parametrize(
    "change",
    [{"xlabel": "Columns"}, {"title": "New"}, {"xlim": (9, 0)}, {"yscale": "symlog"}],
)
def test_wrong_labels_and_scales_fail(change):
    line = DRAWINGS["line"]
    assert outputs.differences("page", summary(line), summary(line, **change))


def test_outputs_saved_before_figures_had_summaries_are_upgraded(tmp_path):
    old = "## cell 1\n[figure]\nslope 2.50\n"
    now = f"## cell 1\n{summary(DRAWINGS['line'])}\nslope 2.50\n"
    (tmp_path / "page.txt").write_text(old, encoding="utf-8")
    assert "saved: slope 2.50" in outputs.check(
        "page", now.replace("2.50", "3"), tmp_path
    )
    report = outputs.accept({"page": now}, tmp_path)
    assert report.count("saved:") == report.count("saved: (no line)") == 3
    assert (tmp_path / "page.txt").read_text(encoding="utf-8") == now
