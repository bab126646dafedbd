"""Write a setting as it must be typed: in a call, a settings cell or a command."""

import shlex
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from qmib.checks import as_list


class Place(NamedTuple):
    """Where the reader is, the settings in force, and any that would not help there."""

    style: str
    settings: dict[str, Any]
    barred: Collection[str]


_PLACE = ContextVar("place", default=Place("call", {}, ()))  # noqa: B039  never changed


@contextmanager
def advising(
    style: str = "", barred: Collection[str] = (), /, **settings: Any
) -> Iterator[None]:
    """Within this block, write advice as a ``"call"``, a ``"cell"`` or ``"flags"``."""
    old = _PLACE.get()
    token = _PLACE.set(
        Place(style or old.style, old.settings | settings, barred or old.barred)
    )
    try:
        yield
    finally:
        _PLACE.reset(token)


def advise(**changes: Any) -> str:
    """Write the settings that mend a problem, so that they can be pasted.

    A list is added to the one in force, or following one piece of advice would undo
    another.
    """
    place, parts = _PLACE.get(), []
    for name, value in changes.items():
        if name in place.barred:
            return "a cleaned copy of the file"
        if place.style == "flags":
            parts.append(
                f"no `{flag(name)}`" if value is None else f"`{as_flags(name, value)}`"
            )
            continue
        if isinstance(value, list):
            value = list(dict.fromkeys([*as_list(place.settings.get(name)), *value]))
        parts.append(
            f"`{name.upper()} = {value!r}`"
            if place.style == "cell"
            else f"`{name}={value!r}`"
        )
    return " and ".join(parts)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def as_flags(name: str, value: Any) -> str:
    """Write one setting for a shell."""
    if isinstance(value, bool):
        return flag(name if value else f"no_{name}")
    words = [str(each).replace("\t", "tab") for each in as_list(value)]
    if any(word.startswith("-") for word in words):  # or it would be taken for a flag
        return " ".join(f"{flag(name)}={shlex.quote(word)}" for word in words)
    return shlex.join([flag(name), *words])
