"""Time and memory for the reader's workflow, from a table to the methods paragraph."""

import tracemalloc
from functools import partial

import numpy as np
import pandas as pd

import qmib
from benchmarks.timing import timed


def drawn(n: int, p: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((n, p)) + 0.5 * rng.standard_normal((n, 1)))
    return X.add_prefix("x").assign(
        y=X.iloc[:, :10].sum(axis=1) + 3 * rng.standard_normal(n)
    )


def in_words(table: pd.DataFrame, penalty: str = "lasso") -> list[str]:
    report = qmib.Report(qmib.Analysis(qmib.prepare(table, "y"), penalty))
    return [report.path(), report.ranking(), report.methods()]


def whole_report(n: int, p: int, penalty: str = "lasso") -> list[str]:
    return in_words(drawn(n, p), penalty)


def yes_or_no_against_a_number() -> float:
    rng, table = np.random.default_rng(1), drawn(4000, 10)
    codes = rng.integers(150, size=4000)
    table = table.assign(
        level=codes.astype(str), y=table["y"] + rng.normal(0, 2, 150)[codes]
    )
    table["level"] = "level " + table["level"]
    number, answer = (
        timed(partial(in_words, t))[0] for t in (table, table.assign(y=table["y"] > 0))
    )
    return answer / number


def measure(n: int, p: int) -> tuple[float, float]:
    seconds, _ = timed(lambda: whole_report(n, p))
    tracemalloc.start()  # a second run, because tracing slows it
    whole_report(n, p)
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    print(f"Own table, {n:,} x {p}: {seconds:.1f} s, peak {megabytes:.0f} MB")
    return seconds, megabytes


def run() -> None:
    whole_report(100, 30)  # loads the modules
    time, memory = np.divide(measure(50_000, 30), measure(5000, 30))
    print(f"  10 times the rows: time x {time:.1f}, memory x {memory:.1f}")
    print(
        f"  A yes/no outcome with 150 levels: time x {yes_or_no_against_a_number():.1f}"
    )
    for n, p, penalty in ((2000, 2000, "lasso"), (100, 2000, "elastic_net")):
        seconds, _ = timed(partial(whole_report, n, p, penalty))
        print(f"Own table, {n:,} x {p:,}, {penalty}: {seconds:.1f} s")
