"""What the build's cache knows about each page."""

import re
import shutil
import sys
from functools import cache
from pathlib import Path

import nbformat
from jupyter_cache import get_cache

from scripts.outputs import ROOT
from tests.commands import run


@cache
def cache_name(python=sys.executable):
    code = "import dependencies; print(dependencies.environment())"
    name = run(python, "-c", code, cwd=ROOT / "chapters" / "_ext").stdout.strip()
    return Path("_build", "cache", name)


def executed(log):
    """Name the pages that a build says it executed."""
    return set(re.findall(r"([\w-]+)\.md: Executed notebook", log))


def built_notebook(page):
    return nbformat.read(ROOT / "_build" / "jupyter_execute" / f"{page}.ipynb", 4)


def files_read(page):
    """Name the files that the page read when it was executed."""
    record = get_cache(ROOT / cache_name()).match_cache_notebook(built_notebook(page))
    return set(record.data["read"])


def reads_the_fixture(page):
    return any(name.startswith("fixtures/") for name in files_read(page))


def lend_cache(project, python=sys.executable):
    """Spare a copy of the project from executing what has been executed here."""
    shutil.rmtree(project / "_build" / "cache", ignore_errors=True)
    shutil.copytree(ROOT / cache_name(), project / cache_name(python))
