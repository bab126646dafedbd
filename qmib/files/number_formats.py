"""Read numbers as people write them, such as 1.234,5 or 12%, and their blanks."""

import re
from functools import lru_cache
from typing import NamedTuple

import pandas as pd

BREAK = "\0"  # joins cells, as none holds it
SPACERS = " \u202f'’"
OTHER_MARK = {".": ",", ",": "."}
CURRENCY = (
    r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₦₪]|USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|NZD|SEK|NOK|DKK"
    r"|PLN|CZK|HUF|BRL|MXN|ZAR|KRW|RUB|TRY|HKD|SGD|Rs\.?|kr\.?)"
)
# Full-width forms, and the typeset minus.
PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {
    0x2212: 45,
    0x2013: 45,
}
DURATION = re.compile(r"-?(?:\d{1,4} days?,? )?\d{1,5}:\d\d:\d\d(?:[.,]\d+)?", re.A)
NINES = str.maketrans("012345678\1", "9999999990")
MISSING = re.compile(
    r"|\.{1,3}|…|\.[a-z]|:(?: ?[a-z]{1,3})?"  # as Stata and Eurostat write them
    r"|[nN][/.][aA]\.?|NaN|nan|<NA>|NULL|null|#N/A|#(?:DIV/[09]|[A-Z]+)[!?]"
)
# Among words these may mean something: NA is also Namibia.
MISSING_AMONG_NUMBERS = re.compile(rf"{MISSING.pattern}|NA|na|None")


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
        r"| ?[(\[][a-zA-Z]{1,3}[)\]]| / \d+)?(?(open)\))(?(late_sign)\)?)"
    )


PATTERNS = {mark: _pattern(mark) for mark in ".,"}


class Numeral(NamedTuple):
    """A number, and the marks before and after it."""

    value: float
    digits: str = ""
    currency: str = ""
    tail: str = ""


class Percent(float):
    """A workbook's number that is shown as a percentage, on the scale 0 to 100."""


def parse(cell: str, decimal: str) -> Numeral | None:
    if DURATION.fullmatch(cell):
        duration = pd.Timedelta(re.sub(r",(?=\d)", ".", cell))
        return Numeral(duration.total_seconds(), tail="seconds")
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
