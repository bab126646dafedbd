"""Reading five million cells of CSV, against the first edition."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.first_edition import COMMIT, unpack

PROGRAM = """\
import sys, timeit, qmib
read = qmib.read_table
print(timeit.timeit(lambda: read(sys.argv[1]), number=1))
"""


def seconds(project: Path, file: Path) -> float:
    env = os.environ | {"PYTHONPATH": str(project)}
    command = [sys.executable, "-c", PROGRAM, str(file)]
    return float(subprocess.check_output(command, cwd=project, env=env))


def run() -> None:
    values = np.random.default_rng(0).standard_normal((50_000, 100)).round(4)
    with TemporaryDirectory() as folder:
        file, first = Path(folder, "table.csv"), Path(folder, "first")
        pd.DataFrame(values).add_prefix("x").to_csv(file, index=False)
        now = seconds(Path(__file__).parents[1], file)
        print(f"Reading 5 million cells: {now:.1f} s")
        if unpack(first):
            print(f"  {seconds(first, file) / now:.1f} times as fast as {COMMIT}")
