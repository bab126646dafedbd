"""A cold build of a copy of the book, and then a build with nothing changed."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import timed
from qmib.course.project import new_project


def run(bootstrap_seconds: float) -> None:
    with TemporaryDirectory() as folder:
        new_project(Path(folder))
        command = [
            str(Path(sys.executable).with_name("jupyter-book")),
            "build",
            folder,
            "-W",
        ]
        cold, warm = (
            timed(lambda: subprocess.run(command, capture_output=True, check=True))[0]
            for _ in range(2)
        )
    print(f"Build: cold {cold:.0f} s, unchanged {warm:.1f} s")
    print(f"  cold / statsmodels {cold / bootstrap_seconds:.2f} (target: at most 2)")
    print(f"  unchanged / cold {warm / cold:.3f} (target: at most 0.1)")
