"""Simulated tables of the kinds that readers bring. With ``effect`` 0, all is noise.

Each function returns a table with the outcome ``y``, and the settings for ``prepare``.
Otherwise ``x0`` has that effect, and ``x1`` half of it.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.signal import lfilter
from scipy.special import expit

from qmib.checks import Array

Drawn = tuple[pd.DataFrame, dict[str, Any]]


def _table(values: Array, effect: float) -> pd.DataFrame:
    """Make the last column the outcome's error."""
    X = pd.DataFrame(values[:, :-1]).add_prefix("x")
    return X.assign(y=effect * (X["x0"] + X["x1"] / 2) + values[:, -1])


def _answers(rng: Generator, table: pd.DataFrame, base: float = 0) -> pd.DataFrame:
    says_yes = rng.random(len(table)) < expit(base + 1.5 * table["y"])
    return table.assign(y=np.where(says_yes, "Yes", "No"))


def cross_section(rng: Generator, effect: float, n: int = 100, p: int = 15) -> Drawn:
    values = rng.standard_normal((n, p + 1))
    values[:, :-1] += 0.6 * rng.standard_normal((n, 1))
    sector = rng.choice(list("ABCDE"), n)
    return _table(values, effect).assign(sector=sector), {}


def yes_or_no(rng: Generator, effect: float, base: float = 0) -> Drawn:
    table, settings = cross_section(rng, effect, n=200, p=10)
    return _answers(rng, table, base), settings


def series(
    rng: Generator,
    effect: float,
    memory: float = 1,
    drift: float = 0,
    season: float = 0,
    noise: float = 0,
    n: int = 100,
) -> Drawn:
    """Autoregressions, which with ``memory`` 1 are random walks."""
    values = lfilter([1], [1, -memory], rng.standard_normal((n, 11)), axis=0)
    values += drift * np.arange(n)[:, None] * rng.uniform(0.5, 1.5, 11)
    values += season * np.sin(np.arange(n)[:, None] * np.pi / 6 + rng.uniform(0, 6, 11))
    values += noise * rng.standard_normal((n, 11))
    return _table(values, effect).assign(month=np.arange(n)), {"time": "month"}


def growth(rng: Generator, effect: float) -> Drawn:
    """The outcome's changes follow the predictors' levels."""
    table, settings = series(rng, effect, memory=0.3)
    return table.assign(y=table["y"].cumsum()), settings


def with_gaps(rng: Generator, effect: float) -> Drawn:
    table, settings = series(rng, effect, drift=1.5, n=150)
    return table[rng.random(150) < 0.7], settings


def compounding(rng: Generator, effect: float) -> Drawn:
    levels = 100 * np.exp((0.05 + 0.02 * rng.standard_normal((70, 11))).cumsum(axis=0))
    return _table(levels, effect).assign(year=range(1950, 2020)), {"time": "year"}


def stacked(rng: Generator, effect: float) -> Drawn:
    """Two countries, one beneath the other, and only the time is named."""
    parts = [series(rng, effect, n=60)[0].assign(country=name) for name in "AB"]
    return pd.concat(parts, ignore_index=True), {"time": "month"}


def large_and_small(rng: Generator, effect: float) -> Drawn:
    """A year's shock is in proportion to the firm's size."""
    logs = rng.standard_normal((40, 1, 1)) + 0.3 * rng.standard_normal((12, 11))
    values = np.exp(logs + 0.2 * rng.standard_normal((40, 12, 11))).reshape(-1, 11)
    firm, year = np.divmod(np.arange(480), 12)
    table = _table(values, effect).assign(firm=firm, year=2001 + year)
    return table, {"group": "firm", "time": "year"}


def spells(rng: Generator, effect: float) -> Drawn:
    table, settings = series(rng, effect, memory=0.8, n=200)
    return table.assign(y=table["y"] > 0), settings


def panel(
    rng: Generator,
    effect: float,
    memory: float = 0,
    missing: float = 0,
    firms: int = 40,
    years: int = 8,
) -> Drawn:
    """Every column has its own level for each firm, and its own shock for each year."""
    own = lfilter([1], [1, -memory], rng.standard_normal((firms, years, 11)), axis=1)
    own += rng.standard_normal((firms, 1, 11)) + rng.standard_normal((years, 11))
    firm, year = np.divmod(np.arange(firms * years), years)
    table = _table(own.reshape(-1, 11), effect).assign(firm=firm, year=2001 + year)
    founded = rng.integers(0, int(1 + 2 * missing * years), firms)
    return table[year >= founded[firm]], {"group": "firm", "time": "year"}


def panel_of_answers(rng: Generator, effect: float) -> Drawn:
    table, settings = panel(rng, effect, firms=60)
    return _answers(rng, table), settings


def unnamed(draw: Callable[..., Drawn], rng: Generator, effect: float) -> Drawn:
    """The reader leaves out what should have been the group and the time."""
    table, settings = draw(rng, effect)
    return table, {"leave_out": list(settings.values())}


def pooled(rng: Generator, effect: float) -> Drawn:
    """A new sample in each year."""
    own = rng.standard_normal((40, 6, 11)) + rng.standard_normal((6, 11))
    table = _table(own.reshape(-1, 11), effect)
    return table.assign(year=np.tile(range(2001, 2007), 40)), {"time": "year"}


def not_named(draw: Callable[..., Drawn], rng: Generator, effect: float) -> Drawn:
    """The reader gives no setting, and the columns' names say nothing."""
    table, settings = draw(rng, effect)
    blank = {name: f"v{j}" for j, name in enumerate(settings.values())}
    return table.rename(columns=blank), {}


def branches(rng: Generator, effect: float, count: int = 10, size: int = 20) -> Drawn:
    """Every column has its own level in each branch, whose code is a number."""
    codes = np.arange(count).repeat(size)
    values = (
        rng.standard_normal((len(codes), 7)) + rng.standard_normal((count, 7))[codes]
    )
    return _table(values, effect).assign(code=codes + 1), {}


def joined(rng: Generator, effect: float, items: bool = True) -> Drawn:
    """A join has repeated each row up to five times."""
    table = _table(rng.standard_normal((60, 9)), effect)
    table = table.loc[table.index.repeat(rng.integers(1, 6, 60))].reset_index(drop=True)
    return table.assign(item=rng.standard_normal(len(table))) if items else table, {}


def weekly(rng: Generator, effect: float, peak: bool = True) -> Drawn:
    """Three years, in which every column has a peak in December, or a yearly wave."""
    dates = pd.date_range("2020-01-05", periods=156, freq="W")
    wave = np.sin(dates.day_of_year.to_numpy()[:, None] / 58.1 + rng.uniform(0, 6, 7))
    season = 4.0 * (dates.month == 12)[:, None] if peak else 2 * wave
    values = rng.standard_normal((156, 7)) + season
    return _table(values, effect).assign(date=dates.astype(str)), {"time": "date"}


def two_outliers(rng: Generator, effect: float) -> Drawn:
    table = _table(rng.standard_normal((100, 9)), effect)
    table.iloc[0], table.iloc[1] = 25.0, 20.0
    return table, {}


KINDS: dict[str, Callable[[Generator, float], Drawn]] = {
    "cross-section": cross_section,
    "40 rows, 60 columns": partial(cross_section, n=40, p=60),
    "yes or no": yes_or_no,
    "rarely yes": partial(yes_or_no, base=-3),
    "random walks": series,
    "random walks, 40 periods": partial(series, n=40),
    "random walks with drift": partial(series, drift=0.5),
    "random walks seen through noise": partial(series, noise=4),
    "persistent series": partial(series, memory=0.6),
    "drifting series with gaps": with_gaps,
    "compound growth": compounding,
    "two stacked series": stacked,
    "trends": partial(series, memory=0.2, drift=0.03),
    "seasons": partial(series, memory=0.2, season=1.5),
    "changes that follow levels": growth,
    "spells of yes or no": spells,
    "random walks, time not named": partial(unnamed, series),
    "panel": panel,
    "panel of 2 years": partial(panel, firms=100, years=2),
    "panel of 8 firms": partial(panel, firms=8, years=30, memory=0.5),
    "unbalanced panel": partial(panel, missing=0.3),
    "panel of random walks": partial(panel, memory=1),
    "panel of large and small firms": large_and_small,
    "panel of yes or no": panel_of_answers,
    "panel, neither column named": partial(unnamed, panel),
    "new sample each year": pooled,
    "random walks, no setting": partial(not_named, series),
    "persistent series, no setting": partial(not_named, partial(series, memory=0.6)),
    "trends, no setting": partial(not_named, partial(series, memory=0.2, drift=0.03)),
    "panel, no setting": partial(not_named, panel),
    "new sample each year, no setting": partial(not_named, pooled),
    "10 branches with numeric codes": branches,
    "40 branches of 5 rows": partial(branches, count=40, size=5),
    "rows repeated by a join": joined,
    "exact duplicates": partial(joined, items=False),
    "weekly, with a December peak": weekly,
    "weekly, with a yearly wave": partial(weekly, peak=False),
    "weekly peak, no setting": partial(not_named, weekly),
    "two outliers": two_outliers,
}
