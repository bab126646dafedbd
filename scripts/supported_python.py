"""Stop unless the pinned libraries support this Python. It runs on old ones too."""

import re
import sys
from pathlib import Path

settings = (Path(__file__).resolve().parents[1] / "pyproject.toml").read_bytes()
first, beyond = map(int, re.findall(rb'python = ">=3\.(\d+),<3\.(\d+)"', settings)[0])
if not (3, first) <= sys.version_info[:2] < (3, beyond):
    sys.exit(
        f"This is Python {sys.version_info[0]}.{sys.version_info[1]}, but the pinned "
        f"libraries need Python 3.{first} to 3.{beyond - 1}. Delete .venv if there is "
        f"one, and name a supported Python, as in: make PYTHON=python3.{beyond - 1}"
    )
