"""Find columns of units or periods that the reader did not name.

Rows that share a firm or a year are not separate evidence, and to treat them as if they
were is the commonest way to find what is not there. A column is used only if it both
looks the part and matters: the outcome must depend on it.
"""

import re
from collections.abc import Collection, Hashable
from contextlib import suppress

import numpy as np
import pandas as pd
from scipy import stats

from qmib.checks import Array
from qmib.template.preparing.roles import Roles
from qmib.template.preparing.times import PARTS_OF_A_YEAR, clock, read_times
from qmib.template.preparing.values import FEW_LEVELS

EVIDENCE = 0.01  # the p-value below which the outcome depends on a column
PERIOD_NAME = re.compile(
    r"((fiscal|survey|calendar|data|obs)[\W_]?|f)?"
    r"(year|yr|date|time|period|wave|round|quarter|month|week|day|t|jahr|ann[ée]e|a[ñn]o)"
    r"([\W_]?(id|index|period))?",
    re.IGNORECASE,
)
UNIT_NAME = re.compile(
    r"(?i:(.*[\W_])?id|id[\W_].*|(firm|company|country|state|county|city|village|school"
    r"|class|hospital|store|bank|plant|household|hh|family|person|individual|worker"
    r"|subject|patient|customer|unit|entity|cluster|site|team)[\W_]?(id|code|no|name)?"
    r"|iso\w{0,2}|gvkey|permno|ticker|pid)|.*[a-z](Id|ID)"
)


def find_dependence(
    table: pd.DataFrame,
    y: pd.Series,
    roles: Roles,
) -> tuple[Hashable | None, list[Hashable]]:
    """Return the unit column and the time columns: those named, or else those found."""
    group, time, unwanted = roles.group, roles.time, roles.leave_out
    exempt = *roles.as_is, *roles.wanted, *roles.categories
    known = y.notna().to_numpy()
    table, ranks = table[known], y[known].rank().to_numpy()
    taken = {y.name, group, time, *exempt}
    free = sorted((name for name in table if name not in taken), key=str)
    clocks = {
        tuple(names): times
        for name in (free if time is None else [time])
        for names in _ways_to_read(table, name, free)
        if (times := _periods(table, names, trusted=name == time)) is not None
    }
    if group is None:
        others = [name for name in free if (name,) not in clocks]
        group = _find_units(table[others], ranks, list(clocks.values()), unwanted)
    units = None if group is None else table[group].factorize()[0]
    # The finest times come first, as they say the most.
    for names in sorted(clocks, key=lambda names: -clocks[names].max()):
        if names == (time,) or _follows(ranks, clocks[names], units):
            return group, list(names)
    return group, [] if time is None else [time]


def _ways_to_read(
    table: pd.DataFrame, name: Hashable, free: list[Hashable]
) -> list[list[Hashable]]:
    """A column of years may have its quarters or months in another."""
    if not re.search(r"year$|^yr$", str(name), re.IGNORECASE):
        return [[name]]
    parts = [
        part
        for part in free
        if (count := PARTS_OF_A_YEAR.get(str(part).lower()))
        and pd.to_numeric(table[part].dropna(), errors="coerce")
        .isin(range(1, count + 1))
        .all()
        and table[name].dtype.kind in "iuf"
    ]
    return [[name], *([name, part] for part in parts)]


def _periods(table: pd.DataFrame, names: list[Hashable], trusted: bool) -> Array | None:
    """Number each row's period from 0 (a gap is -1), if these look like periods."""
    column = table[names[0]]
    numeric = column.dtype.kind in "iuf"
    named = trusted or PERIOD_NAME.fullmatch(str(names[0]))
    if numeric and not named:  # years under another name, with none skipped
        low, high = column.min(), column.max()
        if not (1800 <= low < high <= 2100 and high - low + 1 == column.nunique()):
            return None
        if np.ptp(column.value_counts()) > len(column) / (high - low + 1) / 4:
            return None  # as uneven as years of birth
    if (read := _any_reading(table, names)) is None:
        return None
    is_dated = read.dtype.kind == "M" or isinstance(read.dtype, pd.PeriodDtype)
    steps = np.diff(np.unique(clock(read.dropna())))
    if not len(steps) or not (is_dated or numeric or named):
        return None
    # A time of 3.71 is a duration, unless such numbers come at even steps.
    regular = np.isclose(steps, np.median(steps), rtol=0.15).mean() > 0.7
    return pd.factorize(read, sort=True)[0] if regular or trusted or is_dated else None


def _any_reading(table: pd.DataFrame, names: list[Hashable]) -> pd.Series | None:
    """If the order of day and month is in doubt, either shows whether dates matter."""
    for day_first in (None, False):
        with suppress(ValueError):
            return read_times(table, names, day_first)
    return None


def _find_units(
    table: pd.DataFrame,
    ranks: Array,
    clocks: list[Array],
    unwanted: Collection[Hashable],
) -> Hashable | None:
    found = {}
    for name in table:
        column = table[name]
        is_text = column.dtype.kind not in "biuf"
        if (
            not is_text
            and (np.abs(np.modf(column.to_numpy(float, na_value=0))[0]) > 0).any()
        ):
            continue
        codes = column.factorize()[0]
        count = codes.max() + 1
        if not 4 <= count <= len(codes) / 1.5:
            continue
        panel = next((periods for periods in clocks if _is_panel(codes, periods)), None)
        named = bool(UNIT_NAME.fullmatch(str(name)))
        clear = panel is not None or (named and count >= 10)
        if not clear and count <= FEW_LEVELS:
            continue
        # An age or a count goes smoothly with other columns, and a code does not.
        smooth = None if is_text or clear else column.rank().fillna(0).to_numpy()
        if _clustering(_centred(ranks, panel), codes, smooth) > EVIDENCE:
            continue
        if (
            clear
            or (is_text and name in unwanted)
            or _shared(table, name, codes, smooth)
        ):
            found[name] = panel is not None, named, count, is_text
    return max(found, key=found.__getitem__, default=None)


def _is_panel(units: Array, periods: Array) -> bool:
    """Say whether each unit has at most one row in a period, and is in many periods."""
    cells = len(np.unique(units * (periods.max() + 2) + periods))
    possible = (units.max() + 1) * (periods.max() + 1)
    return cells > 0.98 * len(units) and cells >= 0.4 * possible


def _shared(
    table: pd.DataFrame, name: Hashable, codes: Array, smooth: Array | None
) -> bool:
    """Say whether most of the other numbers cluster by this column too."""
    numbers = table.drop(columns=[name]).select_dtypes("number").iloc[:, :30]
    ranks = numbers.rank().fillna(len(codes) / 2).to_numpy().T
    clustered = sum(_clustering(x, codes, smooth) < EVIDENCE / 100 for x in ranks)
    return clustered > len(ranks) / 2


def _follows(ranks: Array, periods: Array, units: Array | None) -> bool:
    """Say whether the outcome has shocks common to a period, or follows its past."""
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
    """Return the p-value for equal means, beyond any cubic curve in ``smooth``."""
    rest, used = values - values.mean(), 1
    if smooth is not None:
        curve = np.vander(smooth / len(smooth), used := 4)
        rest -= curve @ np.linalg.lstsq(curve, rest)[0]
    count, within = len(np.unique(codes)), np.sum(_centred(values, codes) ** 2)
    between = rest @ rest - within
    if count <= used or count >= len(values) or between <= 1e-9 * len(values):
        return 1.0
    ratio = between / (count - used) / max(within / (len(values) - count), 1e-12)
    return float(stats.f.sf(ratio, count - used, len(values) - count))
