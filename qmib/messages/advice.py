"""Write a setting as it must be typed: in a call, a settings cell or a command."""

import re
import shlex
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

# A setting that takes several values holds a list.
Settings = dict[str, Any]


class Place(NamedTuple):
    """Where the reader is, the settings in force, and any that cannot be set there."""

    style: str
    settings: Settings
    barred: Collection[str]


PLACE = ContextVar("place", default=Place("call", {}, ()))  # noqa: B039  never changed


@contextmanager
def advising(
    style: str = "", barred: Collection[str] = (), /, **settings: Any
) -> Iterator[None]:
    """Within this block, write advice as a ``"call"``, a ``"cell"`` or ``"flags"``."""
    old = PLACE.get()
    token = PLACE.set(
        Place(style or old.style, old.settings | settings, barred or old.barred)
    )
    try:
        yield
    finally:
        PLACE.reset(token)


def merged(settings: Settings, changes: Settings) -> Settings:
    """Apply ``changes``. A list is added to, or one remedy would undo another."""
    return settings | {
        name: list(dict.fromkeys([*(settings.get(name) or ()), *value]))
        if isinstance(value, list)
        else value
        for name, value in changes.items()
    }


def advise(**changes: Any) -> str:
    """Write the settings that mend a problem, so that they can be pasted."""
    place = PLACE.get()
    if place.style == "flags":
        return " and ".join(
            f"no `{flag(name)}`" if value is None else f"`{as_flags(name, value)}`"
            for name, value in changes.items()
        )
    whole = merged(place.settings, changes)
    return " and ".join(
        f"`{name.upper()} = {whole[name]!r}`"
        if place.style == "cell"
        else f"`{name}={whole[name]!r}`"
        for name in changes
    )


def unmarked(text: str) -> str:
    """Take the backticks off each piece of advice, for a text that is not Markdown."""
    return re.sub(r"`(--[a-z][^`]*|[a-z_]+=[^`]+|[A-Z_]+ = [^`]+)`", r"\1", text)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def as_flags(name: str, value: Any) -> str:
    """Write one setting for a shell."""
    if isinstance(value, bool):
        return flag(name if value else f"no_{name}")
    several = value if isinstance(value, list) else [value]
    words = [str(each).replace("\t", "tab") for each in several]
    if any(word.startswith("-") for word in words):  # or it would be taken for a flag
        return " ".join(f"{flag(name)}={shlex.quote(word)}" for word in words)
    return shlex.join([flag(name), *words])
