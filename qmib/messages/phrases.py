"""Small pieces of English that the notes and messages share."""

from collections.abc import Hashable, Iterable

import numpy as np


def listed(names: Iterable[Hashable], most: int = 12) -> str:
    """List names in quotation marks, as they would be typed in a setting."""
    return joined(map(repr, names), most)


def joined(names: Iterable[Hashable], most: int = 12) -> str:
    """List names as in a sentence: a, b and c."""
    shown = [str(name) for name in names]
    if len(shown) > most + 1:
        shown[most:] = [f"{len(shown) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def number(value: float, digits: int = 3) -> str:
    """Write a number as people do: 314,000 and 0.0000494."""
    text = np.format_float_positional(value + 0.0, digits, fractional=False, trim="-")
    whole, point, decimals = text.lstrip("-").partition(".")
    return f"{'-' if value < 0 else ''}{int(whole):,}{point}{decimals}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
