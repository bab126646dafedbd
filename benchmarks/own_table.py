"""Time and memory for the reader's template, from a table to the methods paragraph."""

import os
import subprocess
import sys
import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import qmib
from benchmarks.timing import timed

PATIENCE = 6  # times our own time, after which the first edition is stopped


def whole_report(n: int, p: int, penalty: str = "lasso") -> list[str]:
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((n, p)) + 0.5 * rng.standard_normal((n, 1)))
    y = X.iloc[:, :10].sum(axis=1) + 3 * rng.standard_normal(n)
    data = qmib.prepare(X.add_prefix("x").assign(y=y), "y")
    report = qmib.Report(qmib.Analysis(data, penalty))
    return [report.path(), report.ranking(), report.methods()]


def in_new_python(folder: Path, call: str, limit: float | None = None) -> float:
    """Time ``call`` with the qmib in ``folder``, or return infinity at the limit."""
    program = f"from benchmarks.own_table import whole_report; {call}"
    env = os.environ | {"PYTHONPATH": str(folder), "TQDM_DISABLE": "1"}
    try:
        command = [sys.executable, "-W", "ignore", "-c", program]
        return timed(
            lambda: subprocess.run(
                command, cwd=folder, env=env, timeout=limit, check=True
            )
        )[0]
    except subprocess.TimeoutExpired:
        return np.inf


def against_the_first_edition() -> None:
    from benchmarks.first_edition import COMMIT, unpack  # which the first edition lacks

    with TemporaryDirectory() as folder:
        if not unpack(Path(folder)):
            return
        Path(folder, "benchmarks", "own_table.py").write_bytes(
            Path(__file__).read_bytes()
        )
        for call in (
            "whole_report(2000, 2000)",
            "whole_report(100, 2000, 'elastic_net')",
        ):
            now = in_new_python(Path(__file__).parents[1], call)
            ratio = in_new_python(Path(folder), call, PATIENCE * now) / now
            faster = f"over {PATIENCE}" if ratio == np.inf else f"{ratio:.1f}"
            print(
                f"{call}: {now:.1f} s, {faster} times as fast as {COMMIT} (target: 5)"
            )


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
    against_the_first_edition()
