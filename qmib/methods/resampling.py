"""Random halves of a table, in which groups stay whole."""

import numpy as np

from qmib.checks import Array


def random_half(codes: Array, rng: np.random.Generator) -> Array:
    """Mark the rows of a random half, rounded down, of the groups in ``codes``."""
    count = codes.max() + 1
    if count < 4:
        raise ValueError(f"Halving needs at least 4 rows or groups; there are {count}.")
    return (rng.permutation(count) < count // 2)[codes]
