"""Time and memory for the reader's workflow, from a table to the methods paragraph."""

import tracemalloc
from functools import partial

import numpy as np
import pandas as pd

import qmib
from benchmarks.timing import timed


def whole_report(n: int, p: int, penalty: str = "lasso") -> list[str]:
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((n, p)) + 0.5 * rng.standard_normal((n, 1)))
    y = X.iloc[:, :10].sum(axis=1) + 3 * rng.standard_normal(n)
    data = qmib.prepare(X.add_prefix("x").assign(y=y), "y")
    report = qmib.Report(qmib.Analysis(data, penalty))
    return [report.path(), report.ranking(), report.methods()]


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
    for n, p, penalty in ((2000, 2000, "lasso"), (100, 2000, "elastic_net")):
        seconds, _ = timed(partial(whole_report, n, p, penalty))
        print(f"Own table, {n:,} x {p:,}, {penalty}: {seconds:.1f} s")
