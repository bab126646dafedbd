"""Code the predictors as numbers, in the chosen rows, without repeating any."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from qmib.checks import Array
from qmib.files.cells import FEW_LEVELS
from qmib.files.limits import MAX_CELLS, MAX_PREDICTORS
from qmib.messages.advice import advise
from qmib.messages.errors import InputError
from qmib.messages.phrases import listed
from qmib.methods.design import imputed
from qmib.workflow.preparing.columns import ID_NAME, Named
from qmib.workflow.preparing.duplicates import find_copies

# A predictor this correlated with the outcome may be the outcome by another name.
NEARLY_OUTCOME = 0.98

# Each predictor's levels, with the reference first. A number has none.
Levels = Mapping[Hashable, list[str]]


@dataclass(frozen=True)
class Coded:
    """How each predictor is coded, in the table's order, and why any other is not."""

    levels: Levels
    left_out: dict[Hashable, str]


def code(predictors: Named, rows: Array, wanted: Collection[Hashable]) -> Coded:
    """Decide the coding from the marked ``rows``, without constants or duplicates."""
    chosen = {name: column[rows] for name, column in predictors.items()}
    _check_coded_size(chosen)
    distinct = {name: column.nunique() for name, column in chosen.items()}

    def claim(name: Hashable) -> tuple[bool, int, int, int, str]:
        """Of duplicates, the first in this order stays, wherever it is in the table."""
        fullest, finest = -predictors[name].count(), -distinct[name]
        return name not in wanted, fullest, finest, len(str(name)), str(name)

    levels: dict[Hashable, list[str]] = {}
    left_out: dict[Hashable, str] = {}
    patterns: dict[bytes, Hashable] = {}
    for name in sorted(chosen, key=claim):
        column = chosen[name]
        if distinct[name] < 2:
            left_out[name] = "constant in the complete rows"
        elif column.dtype == float:
            levels[name] = []
        elif (
            twin := patterns.setdefault(column.factorize()[0].tobytes(), name)
        ) != name:
            left_out[name] = f"a duplicate of {twin!r}"
        else:
            levels[name] = _levels(column)

    # A category with more levels stays whole, even if one of them repeats a column.
    single = [name for name in levels if len(levels[name]) <= 2]
    if single:
        values = encode(chosen, {name: levels[name] for name in single}).to_numpy()
        for j, earlier in find_copies(imputed(values)).items():
            left_out[single[j]] = (
                "constant in the complete rows"
                if earlier is None
                else f"a duplicate of {single[earlier]!r}, perhaps in other units"
            )
    return Coded({n: levels[n] for n in predictors if n not in left_out}, left_out)


def _levels(column: pd.Series) -> list[str]:
    """The reference is the commonest level, so that comparisons with it are precise."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return list(column.cat.categories)
    counts = column.value_counts().sort_index()
    return [counts.idxmax(), *counts.index.drop(counts.idxmax())]


def dummy_names(name: Hashable, levels: list[str]) -> list[Hashable]:
    return [f"{name}={level}" for level in levels[1:]] or [name]


def encode(columns: Named, coding: Levels) -> pd.DataFrame:
    """Return the predictors as floats. A gap, or a level not listed, is missing."""
    blocks, names = [], []
    for name, levels in coding.items():
        names += dummy_names(name, levels)
        if levels:
            place = pd.Index(levels).get_indexer(columns[name])[:, None]
            blocks.append(
                np.where(place < 0, np.nan, place == np.arange(1, len(levels)))
            )
        else:
            blocks.append(columns[name].to_numpy(dtype=float))
    X = pd.DataFrame(np.column_stack(blocks), columns[name].index, names)
    if not X.columns.is_unique:
        clash = X.columns[X.columns.duplicated()][0]
        raise InputError(f"Coding makes a second column named {clash!r}. Rename one.")
    return X


def _check_coded_size(predictors: Named) -> None:
    widths = {
        name: 1 if column.dtype == float else column.nunique() - 1
        for name, column in predictors.items()
    }
    width = sum(widths.values())
    rows = max(map(len, predictors.values()), default=0)
    if width > MAX_PREDICTORS or rows * width > MAX_CELLS:
        widest = max(widths, key=lambda name: widths[name])
        raise InputError(
            f"Coding the categories gives {width:,} predictors in {rows:,} rows. The "
            f"limits are {MAX_PREDICTORS:,} predictors and {MAX_CELLS:,} cells. Column "
            f"{widest!r} alone gives {widths[widest]:,}: use "
            f"{advise(leave_out=[widest])}."
        )


def category_note(name: Hashable, levels: list[str]) -> str:
    note = (
        f"{name!r} is a category, which enters or leaves whole. Its coefficients "
        f"compare {listed(levels[1:], 6)} with the reference level, {levels[0]!r}."
    )
    if len(levels) > FEW_LEVELS:
        note += f" If it says which rows belong together, use {advise(group=name)}."
    if len({level.lower() for level in levels}) < len(levels):
        note += " Some levels differ only in their capitals: check the spelling."
    if "NA" in levels:
        note += (
            " 'NA' counts as a level: if it means missing, use "
            f"{advise(missing=['NA'])}."
        )
    return note


def doubts(X: pd.DataFrame, y: pd.Series, trending: bool) -> list[str]:
    """Point out predictors that were kept but probably should not be.

    Over time, unrelated trends are highly correlated, so only a perfect match counts.
    """
    notes, limit = [], 1 - 1e-9 if trending else NEARLY_OUTCOME
    X = pd.DataFrame(imputed(X.to_numpy()), columns=X.columns)
    # Ranks also catch a transformed outcome, such as its logarithm.
    linear, ranked = _correlations(X, y), _correlations(X.rank(), y.rank())
    for name, r, rank_r in zip(X.columns, linear, ranked, strict=True):
        kind, value = ("", r) if abs(r) >= limit or trending else ("rank ", rank_r)
        if abs(value) >= limit:
            notes.append(
                f"Predictor {name!r} is nearly the outcome itself ({kind}correlation "
                f"{value:.3f}). It was kept, and may crowd out the others. If it "
                "measures the same thing or was computed from it, use "
                f"{advise(leave_out=[name])}."
            )
        elif ID_NAME.search(str(name)) and (X[name] % 1 == 0).all():
            notes.append(
                f"Predictor {name!r} was kept as a number, but is named like an "
                f"identifier. If it is one, use {advise(leave_out=[name])}."
            )
    return notes


def _correlations(X: pd.DataFrame, y: pd.Series) -> Array:
    columns = X.to_numpy() - X.to_numpy().mean(axis=0)
    columns /= np.ptp(columns, axis=0)  # keeps the squares of extreme units finite
    outcome = (y.to_numpy() - y.mean()) / np.ptp(y)
    return outcome @ columns / np.linalg.norm(columns, axis=0) / np.linalg.norm(outcome)
