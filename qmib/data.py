"""The book's data: the course fixture on disk, and the diabetes study."""

import json
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from sklearn.datasets import load_diabetes

from qmib.design import check_choice
from qmib.worlds import DEFAULT_SEED, NOISE_SD, World, draw_world

COURSE = "angle_c_country"
_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the fixtures inside the package; a checkout keeps them beside it.
FIXTURES = (
    _PACKAGE if (_PACKAGE / "fixtures").is_dir() else _PACKAGE.parent
) / "fixtures"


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


def write_fixture(seed: int = DEFAULT_SEED, folder: Path = FIXTURES) -> None:
    """Draw the course fixture from ``seed`` and write it and its truth to ``folder``.

    If anything fails, or the run is interrupted, the old files stay as they were.
    """
    world = draw_world(seed)
    truth = {
        "seed": world.seed,
        "setting": world.setting,
        "noise_sd": NOISE_SD,
        "kind": world.kind.to_dict(),
        "coefficients": world.coefficients.to_dict(),
        "true_mean": world.true_mean.tolist(),
    }
    new = {
        folder / f"{COURSE}.csv": world.table.to_csv(index=False, lineterminator="\n"),
        folder / f"{COURSE}.truth.json": json.dumps(truth, indent=1) + "\n",
    }
    old = {path: path.read_text(encoding="utf-8") for path in new if path.exists()}
    try:
        _replace(new, folder)
    except BaseException:  # a table must never be left beside another table's truth
        _replace(old, folder)
        raise


def _replace(texts: dict[Path, str], folder: Path) -> None:
    with TemporaryDirectory(dir=folder) as staging:
        for path, text in texts.items():
            Path(staging, path.name).write_text(text, encoding="utf-8", newline="\n")
        for path in texts:
            Path(staging, path.name).replace(path)


def diabetes(expanded: bool = False) -> tuple[pd.DataFrame, pd.Series]:
    """Return the predictors and outcome of Efron et al. (2004), from scikit-learn.

    With ``expanded``, the ten columns are standardised and joined by their 9 squares
    (``sex`` has two values, so it has none) and 45 products, making 64.
    """
    X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    if expanded:
        Z = (X - X.mean()) / X.std(ddof=0)
        squares = {f"{a}_sq": Z[a] ** 2 for a in Z if a != "sex"}
        products = {f"{a}_{b}": Z[a] * Z[b] for a, b in combinations(Z, 2)}
        X = pd.DataFrame(dict(Z.items()) | squares | products)
    return X, y.rename("progression")
