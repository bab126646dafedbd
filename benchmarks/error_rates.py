"""How often the report makes a claim, with nothing to find and with something."""

from collections.abc import Callable
from functools import partial

import pandas as pd
from numpy.random import Generator

import qmib
from benchmarks.answering import prepared
from benchmarks.tables import KINDS, Drawn

NULL_TABLES, RELATED_TABLES = 100, 30


def findings(
    draw: Callable[[Generator, float], Drawn], effect: float, rng: Generator
) -> dict[str, bool]:
    table, settings = draw(rng, effect)
    data, asked = prepared(
        table, outcome="y", effect_of="x0", controls="all", **settings
    )
    analysis = qmib.Analysis(data)
    split, found = analysis.split, analysis.effect
    assert found is not None
    return {
        "gain": analysis.gain.lower > 0,
        "interval": not isinstance(split, str)
        and (split["lower"] * split["upper"] > 0).any(),
        "effect": found.lower * found.upper > 0,
        "asked": asked,
    }


def rates(kind: str, effect: float, tables: int, n_jobs: int = -1) -> pd.Series:
    trial = partial(findings, KINDS[kind], effect)
    return pd.DataFrame(qmib.replicate(trial, tables, seed=0, n_jobs=n_jobs)).mean()


def run() -> None:
    print("Percentage with a claimed gain, a split interval without 0, and an effect")
    print(f"| Kind | {NULL_TABLES} with nothing | {RELATED_TABLES} related | Asked |")
    for kind in KINDS:
        null, related = rates(kind, 0, NULL_TABLES), rates(kind, 1, RELATED_TABLES)
        cells = [
            ", ".join(f"{100 * share:.0f}" for share in each.drop("asked"))
            for each in (null, related)
        ]
        print(f"| {kind} | {' | '.join(cells)} | {null['asked']:.0%} |", flush=True)
