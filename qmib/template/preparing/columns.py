"""Recognise each column: the outcome, a number, a category, a time, or no predictor."""

import difflib
import re
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from qmib.template.limits import MAX_PREDICTORS
from qmib.template.phrases import listed
from qmib.template.reading.cells import is_number

# A column with more distinct values than this is unlikely to be a set of answers.
FEW_LEVELS = 12
ISO_DATE = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?"
OTHER_DATE = r"\d{1,4}[-/.]\d\d?[-/.]\d{2,4}(?: \d\d?:\d\d.*)?"
PERIODS = {"Q": r"(\d{4})[- ]?[Qq]([1-4])", "M": r"(\d{4})(?:-?[Mm]|-)(0?[1-9]|1[0-2])"}
# Numbers in disguise: $1,200, 12%, (3.5), 5 kg, or 7.1 p with a Eurostat flag.
WITH_UNIT = re.compile(r"[-−(<>]?[$€£¥]? ?-?\d[\d.,]*(?:\s?[-%$€£)*]| [a-zA-Z]{1,3})?")
ID_NAME = re.compile(
    r"(?i:(^|[\W_])id$|^id[\W_]|^(index|row|obs|unnamed: \d+)$)|[a-z](Id|ID)$"
)

Named = dict[Hashable, pd.Series]


@dataclass(frozen=True)
class Columns:
    """A table's columns by their role, as floats or text, with all their rows."""

    outcome: pd.Series
    groups: pd.Series | None
    times: pd.Series | None
    predictors: Named
    left_out: dict[Hashable, str]

    @property
    def required(self) -> Named:
        """The columns that cannot be left out to save a row."""
        roles = self.outcome, self.groups, self.times
        return {column.name: column for column in roles if column is not None}


def recognise(
    table: pd.DataFrame,
    outcome: str,
    unwanted: list[str],
    group: str | None,
    time: str | None,
) -> Columns:
    """Give each column of ``table`` its role, or the reason why it has none."""
    _check_names(table, outcome, unwanted, group, time)
    y = _outcome(table[outcome])
    groups = None if group is None else _groups(table[group])
    times = None if time is None else orderable(table[time])
    taken = {outcome, group, time, *unwanted}
    candidates = [name for name in table if name not in taken]
    return Columns(y, groups, times, *_screen(table, candidates, groups))


def _check_names(
    table: pd.DataFrame,
    outcome: str,
    unwanted: list[str],
    group: str | None,
    time: str | None,
) -> None:
    if not table.columns.is_unique:
        repeated = table.columns[table.columns.duplicated()][0]
        raise ValueError(f"More than one column is named {repeated!r}. Rename one.")
    others = [("leave_out", name) for name in unwanted]
    others += [(r, n) for r, n in (("group", group), ("time", time)) if n is not None]
    for role, name in [("outcome", outcome), *others]:
        if name not in table.columns:
            lowered = {str(column).lower(): column for column in table}
            typed = str(name).lower()
            near = [column for column in lowered if column.startswith(typed)][:2]
            near += difflib.get_close_matches(typed, lowered, 1, cutoff=0.5)
            guesses = " or ".join(repr(lowered[n]) for n in dict.fromkeys(near))
            hint = f"Did you mean {guesses}?"
            if not near:
                hint = f"The columns are {listed(table.columns)}."
            if role == "leave_out":
                hint += " Give a list, such as ['a', 'b'], or [] for none."
            elif role != "outcome":
                hint += " For none, write None without quotation marks."
            raise ValueError(f"There is no column {name!r} for {role}. {hint}")
        if role != "outcome" and name == outcome:
            raise ValueError(f"{name!r} is the outcome, so it cannot be in {role} too.")


def _outcome(column: pd.Series) -> pd.Series:
    y = numbers_or_text(column)
    what = f"The outcome {column.name!r}"
    if y.isna().all():
        raise ValueError(f"{what} has no values.")
    if y.dtype != float:
        raise ValueError(
            f"{what} holds text or categories, not numbers: "
            f"{name_cell(y, y.notna())}. Choose a numeric column, or code "
            "this one as numbers."
        )
    if y.count() > 1 and y.nunique() == 1:
        raise ValueError(f"{what} is constant, so there is nothing to explain.")
    return y


def _groups(column: pd.Series) -> pd.Series:
    return column if column.dtype.kind in "biufM" else tidy_text(column)


def _screen(
    table: pd.DataFrame, names: list[Hashable], groups: pd.Series | None
) -> tuple[Named, dict[Hashable, str]]:
    """Split columns into possible predictors and those left out, with the reason."""
    predictors: Named = {}
    left_out: dict[Hashable, str] = {}
    numeric = 0
    for name in names:
        column = numbers_or_text(table[name])
        reason = why_unusable(column)
        is_text = column.dtype != float
        if not reason and is_text and groups is not None and _renames(column, groups):
            reason = "another name for the groups"
        if reason:
            left_out[name] = reason
        else:
            predictors[name] = column
            numeric += not is_text
        if numeric > MAX_PREDICTORS:
            raise ValueError(
                f"The table has more than {MAX_PREDICTORS:,} predictors, which is the "
                "limit. Keep only the columns you need."
            )
    return predictors, left_out


def _renames(first: pd.Series, second: pd.Series) -> bool:
    """Say whether two columns sort the rows into the same categories."""
    both = first.notna() & second.notna()
    same = np.array_equal(first[both].factorize()[0], second[both].factorize()[0])
    return same and bool(both.any())


def tidy_text(column: pd.Series) -> pd.Series:
    """Return a column as stripped text, in which a blank is missing."""
    text = column.astype("str").str.strip()
    return text.mask(column.isna() | (text == ""))  # pandas 2 writes a gap as "nan"


def numbers_or_text(column: pd.Series) -> pd.Series:
    """Return a column as floats or as text, refusing a mixture of the two."""
    if column.dtype == object:
        column = column.convert_dtypes()
    if column.dtype.kind in "biuf":
        return _finite(column.astype(float))
    text = tidy_text(column)
    filled = text.dropna()
    levels = filled.unique()
    numbers = pd.to_numeric(text, errors="coerce").astype(float)
    stray = text.notna() & numbers.isna()
    many = len(levels) > FEW_LEVELS
    # Someone who made a categorical column means its levels as categories. Only
    # a long list, such as ages with one labelled code, is checked.
    if isinstance(column.dtype, pd.CategoricalDtype) and not (many and stray.any()):
        return text
    if not stray.any():
        return _finite(numbers)

    mostly_numbers = sum(map(is_number, filled)) > len(filled) / 2
    in_disguise = sum(bool(WITH_UNIT.fullmatch(level)) for level in levels)
    if mostly_numbers or (many and in_disguise > len(levels) / 2):
        others = f" ({stray.sum():,} such cells in all)" if stray.sum() > 1 else ""
        raise ValueError(
            f"Column {column.name!r} seems to hold numbers, but "
            f"{name_cell(text, stray)}, which is not a plain number{others}. Correct "
            "it, or put the column in leave_out. If it marks a missing value, pass "
            f"missing=[{text[stray].iloc[0]!r}] to read_table."
        )
    return text


def name_cell(column: pd.Series, faulty: pd.Series) -> str:
    """Say where the first ``faulty`` cell is and what it holds."""
    position = int(faulty.to_numpy().argmax())
    return f"data row {position + 1} has {str(column.iloc[position])!r}"


def why_unusable(column: pd.Series) -> str | None:
    """Say why a column of floats or text is no predictor, if it is none."""
    filled = column.dropna()
    distinct = filled.nunique()
    if distinct == 0:
        return "empty"
    if distinct == 1:
        if len(filled) < len(column):
            return "constant apart from blanks (if a blank means no, fill it in)"
        return "constant"
    if column.dtype == float:
        is_counter = distinct == len(filled) and _counts_rows(filled)
        return "row numbers or identifiers" if is_counter else None
    if filled.str.fullmatch(f"{ISO_DATE}|{OTHER_DATE}").mean() > 0.5:
        return "dates (name one as time to keep the rows in order)"
    if distinct > len(filled) / 2:
        return "identifiers (text that differs in most rows)"
    return None


def orderable(column: pd.Series) -> pd.Series:
    """Return times that sort in the right order, or refuse to guess the order."""
    if column.dtype.kind in "iuf":
        _finite(column.astype(float))
        return column
    ordered = isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered
    if ordered or column.dtype.kind in "mM" or isinstance(column.dtype, pd.PeriodDtype):
        return column

    text = tidy_text(column)
    # Read the whole column in the way that its first value is written.
    first = next(iter(text.dropna()), "")
    times = pd.to_numeric(text, errors="coerce")
    if re.fullmatch(ISO_DATE, first):
        dates = text.where(text.str.fullmatch(ISO_DATE))
        times = pd.to_datetime(dates, format="ISO8601", errors="coerce", utc=True)
        times = times.dt.tz_localize(None)
    for frequency, pattern in PERIODS.items():
        if re.fullmatch(pattern, first):
            parts = text.str.extract(f"^{pattern}$")
            joined = parts[0] + ("Q" if frequency == "Q" else "-") + parts[1]
            times = joined.astype(f"period[{frequency}]").rename(column.name)
    unread = text.notna() & times.isna()
    if unread.any():
        raise ValueError(
            f"The order of the time column {column.name!r} is not clear: "
            f"{name_cell(text, unread)}. Write every value in one way: as a number, "
            "or like 2001-07-31, 2001-07 or 2001Q3."
        )
    return times


def _finite(column: pd.Series) -> pd.Series:
    infinite = np.isinf(column)
    if infinite.any():
        raise ValueError(
            f"Column {column.name!r} has infinite values: "
            f"{name_cell(column, infinite)}. A division by zero or the logarithm of "
            "zero is the usual cause. Correct the cell or make it empty."
        )
    return column


def _counts_rows(column: pd.Series) -> bool:
    """Say whether numbers that never repeat merely label the rows."""
    if len(column) < 5 or (column % 1 != 0).any():
        return False
    name = str(column.name)
    steps_of_one = (column.diff().iloc[1:].abs() == 1).all()
    shuffled = column.min() in (0, 1) and np.ptp(column) == len(column) - 1
    # A ranking also runs from 1 to n, but it measures something.
    is_rank = "rank" in name.lower()
    return bool(ID_NAME.search(name) or ((steps_of_one or shuffled) and not is_rank))
