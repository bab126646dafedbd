"""Random halves of a table, in which groups stay whole."""

from collections.abc import Hashable, Iterator

import numpy as np

from qmib.checks import Array
from qmib.messages.errors import InputError


def random_half(codes: Array, rng: np.random.Generator) -> Array:
    """Mark the rows of a random half, rounded down, of the groups in ``codes``."""
    count = codes.max() + 1
    if count < 4:
        raise InputError(f"Halving needs at least 4 rows or groups; there are {count}.")
    return (rng.permutation(count) < count // 2)[codes]


def half_samples(
    values: Array, y: Array, codes: Array, count: int, seed: int
) -> Iterator[tuple[Array, Array, list[Hashable]]]:
    """Yield the values, outcome and column numbers of ``count`` random halves.

    The columns are shuffled, so that those which coincide in a half take turns at
    coming first.
    """
    rng = np.random.default_rng(seed)
    for _ in range(count):
        rows = random_half(codes, rng)
        order = rng.permutation(values.shape[1])
        yield values[rows][:, order], y[rows], order.tolist()
