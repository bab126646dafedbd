"""Find columns of units or periods that the reader did not name.

Rows that share a firm or a year are not separate evidence, and to treat them as if they
were is the commonest way to find what is not there. A column is used only if it both
looks the part and matters: the outcome must depend on it.
"""

import re
from collections.abc import Hashable
from contextlib import suppress

import numpy as np
import pandas as pd
from scipy import stats

from qmib.checks import Array
from qmib.files.dates import DATE
from qmib.workflow.preparing.roles import Roles
from qmib.workflow.preparing.times import (
    PARTS_OF_A_YEAR,
    clock,
    part_of_a_year,
    read_times,
)
from qmib.workflow.preparing.values import FEW_LEVELS, tidy_text

EVIDENCE = 0.01  # the p-value below which the outcome depends on a column
PERIOD_NAME = re.compile(
    r"((fiscal|survey|calendar|data|obs)[\W_]?|f)?"
    r"(year|yr|date|time|period|wave|round|quarter|month|week|day|t|jahr|ann[ée]e|a[ñn]o)"
    r"([\W_]?(id|index|period))?",
    re.IGNORECASE,
)
YEAR_NAME = re.compile(r"(.*[\W_]|f)?year|yr", re.IGNORECASE)
# These date something about each row, and not the row itself.
EVENT_NAME = re.compile(r"birth|born|dob|hire|found|built|join|model", re.IGNORECASE)
UNIT_NAME = re.compile(
    r"(?i:(.*[\W_])?id|id[\W_].*|(firm|company|country|state|county|city|village|school"
    r"|class|hospital|store|bank|plant|household|hh|family|person|individual|worker"
    r"|subject|patient|customer|unit|entity|cluster|site|team|district|province"
    r"|municipality|classroom|clinic)[\W_]?(id|code|no|name)?"
    r"|iso\w{0,2}|gvkey|permno|ticker|pid)|.*[a-z](Id|ID)"
)


def find_dependence(
    table: pd.DataFrame, y: pd.Series, roles: Roles
) -> tuple[Hashable | None, list[Hashable]]:
    """Return the unit column and the time columns: those named, or else those found."""
    group, time, known = roles.group, roles.time, y.notna().to_numpy()
    table, ranks = table[known], y[known].rank().to_numpy()
    taken = {y.name, group, time, *roles.as_is, *roles.wanted, *roles.categories}
    free = sorted((name for name in table if name not in taken), key=str)
    clocks = {
        tuple(names): times
        for name in (free if time is None else [time])
        for names in _ways_to_read(table, name, free)
        if (times := _periods(table, names, trusted=name == time)) is not None
    }
    if group is None:
        parts = {part for names in clocks for part in names}
        others = [name for name in free if name not in parts]
        group = _find_units(table, others, ranks, list(clocks.values()), roles)
    units = None if group is None else table[group].factorize()[0]
    # The finest times come first, as they say the most.
    for names in sorted(clocks, key=lambda names: -clocks[names].max()):
        periods, first = clocks[names], names[0]
        is_annual = YEAR_NAME.fullmatch(str(first)) and periods.max() + 1 == len(
            periods
        )
        # As a predictor, a number such as a car's year can carry a smooth trend itself.
        predicts = table[first].dtype.kind in "iuf" and first not in roles.leave_out
        trend_is_free = predicts and units is None and periods.max() < len(periods) / 3
        if (
            names == (time,)
            or is_annual
            or _follows(ranks, periods, units, trend_is_free)
        ):
            return group, list(names)
    return group, [] if time is None else [time]


def _ways_to_read(
    table: pd.DataFrame, name: Hashable, free: list[Hashable]
) -> list[list[Hashable]]:
    """A column of years may have its quarters or months in another."""
    if not YEAR_NAME.fullmatch(str(name)) or table[name].dtype.kind not in "iuf":
        return [[name]]
    parts = [
        part
        for part in free
        if (count := PARTS_OF_A_YEAR.get(str(part).lower()))
        and part_of_a_year(table[part].dropna()).isin(range(1, count + 1)).all()
    ]
    return [[name], *([name, part] for part in parts)]


def _periods(table: pd.DataFrame, names: list[Hashable], trusted: bool) -> Array | None:
    """Number each row's period from 0 (a gap is -1), if these look like periods."""
    column, name = table[names[0]], str(names[0])
    if (
        not trusted
        and EVENT_NAME.search(name)
        or (read := _any_reading(table, names)) is None
    ):
        return None
    is_dated = read.dtype.kind == "M" or isinstance(read.dtype, pd.PeriodDtype)
    if not (
        trusted or is_dated or PERIOD_NAME.fullmatch(name) or _is_run_of_years(column)
    ):
        return None
    if not len(steps := np.diff(np.unique(clock(read.dropna())))):
        return None
    # A time of 3.71 is a duration, unless such numbers come at even steps.
    regular = np.isclose(steps, np.median(steps), rtol=0.15).mean() > 0.7
    return pd.factorize(read, sort=True)[0] if regular or trusted or is_dated else None


def _is_run_of_years(column: pd.Series) -> bool:
    """None is skipped, and each is about as common, unlike years of birth."""
    if (
        column.dtype.kind not in "iuf"
        or not 1800 <= column.min() < column.max() <= 2100
    ):
        return False
    counts = column.value_counts()
    return (
        np.ptp(counts.index) + 1 == len(counts) and np.ptp(counts) <= counts.mean() / 4
    )


def _any_reading(table: pd.DataFrame, names: list[Hashable]) -> pd.Series | None:
    """Read times leniently: if they prove to matter, a strict reading will ask."""
    if table[names[0]].dtype.kind == "O" and len(names) == 1:
        text = tidy_text(table[names[0]])
        if (is_date := text.str.fullmatch(DATE.pattern).eq(True)).mean() > 0.5:
            table = text.where(is_date).to_frame()
    for day_first in (None, False):
        with suppress(ValueError):
            return read_times(table, names, day_first)
    return None


def _find_units(
    table: pd.DataFrame,
    names: list[Hashable],
    ranks: Array,
    clocks: list[Array],
    roles: Roles,
) -> Hashable | None:
    found = {}
    for name in names:
        column = table[name]
        is_text = column.dtype.kind not in "biuf"
        if (
            not is_text
            and (np.abs(np.modf(column.to_numpy(float, na_value=0))[0]) > 0).any()
        ):
            continue
        codes = column.factorize()[0]
        if not 2 <= (count := codes.max() + 1) <= len(codes) / 1.5:
            continue
        panel = next((periods for periods in clocks if _is_panel(codes, periods)), None)
        named, unwanted = bool(UNIT_NAME.fullmatch(str(name))), name in roles.leave_out
        merit = panel is not None, named, count, is_text
        if panel is not None and count < 4:  # a few series, one beneath another
            found[name] = merit
            continue
        clear = panel is not None or (named and count >= (4 if unwanted else 10))
        # An age or a count goes smoothly with other columns, and a code does not.
        smooth = None if is_text or clear else column.rank().fillna(0).to_numpy()
        numbered = is_text or float(column.max()) - float(column.min()) < 2 * count
        # A count of children or of visits has most of its rows on a few values.
        is_count = (
            not is_text and column.value_counts(normalize=True).iloc[:4].sum() > 0.7
        )
        many = count > FEW_LEVELS and not is_count
        if (clear or (many and (unwanted or numbered))) and (
            _clustering(_centred(ranks, panel), codes, smooth) < EVIDENCE
            and (
                clear
                or unwanted
                or _shared(table, name, codes, smooth, roles.effect_of)
            )
        ):
            found[name] = merit
    return max(found, key=found.__getitem__, default=None)


def _is_panel(units: Array, periods: Array) -> bool:
    """Say whether each unit has at most one row in a period, and is in many periods."""
    cells = len(np.unique(units * (periods.max() + 2) + periods))
    possible = (units.max() + 1) * (periods.max() + 1)
    # Two or three values could fill out the periods by chance, unless they do so fully.
    return (
        cells > 0.98 * len(units)
        and cells >= (0.4 if units.max() > 2 else 0.75) * possible
    )


def _shared(
    table: pd.DataFrame,
    name: Hashable,
    codes: Array,
    smooth: Array | None,
    effect_of: Hashable,
) -> bool:
    """Say whether most other numbers cluster by this column, or the treatment does."""
    if effect_of is not None and table[effect_of].groupby(codes).nunique().max() == 1:
        return True
    numbers = table.drop(columns=[name]).select_dtypes("number")
    numbers = numbers[sorted(numbers, key=str)[:30]]
    ranks = numbers.rank().fillna(len(codes) / 2).to_numpy().T
    clustered = sum(_clustering(x, codes, smooth) < EVIDENCE / 100 for x in ranks)
    return clustered > len(ranks) / 2


def _follows(
    ranks: Array, periods: Array, units: Array | None, trend_is_free: bool
) -> bool:
    """Say whether the outcome has shocks common to a period, or follows its past."""
    if trend_is_free:
        return _clustering(ranks, periods, smooth=periods) < EVIDENCE
    repeats = units is not None and units.max() + 1 <= len(units) / 1.5
    ranks = _centred(ranks, units if repeats else None)
    if _clustering(ranks, periods) < EVIDENCE:
        return True
    means = (
        pd.Series(ranks).groupby(periods).mean().drop(-1, errors="ignore").to_numpy()
    )
    if len(means) < 10 or np.ptp(means[1:]) == 0 or np.ptp(means[:-1]) == 0:
        return False
    return (
        stats.pearsonr(means[1:], means[:-1], alternative="greater").pvalue < EVIDENCE
    )


def _centred(values: Array, codes: Array | None) -> Array:
    if codes is None:
        return values - values.mean()
    return values - pd.Series(values).groupby(codes).transform("mean").to_numpy()


def _clustering(values: Array, codes: Array, smooth: Array | None = None) -> float:
    """Return the p-value for equal means, beyond any gentle curve in ``smooth``."""
    rest, used = values - values.mean(), 1
    if smooth is not None:
        used = 4 if len(np.unique(smooth)) >= 8 else 2
        curve = np.vander(smooth / smooth.max(), used)
        rest -= curve @ np.linalg.lstsq(curve, rest)[0]
    count, within = len(np.unique(codes)), np.sum(_centred(values, codes) ** 2)
    between = rest @ rest - within
    if count <= used or count >= len(values) or between <= 1e-9 * len(values):
        return 1.0
    ratio = between / (count - used) / max(within / (len(values) - count), 1e-12)
    return float(stats.f.sf(ratio, count - used, len(values) - count))
