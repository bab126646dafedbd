"""Code the predictors as numbers, in the chosen rows, without repeating any."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from qmib.checks import Array
from qmib.methods.design import redundant_columns
from qmib.template.limits import MAX_CELLS, MAX_PREDICTORS
from qmib.template.phrases import listed
from qmib.template.preparing.columns import FEW_LEVELS, ID_NAME, Named

# A predictor this correlated with the outcome may be the outcome by another name.
NEARLY_OUTCOME = 0.98


@dataclass(frozen=True)
class Coded:
    """Predictors as floats.

    Attributes:
        blocks: Each surviving predictor's columns, in the table's order.
        references: Each category's reference level.
        left_out: The reason why each other column is not there.
    """

    blocks: dict[Hashable, pd.DataFrame]
    references: dict[Hashable, str]
    left_out: dict[Hashable, str]

    def to_frame(self) -> pd.DataFrame:
        X = pd.concat(self.blocks.values(), axis=1)
        if not X.columns.is_unique:
            clash = X.columns[X.columns.duplicated()][0]
            raise ValueError(
                f"Coding makes a second column named {clash!r}. Rename one."
            )
        return X


def code(predictors: Named, rows: Array) -> Coded:
    """Code the marked ``rows``, which are complete, without constants or duplicates."""
    # The fullest columns go first, so that they outlive their duplicates.
    fullest = sorted(predictors, key=lambda name: -predictors[name].count())
    complete = {name: predictors[name][rows] for name in fullest}
    _check_coded_size(complete)
    blocks: dict[Hashable, pd.DataFrame] = {}
    references: dict[Hashable, str] = {}
    left_out: dict[Hashable, str] = {}
    patterns: dict[bytes, Hashable] = {}
    for name, column in complete.items():
        if column.dtype == float:
            blocks[name] = column.to_frame()
            continue
        codes, levels = column.factorize()
        twin = patterns.setdefault(codes.tobytes(), name)
        if len(levels) == 1:
            left_out[name] = "constant in the complete rows"
        elif twin != name:
            left_out[name] = f"a duplicate of {twin!r}"
        else:
            blocks[name], references[name] = dummies(column)
    if not blocks:
        return Coded(blocks, references, left_out)

    labels = [(name, label) for name, block in blocks.items() for label in block]
    values = np.hstack([block.to_numpy() for block in blocks.values()])
    for j, earlier in redundant_columns(values).items():
        name, label = labels[j]
        left_out[label] = (
            "constant in the complete rows"
            if earlier is None
            else f"a duplicate of {labels[earlier][1]!r}, perhaps in other units"
        )
        blocks[name] = blocks[name].drop(columns=[label])
    kept = [name for name in predictors if name in blocks and not blocks[name].empty]
    return Coded({name: blocks[name] for name in kept}, references, left_out)


def dummies(column: pd.Series) -> tuple[pd.DataFrame, str]:
    """Code text as 0/1 columns, and return them with the reference level.

    The reference is the commonest level, so that comparisons with it are precise.
    """
    counts = column.value_counts().sort_index()
    reference = counts.idxmax()
    coded = pd.get_dummies(column, dtype=float).drop(columns=reference)
    return coded.add_prefix(f"{column.name}="), reference


def _check_coded_size(predictors: Named) -> None:
    widths = {
        name: 1 if column.dtype == float else column.nunique() - 1
        for name, column in predictors.items()
    }
    width = sum(widths.values())
    rows = max(map(len, predictors.values()), default=0)
    if width > MAX_PREDICTORS or rows * width > MAX_CELLS:
        widest = max(widths, key=lambda name: widths[name])
        raise ValueError(
            f"Coding the categories gives {width:,} predictors in {rows:,} rows. The "
            f"limits are {MAX_PREDICTORS:,} predictors and {MAX_CELLS:,} cells. Column "
            f"{widest!r} alone gives {widths[widest]:,}: put it in leave_out."
        )


def category_note(column: pd.Series, reference: str) -> str:
    levels = sorted(column.unique())
    others = [level for level in levels if level != reference]
    note = (
        f"Coded {column.name!r} as 0/1 columns that compare {listed(others, 6)} "
        f"with the reference level, {reference!r}."
    )
    if len(levels) > FEW_LEVELS:
        note += " If it says which rows belong together, name it as the group instead."
    if len({level.lower() for level in levels}) < len(levels):
        note += " Some levels differ only in their capitals: check the spelling."
    if "NA" in levels:
        note += " 'NA' counts as a level: if it means missing, pass missing=['NA']"
        note += " to read_table."
    return note


def doubts(X: pd.DataFrame, y: pd.Series) -> list[str]:
    """Point out predictors that were kept but probably should not be."""
    notes = []
    # Ranks also catch a transformed outcome, such as its logarithm.
    linear, ranked = _correlations(X, y), _correlations(X.rank(), y.rank())
    for name, r, rank_r in zip(X.columns, linear, ranked, strict=True):
        kind, value = ("", r) if abs(r) >= NEARLY_OUTCOME else ("rank ", rank_r)
        if abs(value) >= NEARLY_OUTCOME:
            notes.append(
                f"Predictor {name!r} is nearly the outcome itself ({kind}correlation "
                f"{value:.3f}). It was kept, and may crowd out the others. If it "
                "measures the same thing or was computed from it, put it in leave_out."
            )
        elif ID_NAME.search(str(name)) and (X[name] % 1 == 0).all():
            notes.append(
                f"Predictor {name!r} was kept as a number, but is named like an "
                "identifier. If it is one, name it as the group or put it in leave_out."
            )
    return notes


def _correlations(X: pd.DataFrame, y: pd.Series) -> Array:
    columns = X.to_numpy() - X.to_numpy().mean(axis=0)
    columns /= np.ptp(columns, axis=0)  # keeps the squares of extreme units finite
    outcome = (y.to_numpy() - y.mean()) / np.ptp(y)
    return outcome @ columns / np.linalg.norm(columns, axis=0) / np.linalg.norm(outcome)
