"""Read numbers as people write them: 1.234,5, (3.5), 12%, EUR 141 or 6.02 bu."""

import re
from collections import Counter
from collections.abc import Collection
from functools import lru_cache
from statistics import median
from typing import NamedTuple

BREAK = "\0"  # joins cells, as none holds it
SPACERS = " \u202f'’"
OTHER_MARK = {".": ",", ",": "."}
CURRENCY = (
    r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₦₪]|USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|NZD|SEK|NOK|DKK"
    r"|PLN|CZK|HUF|BRL|MXN|ZAR|KRW|RUB|TRY|HKD|SGD|Rs\.?|kr\.?)"
)
SCALES = {"k": 1e3, "K": 1e3, "M": 1e6, "mn": 1e6, "million": 1e6}
SCALES |= {"B": 1e9, "bn": 1e9, "billion": 1e9}
FLAGS = re.compile(r" [bcdefnprsuz]{1,3}|\s?[*†]+| ?[(\[][a-zA-Z]{1,3}[)\]]")
# Full-width forms, and the typeset minus.
PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {
    0x2212: 45,
    0x2013: 45,
}
ALIKE = 20  # numbers in one unit seldom differ in typical size by more than this factor
MISSING = re.compile(
    r"|\.{1,3}|…|\.[a-z]|:(?: ?[a-z]{1,3})?"  # as Stata and Eurostat write them
    r"|[nN][/.][aA]\.?|NaN|nan|<NA>|NULL|null|#N/A|#(?:DIV/[09]|[A-Z]+)[!?]"
)
# Among words these may mean something: NA is also Namibia.
MISSING_AMONG_NUMBERS = re.compile(rf"{MISSING.pattern}|NA|na|None")
NINES = str.maketrans("012345678\1", "9999999990")


def _pattern(decimal: str) -> re.Pattern[str]:
    grouped = (
        rf"[1-9]\d{{0,2}}(?:,\d\d(?=,))*(?:[{OTHER_MARK[decimal]}{SPACERS}]\d{{3}})+"
    )
    digits = (
        rf"(?:(?:{grouped}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"
    )
    return re.compile(
        rf"(?P<open>\()?(?P<sign>[-+])?(?P<currency>{CURRENCY})? ?"
        rf"(?P<late_sign>-|\((?=.*\)$))?(?P<digits>{digits}|[iI]nf(?:inity)?)(?:[.,]-)?"
        r"(?P<tail>-| ?(?:[%‰°$€£¥*†]|[^\W\d_])"
        r"(?:[%°$€£¥*†/²³. ]|[^\W\d_]|(?<=m)\d){0,11}"
        r"| ?[(\[][a-zA-Z]{1,3}[)\]])?(?(open)\))(?(late_sign)\)?)"
    )


PATTERNS = {mark: _pattern(mark) for mark in ".,"}


class Numeral(NamedTuple):
    """A number, and the marks before and after it."""

    value: float
    digits: str = ""
    currency: str = ""
    tail: str = ""


def parse(cell: str, decimal: str) -> Numeral | None:
    found = PATTERNS[decimal].fullmatch(
        cell if cell.isascii() else cell.translate(PLAIN)
    )
    if not found:
        return None
    digits, tail = found["digits"], found["tail"] or ""
    value = float(
        re.sub(f"[{OTHER_MARK[decimal]}{SPACERS}]", "", digits).replace(",", ".")
    )
    if found["open"] or found["late_sign"] or "-" in (found["sign"], tail):
        value = -value
    return Numeral(value, digits, found["currency"] or "", tail.removeprefix("-"))


def shapes_of(joined: str) -> list[str]:
    """Write every digit of the cells in ``joined`` as 9, except a leading 0.

    A column has few shapes, however long it is, so every cell can be looked at.
    """
    text = (BREAK + joined).replace(f"{BREAK}0", f"{BREAK}\1").replace("-0", "-\1")
    return text.translate(NINES).split(BREAK)[1:]


@lru_cache(10_000)
def readings(shape: str) -> dict[str, Numeral]:
    """Return the number in a shape under each decimal mark that gives one."""
    return {mark: found for mark in ".," if (found := parse(shape, mark))}


def unit_of(numerals: Collection[Numeral]) -> tuple[str, dict[tuple[str, str], float]]:
    """Return a column's unit, and the scale of each pair of marks that fits it.

    A column may have one currency and one unit. Flags mean nothing, but only where
    other cells have none: 5 p and 3 cm are not both flagged. A zero needs no unit.
    """
    sizes: dict[tuple[str, str], list[float]] = {}
    for each in numerals:
        sizes.setdefault((each.currency, each.tail), []).append(abs(each.value))
    bare = [
        size for (_, tail), own in sizes.items() if not tail for size in own if size
    ]
    scaled = any(tail.strip() in SCALES for _, tail in sizes)
    scales = SCALES | ({"m": 1e6} if scaled else {})
    units: dict[tuple[str, str], tuple[str, float]] = {}
    named: Counter[str] = Counter()
    for (currency, tail), own in sizes.items():
        flagged = bare and FLAGS.fullmatch(tail)
        rest = "" if flagged else tail.strip()
        scale = scales.get(rest, 1)
        unit = currency + (rest if scale == 1 else "")
        if unit == currency or _are_alike(own, bare):
            units[currency, tail] = unit, scale
            named[unit] += len(own) * bool(unit)
    usual = max(named, key=named.__getitem__, default="")
    # A letter on a few cells, as in house number 12A, is not a unit. Beside a scale,
    # it may be another scale.
    is_rare = named[usual] <= len(bare)
    if not re.fullmatch(CURRENCY, usual) and usual.isalpha() and (scaled or is_rare):
        usual = ""
    return usual, {
        marks: scale for marks, (unit, scale) in units.items() if unit in ("", usual)
    }


def _are_alike(marked: list[float], bare: list[float]) -> bool:
    """12% beside 0.15, or 1.5m beside 900000, is not in the same unit."""
    if not (bare and median(marked)):
        return True
    return 1 / ALIKE < median(marked) / median(bare) < ALIKE
