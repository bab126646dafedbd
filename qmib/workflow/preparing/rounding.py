"""Tell whether a relation between columns is exact, apart from their rounding."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from qmib.checks import Array
from qmib.methods.design import z_scores

LEAST_VALUES = 8  # with fewer, any two columns are within rounding of each other
CLOSE = 0.99  # the least correlation of a copy, however coarsely it was rounded
SINGLE = 1e-6  # of a value: what Stata's short floats can lose in a few operations
# Of a column's spread: a larger residual may be a strong, real relation. Whole numbers
# get less room, as they may never have been rounded at all.
EXACT, LOOSE = 0.01, 0.05
SLIPS = 0.05  # of the rows may be mistyped or coded, and the relation still be exact
SAMPLE = 1_000  # rows: an identity shows in any of them
DIGITS = 13  # a float holds a few more, which its arithmetic disturbs


def rounding_error(column: Array) -> Array:
    """Return the most by which each value can have been rounded."""
    known = column[~np.isnan(column)]
    if len(np.unique(known)) < LEAST_VALUES:
        return SINGLE * np.abs(column)
    size = np.abs(column)
    first = 10.0 ** np.floor(np.log10(np.where(size > 0, size, size[size > 0].min())))

    def coarsest(top: Array) -> Array:
        for digits in range(DIGITS):
            steps = column / (step := top / 10**digits)
            if np.nanmax(np.abs(steps - steps.round())) < 1e-3:
                break
        return step

    # It was rounded to so many significant digits, or to so many decimals.
    step = np.maximum(coarsest(first), coarsest(first.max()))
    return np.maximum(step / 2, SINGLE * size)


def forms(values: Array) -> Iterator[tuple[Array, Array]]:
    """Yield a column and its logarithm, each with the error that rounding explains."""
    error = rounding_error(values)
    most = LOOSE if np.nansum(values % 1) else EXACT
    yield values, error.clip(max=most * np.nanstd(values))
    if len(np.unique(values[values > 0])) >= LEAST_VALUES:
        logs = logarithm(values)
        yield logs, (error / np.exp(logs)).clip(max=most * np.nanstd(logs))


def logarithm(values: Array) -> Array:
    return np.log(np.where(values > 0, values, np.nan))


def central(values: Array) -> Array:
    """Mark the values between the two tails, where any code or slip would be."""
    low, high = np.nanquantile(values, [SLIPS, 1 - SLIPS])
    return (low <= values) & (values <= high)


def on_one_line(a: Array, a_error: Array, b: Array, b_error: Array) -> bool:
    """Say whether ``a`` is ``b`` in other units, in the rows that have both."""
    both = np.isfinite(a) & np.isfinite(b)
    a, b = a[both], b[both]
    if len(a) < LEAST_VALUES or not (np.ptp(a) and np.ptp(b)):
        return False
    u, v = (a - a.mean()) / a.std(), (b - b.mean()) / b.std()
    r, slack = np.mean(u * v), a_error[both] / a.std() + b_error[both] / b.std()
    # That much rounding could also tilt the fitted line.
    tilt = np.sqrt((np.mean(slack**2) + v * v * np.mean((v * slack) ** 2)) / len(v))
    return abs(r) > CLOSE and bool((np.abs(u - r * v) <= slack + 2 * tilt).all())


def sample_of(y: pd.Series) -> Array:
    """Return the places of a few rows from all over the outcome's range."""
    order = np.argsort(y.to_numpy(), kind="stable")[: y.count()]
    return order[:: max(len(order) // SAMPLE, 1)]


def correlations(A: Array, B: Array) -> Array:
    """Correlate each column of ``A`` with each of ``B``, in the rows that have both."""
    if np.isfinite(A).all() and np.isfinite(B).all():
        return z_scores(A)[0].T @ z_scores(B)[0] / len(A)
    (a, has_a), (b, has_b) = _centred(A), _centred(B)
    count, sum_a, sum_b = np.maximum(has_a.T @ has_b, 1), a.T @ has_b, has_a.T @ b
    spreads = ((a * a).T @ has_b - sum_a**2 / count) * (
        has_a.T @ (b * b) - sum_b**2 / count
    )
    return (a.T @ b - sum_a * sum_b / count) / np.sqrt(
        np.where(spreads > 0, spreads, np.inf)
    )


def _centred(values: Array) -> tuple[Array, Array]:
    """Put 0 for what is missing. Dividing by the size keeps extreme squares finite."""
    present = np.isfinite(values)
    values = np.where(present, values, 0)
    values = (
        values - values.sum(axis=0) / np.maximum(present.sum(axis=0), 1)
    ) * present
    size = np.abs(values).max(axis=0, initial=0)
    return values / np.where(size > 0, size, 1), present.astype(float)
