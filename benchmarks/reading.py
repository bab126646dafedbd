"""Reading five million cells of CSV, against pandas.read_csv."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import qmib
from benchmarks.timing import timed


def run() -> None:
    values = np.random.default_rng(0).standard_normal((50_000, 100)).round(4)
    with TemporaryDirectory() as folder:
        file = Path(folder, "table.csv")
        pd.DataFrame(values).add_prefix("x").to_csv(file, index=False)
        ours, _ = timed(partial(qmib.read_table, file))
        pandas, _ = timed(partial(pd.read_csv, file))
    print(f"Reading 5 million cells: {ours:.1f} s")
    print(f"  {ours / pandas:.1f} times as long as pandas.read_csv ({pandas:.2f} s)")
