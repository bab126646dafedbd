"""Loading the course data in a new Python, against importing pandas in one."""

import subprocess
import sys
from functools import partial

import numpy as np

from benchmarks.timing import timed

PROGRAMS = "import qmib; qmib.load('angle_c_country')", "import pandas"


def run() -> None:
    jobs = [
        partial(subprocess.run, [sys.executable, "-c", program], check=True)
        for program in PROGRAMS
    ]
    ours, pandas = np.median(
        [[timed(job)[0] for job in jobs] for _ in range(9)], axis=0
    )
    print(f"Loading: {ours:.2f} s, against {pandas:.2f} s to import pandas")
    print(f"  {ours / pandas:.2f} times as long (target: at most 1.5)")
