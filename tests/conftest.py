import json
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import qmib
from scripts.outputs import ROOT
from tests.commands import build

os.environ["MPLBACKEND"] = "agg"
REFERENCE = Path(__file__).parent / "reference"
TABLES = Path(__file__).parent / "tables"


def reference_files():
    files = {path.stem: path for path in REFERENCE.glob("*.json")}
    assert files, "Without cases, pytest would skip every comparison with R."
    if folder := os.environ.get("QMIB_REFERENCE"):
        further = sorted(Path(folder).glob("*.json"))
        assert further, f"QMIB_REFERENCE names {folder}, which has no cases."
        files = {path.stem: path for path in further} | files
    return [files[name] for name in sorted(files)]


def reference_data(path):
    if path.stem.startswith("diabetes"):
        return qmib.diabetes(expanded=path.stem == "diabetes64")
    if path.stem == "longley":
        longley = sm.datasets.longley.load()
        return longley.exog, longley.endog
    table = pd.read_csv(path.with_suffix(".csv"))
    return table.drop(columns="y"), table["y"]


@pytest.fixture(params=reference_files(), ids=lambda path: path.stem)
def case(request):
    """A data set and R's answers for it."""
    X, y = reference_data(request.param)
    return SimpleNamespace(X=X, y=y, r=json.loads(request.param.read_text("utf-8")))


@pytest.fixture(params=range(6))
def problem(request):
    """Seeded data with correlated columns in very different units."""
    rng = np.random.default_rng(request.param)
    values = rng.standard_normal((40, 8)) + rng.standard_normal((40, 1))
    y = pd.Series(values[:, :3] @ [2, -1, 0.5] + rng.standard_normal(40))
    X = pd.DataFrame(values * 10.0 ** rng.integers(-4, 5, 8) + 3, columns=[*"abcdefgh"])
    return SimpleNamespace(X=X, y=y, rng=rng)


@pytest.fixture(scope="session")
def site():
    """The built site. After `make book` this builds nothing."""
    if "PYTEST_XDIST_WORKER" not in os.environ:  # or several would build at once
        build(ROOT)
    return ROOT / "_build" / "html"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "site" in item.fixturenames:
            item.add_marker("built")
