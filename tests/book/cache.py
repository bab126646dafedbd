"""What the build's cache knows about each page."""

import shutil
import sys
from functools import cache

import nbformat
from jupyter_cache import get_cache

from scripts.outputs import ROOT
from tests.commands import run


@cache
def cache_folder():
    code = "import dependencies; print(dependencies.environment())"
    name = run(sys.executable, "-c", code, cwd=ROOT / "chapters" / "_ext").stdout
    return ROOT / "_build" / "cache" / name.strip()


def built_notebook(page):
    return nbformat.read(ROOT / "_build" / "jupyter_execute" / f"{page}.ipynb", 4)


def files_read(page):
    """Name the files that the page read when it was executed."""
    record = get_cache(cache_folder()).match_cache_notebook(built_notebook(page))
    return set(record.data["read"])


def reads_the_fixture(page):
    return any(name.startswith("fixtures/") for name in files_read(page))


def lend_cache(project, name=None):
    """Spare a copy of the project from executing what has been executed here."""
    target = project / "_build" / "cache" / (name or cache_folder().name)
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(cache_folder(), target)
