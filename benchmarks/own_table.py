"""Time and memory for the reader's template, from CSV file to methods paragraph."""

import tracemalloc
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import qmib
from benchmarks.timing import timed


def whole_report(file: Path) -> list[str]:
    report = qmib.Report(qmib.Analysis(qmib.prepare(qmib.read_table(file), "y")))
    return [report.path(), report.ranking(), report.methods()]


def measure(n: int, p: int) -> tuple[float, float]:
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((n, p)) + 0.5 * rng.standard_normal((n, 1)))
    table = X.add_prefix("x").assign(
        y=X.iloc[:, :10].sum(axis=1) + 3 * rng.standard_normal(n)
    )
    with TemporaryDirectory() as folder:
        file = Path(folder, "table.csv")
        table.round(4).to_csv(file, index=False)
        seconds, _ = timed(partial(whole_report, file))
        tracemalloc.start()  # a second run, because tracing slows it
        whole_report(file)
        megabytes = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
    print(f"Own table, {n:,} x {p}: {seconds:.1f} s, peak {megabytes:.0f} MB")
    return seconds, megabytes


def run() -> None:
    time, memory = np.divide(measure(10_000, 500), measure(1000, 50))
    print(f"  100 times the cells: time x {time:.0f}, memory x {memory:.0f}")
