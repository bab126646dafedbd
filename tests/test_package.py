"""The package's shape: its public names, what they load, and which way imports run."""

import ast
import pydoc
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest

import qmib
from scripts.outputs import ROOT
from tests.commands import run

# A module may import from its own place in this order, or from an earlier one.
ORDER = ["checks", "worlds", "data", "methods", "inference", "figures", "slider"]
ORDER += ["template", "course", "cli"]
MODULES = sorted((ROOT / "qmib").rglob("*.py"))
RELEASED = """Analysis CrossValidation Fit Prepared Report Selection SelectionPath Split
Stability World coefficient_path covariance_test cross_validate diabetes double_ranking
draw_world entry_order first_spurious fit fixture_path lasso_inference least_squares
load load_world plot_double_ranking pooled_share posi_constant predicted_rank prepare
read_table replicate selection_path simultaneous_intervals split_inference
stability_selection stepwise figures slider worlds"""


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{name.name}" for name in node.names)
        elif isinstance(node, ast.Import):
            yield from (name.name for name in node.names)


def test_imports_run_one_way():
    assert len(list((ROOT / "qmib").glob("*.py*"))) <= 8
    for path in MODULES:
        place = path.relative_to(ROOT / "qmib").parts[0].removesuffix(".py")
        for name in imports(path):
            if name.startswith("qmib."):
                assert ORDER.index(name.split(".")[1]) <= ORDER.index(place), path


def test_every_library_that_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    declared = {re.match(r"[\w-]+", line)[0] for line in project["dependencies"]}
    used = {name.split(".")[0] for path in MODULES for name in imports(path)}
    providers = packages_distributions()
    for name in used - {"qmib", "plotstyle", *sys.stdlib_module_names}:
        assert providers[name][0].lower().replace("_", "-") in declared


def test_loading_the_course_data_loads_nothing_heavy():
    code = "import qmib, sys; dir(qmib); qmib.load_world(); print(*sys.modules)"
    loaded = set(run(sys.executable, "-c", code).stdout.split())
    assert "pandas" in loaded
    assert not loaded & {"scipy", "sklearn", "matplotlib", "qmib.methods"}


@pytest.mark.parametrize("name", RELEASED.split())
def test_a_released_name_is_there_to_complete(name):
    assert name in dir(qmib) and getattr(qmib, name).__doc__


def test_help_describes_every_name():
    text = pydoc.render_doc(qmib, renderer=pydoc.plaintext)
    assert [name for name in qmib.__all__ if name not in text] == []
    assert "Add or drop one predictor at a time" in text


@pytest.mark.parametrize(("minor", "stops"), [(10, 1), (11, 0), (14, 0), (15, 1)])
def test_an_unsupported_python_is_told_which_to_use(minor, stops):
    pretend = (
        f"import sys; sys.version_info = 3, {minor}; import scripts.supported_python"
    )
    result = run(sys.executable, "-c", pretend, cwd=ROOT, check=False)
    assert result.returncode == stops == ("need Python 3.11 to 3.14" in result.stdout)
