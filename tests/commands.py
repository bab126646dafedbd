"""Helpers for tests that run the project's own commands."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

BIN = Path(sys.executable).parent
# The first is the quickest to open a page.
CHROMIUM = "chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"


def run(*command, cwd=None, check=True, **variables):
    """Run a command as a user would, and return its output and exit code."""
    inherited = (
        "MAKE",
        "MFLAGS",
        "BOOK_",
        "EDITION",
        "SEED",
        "MPLBACKEND",
        "PYTHONPATH",
        "PYTHONDONTWRITEBYTECODE",  # or each new process compiles every library again
    )
    env = {k: v for k, v in os.environ.items() if not k.startswith(inherited)}
    result = subprocess.run(
        [str(part) for part in command],
        cwd=cwd,
        # pip would compile thousands of modules that the test never imports.
        env=env | {"PIP_COMPILE": "0"} | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    assert not check or result.returncode == 0, result.stdout[-4000:]
    return result


def build(folder, *options, **settings):
    return run(BIN / "jupyter-book", "build", folder, "-W", *options, **settings)


def make(project, *targets, **settings):
    """Run make in a copy of the project, with this Python in place of its own."""
    here = f"BIN={BIN}", "READY="
    return run(need("make"), *here, *targets, cwd=project, **settings)


def need(*programs):
    """Return the first program found. Skip without one, except in CI."""
    for program in programs:
        if path := shutil.which(program):
            return path
    reason = f"{programs[0]} is not installed"
    if os.environ.get("QMIB_SKIP_NOTHING"):
        pytest.fail(reason)
    pytest.skip(reason)
