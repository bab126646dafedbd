"""Recognise a column that repeats another, in other units and perhaps rounded."""

from functools import cache

import numpy as np

from qmib.checks import Array
from qmib.methods.design import redundant_columns, z_scores

CLOSE = 0.99  # the least correlation of a copy, however coarsely it was rounded
LEAST_VALUES = 8  # with fewer, any two columns are within rounding of each other


def find_copies(values: Array) -> dict[int, int | None]:
    """Map each copy to the earlier column that it repeats, and constants to None."""
    found = redundant_columns(values)
    Z, _, scale = z_scores(values)
    correlations = np.tril(Z.T @ Z, -1) / len(Z)

    @cache
    def slack(j: int) -> Array:
        few = len(np.unique(values[:, j])) < LEAST_VALUES
        return np.zeros(1) if few else _resolution(values[:, j]) / scale[j] / 2

    @cache
    def most(j: int) -> float:
        return float(slack(j).max())

    for j, twin in np.argwhere(np.abs(correlations) > CLOSE).tolist():
        r = correlations[j, twin]
        if j in found or twin in found or 1 - r * r > (most(j) + most(twin)) ** 2:
            continue
        allowed = _with_wobble(slack(j) + slack(twin), Z[:, twin])
        if (np.abs(Z[:, j] - r * Z[:, twin]) <= allowed).all():
            found[j] = twin
    return dict(sorted(found.items()))


def _with_wobble(slack: Array, z: Array) -> Array:
    """Add how far that much rounding could tilt the fitted line."""
    variance = np.mean(slack**2) + z * z * np.mean((z * slack) ** 2)
    return slack + 2 * np.sqrt(variance / len(z))


def _resolution(column: Array) -> Array:
    """Return the step to which each value was rounded, by decimals or by digits."""
    size = np.abs(column)
    first = 10.0 ** np.floor(np.log10(np.where(size > 0, size, size[size > 0].min())))

    def coarsest(top: Array) -> Array:
        for digits in range(13):
            steps = column / (step := top / 10**digits)
            if np.abs(steps - steps.round()).max() < 1e-3:
                break
        return step

    return np.maximum(coarsest(first), coarsest(first.max()))
