"""Small pieces of English that the notes and messages share."""

from collections.abc import Hashable, Iterable


def listed(names: Iterable[Hashable], most: int = 12) -> str:
    shown = [repr(name) for name in names]
    if len(shown) > most:
        shown[most:] = [f"{len(shown) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
