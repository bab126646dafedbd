"""Put predictors and an outcome on the book's scale."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from qmib.checks import Array, Column, Predictors, check_data, is_constant

# A column is collinear with others when less than this share of its length is new.
COLLINEAR = 1e-7
# A fit is perfect when the residual is less than this share of the outcome's length.
PERFECT = 1e-9
# Scores this close, relative to their size, differ by rounding alone.
TIE = 1e-10


@dataclass(frozen=True)
class Design:
    """Usable predictors with mean 0 and standard deviation 1, and a centred outcome.

    ``names``, ``centre`` and ``scale`` describe the columns of ``Z``. ``left_out``
    says why each of the others in ``all_names`` is not there.
    """

    Z: Array
    y: Array
    names: list[Hashable]
    centre: Array
    scale: Array
    y_centre: float
    all_names: list[Hashable]
    left_out: dict[Hashable, str]

    def break_tie(self, tied: Array) -> int:
        """Pick one of the ``tied`` columns, whatever their units and order.

        The one most correlated with the outcome wins; after that, their values decide.
        """

        def key(j: int) -> tuple[float, list[float]]:
            z = self.Z[:, j]
            correlation = z @ self.y / (len(z) * self.y.std())
            z = z * np.sign(z[np.abs(z) > 1e-6][0])
            return -round(abs(correlation), 9), z.round(7).tolist()

        return int(min(tied, key=key))


def make_design(X: Predictors, y: Column) -> Design:
    """Check ``X`` and ``y``, and standardise them without constants or duplicates."""
    return standardise(*check_data(X, y))


def standardise(
    values: Array, outcome: Array, names: list[Hashable], keep_duplicates: bool = False
) -> Design:
    """Build a :class:`Design` from arrays that :func:`check_data` has passed."""
    Z, centre, scale = _z_scores(values)
    redundant = _redundant(Z, scale)
    if keep_duplicates:
        redundant = {j: twin for j, twin in redundant.items() if twin is None}
    left_out = {
        names[j]: "constant" if twin is None else f"duplicate of {names[twin]}"
        for j, twin in redundant.items()
    }
    kept = [j for j in range(len(names)) if j not in redundant]
    if redundant:
        Z, centre, scale = Z[:, kept], centre[kept], scale[kept]
    mean = float(outcome.mean())
    usable = [names[j] for j in kept]
    return Design(Z, outcome - mean, usable, centre, scale, mean, names, left_out)


def redundant_columns(values: Array) -> dict[int, int | None]:
    """Map each duplicate column to the earlier one it repeats, and constants to None.

    The same variable in other units is a duplicate.
    """
    Z, _, scale = _z_scores(values)
    return _redundant(Z, scale)


def _z_scores(values: Array) -> tuple[Array, Array, Array]:
    """Return standardised columns, means and scales. A constant has scale 0."""
    constant = is_constant(values)
    centre = values.mean(axis=0)
    # Dividing by the range first keeps the squares of extreme units finite.
    spread = np.where(constant, np.inf, np.ptp(values, axis=0))
    Z = values - centre
    Z /= spread
    sd = np.sqrt(np.einsum("ij,ij->j", Z, Z) / len(Z))
    Z /= np.where(constant, 1, sd)
    return Z, centre, sd * np.where(constant, 0, spread)


def _redundant(Z: Array, scale: Array) -> dict[int, int | None]:
    found: dict[int, int | None] = {int(j): None for j in np.flatnonzero(scale == 0)}
    # Duplicates cast the same shadow on any one direction, so only columns with
    # the same shadow need comparing.
    limit = COLLINEAR * np.sqrt(len(Z))
    direction = np.sin(np.arange(1.0, len(Z) + 1) ** 2)
    shadow = np.abs(direction @ Z) / np.linalg.norm(direction)
    order = np.argsort(shadow)
    close = np.flatnonzero(np.diff(shadow[order]) < limit)
    for j in sorted({*order[close].tolist(), *order[close + 1].tolist()} - set(found)):
        for twin in np.flatnonzero(np.abs(shadow[:j] - shadow[j]) < limit).tolist():
            gap = min(np.linalg.norm(Z[:, j] - sign * Z[:, twin]) for sign in (1, -1))
            if twin not in found and gap < limit:
                found[j] = twin
                break
    return dict(sorted(found.items()))
