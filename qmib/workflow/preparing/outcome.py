"""Recognise the outcome: a number, or one of two answers."""

import re

import pandas as pd

from qmib.files.column_types import is_word
from qmib.files.file_types import LABELLED
from qmib.files.source import Source
from qmib.messages.advice import Settings
from qmib.messages.errors import InputError, Question
from qmib.messages.phrases import listed
from qmib.workflow.preparing.column_readers import as_levels, could_mean_missing

YES = re.compile(r"1|y|t|yes|true|oui|ja|s[iíì]|sim|success|positive|pass(ed)?")
NO = re.compile(
    r"0|n|f|no|false|non|nein|não|fail(ed|ure)?|negative|(no[tn]? |non-|did ?n).*"
)


def read_outcome(
    cells: pd.Series, y: pd.Series, source: Source | None
) -> tuple[pd.Series, str | None]:
    """Return the outcome as floats. If it has two values, also name the one coded 1.

    ``y`` is the floats or text that its ``cells`` were read as.
    """
    what = f"The outcome {y.name!r}"
    if (answers := yes_or_no(cells[y.notna()])) is not None:
        return answers[0].reindex(y.index), answers[1]
    if y.isna().all():
        raise InputError(f"{what} has no values. Name another outcome.")
    if y.count() > 1 and y.nunique() == 1:
        raise InputError(f"{what} is constant, so name another outcome.")
    if y.dtype != float:
        counts = y.value_counts()
        levels, words = sorted(counts.index), [w for w in counts.index if is_word(w)]
        # Words among numbers, or beside a yes and a no, may only mark a missing value.
        odd = (
            words
            if len(words) <= len(levels) / 2
            else [w for w in words if not _is_answer(w)]
        )
        remedies: dict[str, Settings] = {}
        if odd and len(levels) - len(odd) >= 2 and could_mean_missing(odd):
            remedies[f"If {listed(odd)} can count as missing"] = {"missing": odd}
        if source and source.file.lower().endswith(tuple(LABELLED)):
            remedies["For the codes behind the labels"] = {"value_labels": False}
        seen = (
            f"{what} holds text or categories with {len(levels):,} values: "
            f"{listed(levels, 6)}. Only a number, or one of two values, can be "
            "modelled. If they have an order, code them as numbers; if not, make a "
            "yes/no column for the one that matters. Ordinal and multinomial "
            "regression are beyond this report."
        )
        raise InputError(Question(seen, remedies))
    return y, None


def _is_answer(word: str) -> bool:
    return word.lower() in ("yes", "no", "y", "n", "true", "false")


def yes_or_no(column: pd.Series) -> tuple[pd.Series, str] | None:
    """Code a column that has two values as 0 and 1, and name the one that is 1.

    That is the yes, true or 1, or else whatever is not the no. Failing those, it is the
    larger number or the rarer word.
    """
    if column.dtype.kind in "iuf" and column.nunique() != 2:
        return None
    text = as_levels(column)
    plain = text.str.casefold()
    counts = plain.value_counts()
    if len(counts) != 2:
        return None

    def merit(level: str) -> tuple[bool, bool, float, str]:
        number = pd.to_numeric(level, errors="coerce")
        size = -counts[level] if pd.isna(number) else number
        return bool(YES.fullmatch(level)), not NO.fullmatch(level), size, level

    is_yes = plain == max(counts.index, key=merit)
    return is_yes.astype(float).where(text.notna()), min(text[is_yes].mode())
