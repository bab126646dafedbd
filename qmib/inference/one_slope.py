"""One effect and its interval, which must cover even when few rows carry it."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from qmib.checks import Array
from qmib.inference.least_squares import jackknife
from qmib.methods.design import COLLINEAR, z_scores


class Estimate(NamedTuple):
    """An estimate, its standard error, its interval, and the rows behind it."""

    estimate: float
    se: float
    lower: float
    upper: float
    rows: int


class WeightedSum(NamedTuple):
    """An estimate that is ``weights @ y``, as those of least squares are.

    Attributes:
        residual, codes: Each row's residual and cluster.
        rows: Marks those that the estimate rests on. The others have no weight.
        jackknife: Its variance over fits that omit one cluster.
        noise, spare: The residuals' variance, and their degrees of freedom.
        within: The share of that variance which lies within clusters. Only it is sure
            to reach the estimate, as in a paired design the rest cancels.
    """

    estimate: float
    weights: Array
    residual: Array
    rows: Array
    codes: Array
    jackknife: float
    noise: float
    spare: int
    within: float = 1

    @property
    def classical(self) -> float:
        """Its variance if every row were independent, and equally noisy."""
        return float(self.noise * self.weights @ self.weights)

    @property
    def effective_clusters(self) -> float:
        """How many equal clusters would tell as much (Carter et al., 2017)."""
        shares = np.bincount(self.codes, (self.weights / np.ptp(self.weights)) ** 2)
        return float(shares.sum() ** 2 / (shares @ shares))

    def per(self, step: float) -> "WeightedSum":
        """Turn the effect of a ``step`` in the variable into that of one unit."""
        return self._replace(
            estimate=self.estimate / step,
            weights=self.weights / step,
            jackknife=self.jackknife / step**2,
        )

    def interval(self, level: float = 0.95, yes_or_no: bool = False) -> Estimate:
        """The jackknife sees only what happened, and in a few rows little may have.

        So the variance is never below the classical one, and for a yes/no outcome it
        counts one more yes. The t distribution goes by the effective clusters.
        """
        variance = np.maximum(self.jackknife, self.within * self.classical)
        squares = self.weights**2
        if yes_or_no:
            variance += squares / squares.sum() @ squares
        se, df = float(np.sqrt(variance)), min(self.effective_clusters - 1, self.spare)
        half = float(stats.t.ppf((1 + level) / 2, max(df, 1))) * se
        ends = self.estimate - half, self.estimate + half
        return Estimate(self.estimate, se, *ends, int(self.rows.sum()))

    def sandwich(self, clusters: Array) -> Estimate:
        """Return the 95% interval from HC1 or its clustered form, as Stata has them."""
        sums, n = np.bincount(clusters, self.weights * self.residual), len(clusters)
        variance = sums @ sums * len(sums) / (len(sums) - 1) * (n - 1) / self.spare
        df = self.spare if len(sums) == n else len(sums) - 1
        half = stats.t.ppf(0.975, df) * (se := float(np.sqrt(variance)))
        ends = self.estimate - half, self.estimate + half
        return Estimate(self.estimate, se, *ends, n)


def slope(
    X: Array, y: Array, codes: Array, absorbed: int = 0, hc2: bool = False
) -> WeightedSum | None:
    """Partial the other columns out of the first. If nothing is left, return None.

    ``absorbed`` counts the fixed effects that are already out. For independent rows,
    ``hc2`` stands in for the jackknife, which is far too wide beside many controls.
    """
    Z, _, scale = z_scores(X)
    U, d, _ = np.linalg.svd(np.c_[np.ones(len(y)), Z[:, 1:]], full_matrices=False)
    U = U[:, d > COLLINEAR * d[0]]
    own = Z[:, 0] - U @ (Z[:, 0] @ U)
    length, spare = np.linalg.norm(own), len(y) - U.shape[1] - 1 - absorbed
    if length <= COLLINEAR * d[0] or spare < 2:
        return None
    U, y = np.c_[U, own / length], y - y.mean()
    residual, last = y - U @ (y @ U), np.eye(1, U.shape[1], U.shape[1] - 1)
    weights = own / length**2 / scale[0]
    errors = residual * np.sqrt(np.abs(1 - (U * U).sum(axis=1))) if hc2 else residual
    variance = jackknife(U, last, errors, codes)[0] / (length * scale[0]) ** 2
    variance *= len(y) / (len(y) - 1) if hc2 else 1
    noise = residual @ residual / spare
    sizes, within = np.bincount(codes), 1.0
    if noise and (pairs := 1 - np.count_nonzero(sizes) / len(y)) >= 1 / 4:
        apart = residual - np.bincount(codes, residual)[codes] / sizes[codes]
        within = min(apart @ apart / (residual @ residual) / pairs, 1)
    by_row = weights, residual, np.ones(len(y), dtype=bool), codes
    return WeightedSum(float(weights @ y), *by_row, variance, noise, spare, within)
