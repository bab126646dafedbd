"""False discovery rates when size scales the errors, and the speed of two routines."""

import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

import qmib
from benchmarks.timing import timed

P, REAL, STANDARD_ERRORS = 60, 15, 3.6


def trial(rng: np.random.Generator, rows: int, spread: float) -> dict[str, float]:
    root = np.linalg.cholesky(0.5 ** np.abs(np.subtract.outer(range(P), range(P))))
    size = np.exp(spread * rng.standard_normal(rows))
    X = pd.DataFrame(size[:, None] * rng.standard_normal((rows, P)) @ root.T)
    real = rng.choice(P, REAL, replace=False)
    effect = STANDARD_ERRORS * np.median(np.sqrt(np.linalg.pinv(X) ** 2 @ size**2))
    y = X[real] @ rng.choice([-effect, effect], REAL) + size * rng.standard_normal(rows)

    def scored(name: str, selected: list) -> dict[str, float]:
        found = np.isin(selected, real)
        false = np.sum(~found) / max(len(found), 1)
        return {f"{name} FDR": false, f"{name} power": found.sum() / REAL}

    row = scored("BH", qmib.benjamini_hochberg(X, y).selected)
    try:
        return row | scored("knockoff", qmib.knockoffs(X, y).selected) | {"refused": 0}
    except qmib.InputError:
        return row | {"refused": 1}


def speeds(n: int, p: int) -> None:
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.standard_normal((n, p))), rng.standard_normal(n)
    holed = X.mask(rng.random(X.shape) < 0.05)
    imputer = IterativeImputer(max_iter=3, sample_posterior=True)
    pairs = {
        "Benjamini-Hochberg, against statsmodels' HC3": (
            lambda: qmib.benjamini_hochberg(X, y),
            lambda: sm.OLS(y, sm.add_constant(X)).fit(cov_type="HC3").pvalues,
        ),
        "Five imputations, against IterativeImputer": (
            lambda: qmib.multiple_imputation(holed),
            lambda: [imputer.fit_transform(holed) for _ in range(5)],
        ),
    }
    for name, jobs in pairs.items():
        ours, theirs = (min(timed(job)[0] for _ in range(2)) for job in jobs)
        print(f"{name}, {n} x {p}: {theirs / ours:.1f} times as fast")


def run() -> None:
    settings = {"rows": [125, 300, 2000], "spread": [0, 0.25, 0.5, 1]}
    results = qmib.simulate(trial, 150, 1, **settings)  # type: ignore[arg-type]
    print(
        results.drop(columns="run").groupby(list(settings)).mean().round(2).to_string()
    )
    for size in ((200, 10), (5000, 40)):
        speeds(*size)
