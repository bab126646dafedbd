"""How often the report makes a claim, with nothing to find and with something."""

from collections.abc import Callable
from functools import partial

import pandas as pd
from numpy.random import Generator

import qmib
from benchmarks.tables import KINDS, Drawn

NULL_TABLES, RELATED_TABLES = 100, 30


def findings(
    draw: Callable[[Generator, float], Drawn], effect: float, rng: Generator
) -> dict[str, bool]:
    table, settings = draw(rng, effect)
    analysis = qmib.Analysis(qmib.prepare(table, "y", effect_of="x0", **settings))
    split, found = analysis.split, analysis.effect
    assert found is not None
    return {
        "gain": analysis.gain.lower > 0,
        "interval": not isinstance(split, str)
        and (split["lower"] * split["upper"] > 0).any(),
        "effect": found.lower * found.upper > 0,
    }


def rates(kind: str, effect: float, tables: int, n_jobs: int = -1) -> pd.Series:
    trial = partial(findings, KINDS[kind], effect)
    return pd.DataFrame(qmib.replicate(trial, tables, seed=0, n_jobs=n_jobs)).mean()


def run() -> None:
    print(
        "Share of tables with a claimed gain, a split interval without 0, and an effect"
    )
    print(
        f"  of x0: on {NULL_TABLES} with nothing to find, then {RELATED_TABLES} related"
    )
    for kind in KINDS:
        shares = [*rates(kind, 0, NULL_TABLES), *rates(kind, 1, RELATED_TABLES)]
        print(f"| {kind} |", *(f"{share:.0%} |" for share in shares), flush=True)
