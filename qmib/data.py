"""The book's data: the course fixture on disk, and the diabetes study."""

import json
from itertools import combinations
from pathlib import Path

import pandas as pd

from qmib.checks import check_choice
from qmib.worlds import World

COURSE = "angle_c_country"
PACKAGE = Path(__file__).resolve().parent
# A wheel carries the fixtures inside the package; a checkout keeps them beside it.
FIXTURES = (PACKAGE if (PACKAGE / "fixtures").is_dir() else PACKAGE.parent) / "fixtures"


def fixture_path(name: str = COURSE) -> Path:
    """Return the path of a fixture's CSV file."""
    known = sorted(path.stem for path in FIXTURES.glob("*.csv"))
    check_choice("The fixture's name", name, known)
    return FIXTURES / f"{name}.csv"


def load(name: str) -> pd.DataFrame:
    """Read a fixture, such as ``"angle_c_country"``, into a fresh DataFrame."""
    return pd.read_csv(fixture_path(name))


def load_world(name: str = COURSE) -> World:
    """Read a fixture together with its truth."""
    truth_file = fixture_path(name).with_suffix(".truth.json")
    truth = json.loads(truth_file.read_text(encoding="utf-8"))
    true_mean = pd.Series(truth["true_mean"])
    coefficients = pd.Series(truth["coefficients"])
    return World(truth["seed"], truth["setting"], load(name), true_mean, coefficients)


def diabetes(expanded: bool = False) -> tuple[pd.DataFrame, pd.Series]:
    """Return the predictors and outcome of Efron et al. (2004), from scikit-learn.

    With ``expanded``, the ten columns are standardised and joined by their 9 squares
    (``sex`` has two values, so it has none) and 45 products, making 64.
    """
    from sklearn.datasets import load_diabetes  # slow, and only this needs it

    X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    if expanded:
        Z = (X - X.mean()) / X.std(ddof=0)
        squares = {f"{a}_sq": Z[a] ** 2 for a in Z if a != "sex"}
        products = {f"{a}_{b}": Z[a] * Z[b] for a, b in combinations(Z, 2)}
        X = pd.DataFrame(dict(Z.items()) | squares | products)
    return X, y.rename("progression")
