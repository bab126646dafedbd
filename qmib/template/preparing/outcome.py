"""Recognise the outcome: a number, or one of two answers."""

import re

import pandas as pd

from qmib.template.phrases import listed
from qmib.template.preparing.values import as_levels, numbers_or_text

YES = re.compile(r"1|y|t|yes|true|oui|ja|s[iíì]|sim|success|positive|pass(ed)?")
NO = re.compile(
    r"0|n|f|no|false|non|nein|não|fail(ed|ure)?|negative|(no[tn]? |non-|did ?n).*"
)


def read_outcome(column: pd.Series, is_category: bool) -> tuple[pd.Series, str | None]:
    """Return the outcome as floats. If it has two values, also name the one coded 1."""
    what = f"The outcome {column.name!r}"
    if (answers := yes_or_no(column)) is not None:
        return answers
    y = numbers_or_text(column)
    if y.isna().all():
        raise ValueError(f"{what} has no values.")
    if y.count() > 1 and y.nunique() == 1:
        raise ValueError(f"{what} is constant, so there is nothing to explain.")
    if y.dtype != float or is_category:
        levels = sorted(as_levels(column).dropna().unique())
        raise ValueError(
            f"{what} holds text or categories with {len(levels):,} values: "
            f"{listed(levels, 6)}. Only a number, or one of two values, can be "
            "modelled. If they have an order, code them as numbers; if not, make a "
            "yes/no column for the one that matters."
        )
    return y, None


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
