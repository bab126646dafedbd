"""Check a table of predictors and an outcome, and put them on the book's scale."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
Predictors: TypeAlias = pd.DataFrame | ArrayLike
Column: TypeAlias = pd.Series | ArrayLike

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


def check_data(X: Predictors, y: Column) -> tuple[Array, Array, list[Hashable]]:
    """Return ``X`` and ``y`` as finite floats, with the names of the columns.

    The columns of an array are named ``x0``, ``x1`` and so on.
    """
    if np.ndim(X) != 2:
        raise ValueError(f"X must be a table of rows and columns, not {np.ndim(X)}-D.")
    if np.ndim(y) != 1:
        raise ValueError(
            f"The outcome must be one column, but has shape {np.shape(y)}."
        )
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).add_prefix("x")
    outcome = y if isinstance(y, pd.Series) else pd.Series(y)
    check_rows(X, y, "the outcome")
    if len(frame) < 3:
        raise ValueError(f"At least 3 rows are needed, but X has {len(frame)}.")
    if frame.shape[1] == 0:
        raise ValueError("X has no columns.")
    if not frame.columns.is_unique:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise ValueError(f"X has more than one column named {repeated!r}.")

    what = "The outcome" + ("" if outcome.name is None else f" {outcome.name!r}")
    values = frame.to_numpy()
    if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        columns = [_numbers(frame[name], f"Column {name!r}") for name in frame]
        values = np.column_stack(columns)
    response = _numbers(outcome, what)
    if is_constant(response):
        raise ValueError(f"{what} is constant, so there is nothing to explain.")
    return values.astype(float, copy=False), response, frame.columns.tolist()


def check_rows(X: Predictors, column: Column, what: str) -> None:
    """Refuse a column whose rows are not those of ``X``."""
    rows, length = np.shape(X)[0], np.shape(column)[0]
    if rows != length:
        raise ValueError(f"X has {rows} rows but {what} has {length}.")
    labelled = isinstance(X, pd.DataFrame) and isinstance(column, pd.Series)
    if labelled and not X.index.equals(column.index):  # type: ignore[union-attr]
        raise ValueError(
            f"X and {what} have different indexes, so their rows may not match. "
            "Take both from the same table."
        )


def group_codes(X: Predictors, groups: Column | None) -> Array:
    """Number each row's group from 0. Without groups, each row is its own."""
    if groups is None:
        return np.arange(np.shape(X)[0])
    check_rows(X, groups, "groups")
    codes = pd.factorize(pd.Series(groups))[0]
    if codes.min() < 0:
        raise ValueError("groups has missing values: every row needs a group.")
    return codes


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse a ``value`` that is not one of ``choices``."""
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{name} must be one of {listed}, not {value!r}.")


def check_count(name: str, value: object, least: int = 1) -> None:
    """Refuse a ``value`` that is not a whole number of at least ``least``."""
    whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    if not whole or value < least:  # type: ignore[operator]
        raise ValueError(
            f"{name} must be a whole number, {least} or more: got {value!r}."
        )


def check_between(name: str, value: float, low: float, high: float = np.inf) -> None:
    """Refuse a ``value`` that is not strictly between ``low`` and ``high``."""
    if not low < value < high:
        limit = "finite" if high == np.inf else f"below {high}"
        raise ValueError(f"{name} must be above {low} and {limit}, not {value!r}.")


def is_constant(values: Array) -> Array:
    """Say which columns vary by no more than rounding error."""
    return np.ptp(values, axis=0) <= 1e-14 * np.abs(values).max(axis=0)


def _numbers(column: pd.Series, what: str) -> Array:
    if column.dtype == object:
        column = column.convert_dtypes()
    if not column.isna().all() and column.dtype.kind not in "biuf":
        raise ValueError(
            f"{what} is not numeric: it holds text, dates or categories such as "
            f"{column.dropna().iloc[0]!r}. Code it as numbers or leave it out."
        )
    values = column.to_numpy(dtype=float, na_value=np.nan)
    for fault, found in (("missing", np.isnan(values)), ("infinite", np.isinf(values))):
        if found.any():
            raise ValueError(
                f"{what} has {fault} values in {found.sum()} of its rows, "
                f"first at index {column.index[found.argmax()]}."
            )
    return values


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
