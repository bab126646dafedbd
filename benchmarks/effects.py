"""How often the 95% interval for an effect covers it, and how wide that interval is.

Each design returns a table with the outcome ``y`` and the variable ``x0``, the settings
for ``prepare``, the true effect, and the controls that an oracle would use.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.signal import lfilter

import qmib
from benchmarks.answering import prepared
from benchmarks.tables import KINDS
from qmib.checks import Array

TABLES = 200
PANEL = {"group": "firm", "time": "year"}


class Drawn(NamedTuple):
    table: pd.DataFrame
    settings: dict[str, Any]
    effect: float
    true_controls: Array


def _controls(rng: Generator, n: int, p: int) -> pd.DataFrame:
    return pd.DataFrame(
        rng.standard_normal((n, p)), columns=range(1, p + 1)
    ).add_prefix("x")


def confounded(
    rng: Generator, n: int, p: int, cause: Callable[[Array], Array]
) -> Drawn:
    """The columns that ``cause`` returns drive both the variable and the outcome."""
    X = _controls(rng, n, p)
    true_controls = cause(X.to_numpy())
    d, y = true_controls.sum(axis=1) + rng.standard_normal((2, n))
    return Drawn(X.assign(x0=d, y=y + d / 2), {}, 1 / 2, true_controls)


def weak(n: int, p: int, count: int = 5, t: float = 3) -> Callable[[Generator], Drawn]:
    """Each confounder has about this t statistic, in both equations."""
    return partial(confounded, n=n, p=p, cause=lambda X: X[:, :count] * t / n**0.5)


def rare(rng: Generator, treated: int, effect: float) -> Drawn:
    d = np.arange(300) < treated
    says_yes = rng.random(300) < 0.05 + effect * d
    table = _controls(rng, 300, 4).assign(x0=1 * d, y=1 * says_yes)
    return Drawn(table, {}, effect, np.empty((300, 0)))


def _firms(rng: Generator, firms: int, years: int, memory: float) -> pd.DataFrame:
    """A panel with no treatment yet. Its outcome has firm and year effects."""
    firm, year = np.divmod(np.arange(firms * years), years)
    errors = lfilter([1], [1, -memory], rng.standard_normal((firms, years)))
    y = errors + 2 * rng.standard_normal((firms, 1)) + rng.standard_normal(years)
    table = _controls(rng, firms * years, 3).assign(firm=firm, year=2001 + year)
    return table.assign(y=y.ravel() + table["x1"] / 2)


def staggered(rng: Generator, never: float = 0, repeal: bool = False) -> Drawn:
    """The effect starts at 1, and grows by 1 a year."""
    table = _firms(rng, 60, 10, memory=0.3)
    start = np.where(rng.random(60) < never, np.inf, rng.integers(2002, 2010, 60))
    since = table["year"] - start[table["firm"]]
    on, effect = since >= 0, (since + 1).clip(lower=0)
    compared = (~on).groupby(table["year"]).transform("sum") > 1
    table = table.assign(x0=1 * (on ^ repeal), y=table["y"] + effect)
    truth = effect[on & compared].mean() * (-1 if repeal else 1)
    return Drawn(table, PANEL, truth, table[["x1"]].to_numpy())


def few_treated(rng: Generator, count: int) -> Drawn:
    table = _firms(rng, 20, 12, memory=0.6)
    on = (table["firm"] < count) & (table["year"] > 2006)
    table = table.assign(x0=1 * on, y=table["y"] + on)
    return Drawn(table, PANEL, 1, table[["x1"]].to_numpy())


def singletons(rng: Generator) -> Drawn:
    """Twenty firms are followed and 140 seen once. Their levels confound."""
    table = _firms(rng, 160, 5, memory=0)
    d = table.groupby("firm")["y"].transform(lambda _: rng.standard_normal())
    table = table.assign(y=table["y"] + 3 * d, x0=d + rng.standard_normal(800))
    table["y"] += table["x0"]
    table = table[(table["firm"] < 20) | (table["year"] % 5 == table["firm"] % 5)]
    return Drawn(table.reset_index(drop=True), PANEL, 1, table[["x1"]].to_numpy())


def ratio(rng: Generator) -> Drawn:
    """What confounds is one amount over another, as income per head is."""
    amounts = np.exp(rng.standard_normal((500, 2)) * [0.7, 0.5])
    both = amounts[:, :1] / amounts[:, 1:] / 2
    d, y = both[:, 0] + rng.standard_normal((2, 500))
    table = _controls(rng, 500, 4).assign(x1=amounts[:, 0], x2=amounts[:, 1])
    return Drawn(table.assign(x0=d, y=y + d / 2), {}, 1 / 2, both)


def sites(rng: Generator) -> Drawn:
    """Better sites treat more of their people, and do better anyway."""
    site, quality = np.arange(450) // 15, rng.standard_normal(30).repeat(15)
    d = quality + rng.standard_normal(450) > 0
    y = d / 2 + quality + rng.standard_normal(450)
    table = _controls(rng, 450, 3).assign(site=site, x0=1 * d, y=y)
    return Drawn(table, {"group": "site"}, 1 / 2, np.empty((450, 0)))


def rotating(rng: Generator) -> Drawn:
    """Each firm is seen in two years running, so the years are only loosely linked."""
    firm, second = np.divmod(np.arange(500), 2)
    d, y = second + rng.standard_normal((2, 500)) / 3
    y += rng.standard_normal(250)[firm] + d / 2
    table = _controls(rng, 500, 2).assign(firm=firm, year=1950 + firm // 5 + second)
    return Drawn(table.assign(x0=d, y=y), PANEL, 1 / 2, np.empty((500, 0)))


def own_baselines(rng: Generator) -> Drawn:
    """A staggered rise, from a level that differs from firm to firm."""
    table, settings, effect, controls = staggered(rng, never=1 / 3)
    level = rng.integers(3, 9, 60)[table["firm"]]
    return Drawn(table.assign(x0=table["x0"] + level), settings, effect, controls)


def of_kind(kind: str, rng: Generator) -> Drawn:
    table, settings = KINDS[kind](rng, 1)
    return Drawn(table.reset_index(drop=True), settings, 1, table[["x1"]].to_numpy())


DESIGNS: dict[str, Callable[[Generator], Drawn]] = {
    "5 weak confounders, 100 x 60": weak(100, 60),
    "5 weak confounders, 1,000 x 60": weak(1000, 60),
    "5 weak confounders, 100 x 150": weak(100, 150),
    "4 weak confounders, 200 x 300": weak(200, 300, count=4),
    "5 weak confounders, 1,000 x 600": weak(1000, 600),
    "60 weaker confounders, 1,000 x 60": weak(1000, 60, count=60, t=1.3),
    "a confounder's square": partial(
        confounded, n=200, p=5, cause=lambda X: X[:, :1] ** 2
    ),
    "a confounder's wave": partial(
        confounded, n=1000, p=5, cause=lambda X: np.sin(2 * X[:, :1])
    ),
    "two confounders' product": partial(
        confounded, n=200, p=5, cause=lambda X: X[:, :1] * X[:, 1:2]
    ),
    "a confounder's step": partial(
        confounded, n=400, p=10, cause=lambda X: 1.5 * (X[:, :1] > 0.7)
    ),
    "two confounders' ratio": ratio,
    "30 weak confounders, 100 x 60": weak(100, 60, count=30, t=2.5),
    "people in sites": sites,
    "a rotating panel": rotating,
    "a staggered rise, from own baselines": own_baselines,
    "staggered adoption": staggered,
    "staggered, a third never treated": partial(staggered, never=1 / 3),
    "staggered repeal": partial(staggered, repeal=True),
    "most firms appear once": singletons,
    "10 treated rows, a rare yes, no effect": partial(rare, treated=10, effect=0),
    "12 treated rows, a rare yes, an effect": partial(rare, treated=12, effect=0.2),
    "one treated state": partial(few_treated, count=1),
    "three treated states": partial(few_treated, count=3),
}
# In these, the effect of x0 is not the 1 that was put in: it is on another scale.
OTHER_SCALE = "yes", "follow levels"


def trial(draw: Callable[[Generator], Drawn], rng: Generator) -> dict[str, float]:
    drawn = draw(rng)
    settings = {"effect_of": "x0", "controls": "all", **drawn.settings}
    data, _ = prepared(drawn.table, outcome="y", **settings)
    analysis = qmib.Analysis(data)
    if np.isnan((found := analysis.study.effect).se):
        return {"no interval": 1, "covers": np.nan, "width": np.nan}
    frame = (design := analysis.study.design).frame
    controls = design.transform(
        pd.DataFrame(drawn.true_controls[data.y.index]), frame.rows
    )
    X = pd.DataFrame(
        np.c_[frame.X[frame.columns(["x0", *frame.autoregressive])], controls]
    )
    oracle = qmib.least_squares(X, frame.y, clusters=frame.blocks).iloc[0]
    width = (found.upper - found.lower) / (oracle["upper"] - oracle["lower"])
    return {
        "no interval": 0,
        "covers": found.lower <= drawn.effect <= found.upper,
        "width": width,
    }


def study(
    draw: Callable[[Generator], Drawn], tables: int, n_jobs: int = -1
) -> pd.Series:
    runs = pd.DataFrame(
        qmib.replicate(partial(trial, draw), tables, seed=0, n_jobs=n_jobs), dtype=float
    )
    return pd.Series({**runs.mean(), "width": runs["width"].dropna().median()})


def run() -> None:
    kinds = {
        kind: partial(of_kind, kind)
        for kind in KINDS
        if not any(word in kind for word in OTHER_SCALE)
    }
    print(
        f"| {TABLES} tables, or half for the kinds | Covers | Width, over the oracle's "
        "| No interval |"
    )
    for name, draw in (DESIGNS | kinds).items():
        found = study(draw, TABLES if name in DESIGNS else TABLES // 2)
        print(
            "| {} | {covers:.0%} | {width:.2f} | {no interval:.0%} |".format(
                name, **found
            ),
            flush=True,
        )
