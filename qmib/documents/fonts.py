"""Find fonts on this computer for the letters of a reader's names."""

import re
from collections.abc import Hashable, Iterable
from functools import cache

from matplotlib.font_manager import fontManager, get_font


def fonts_for(names: Iterable[Hashable]) -> list[str]:
    """Return the usual font, and then those that have any letters it lacks."""
    needed = (_font_with(letter) for letter in sorted(set("".join(map(str, names)))))
    return list(dict.fromkeys(["DejaVu Sans", *filter(None, needed)]))


def can_draw(name: Hashable) -> bool:
    """Say whether this computer has a font for every letter of ``name``."""
    return all(map(_font_with, str(name)))


@cache
def _font_with(letter: str) -> str | None:
    # Some fonts have only a box for each letter, or pictures that cannot be scaled.
    fonts = [
        f for f in fontManager.ttflist if not re.search("Last ?Resort|Color", f.name)
    ]
    for font in sorted(
        fonts, key=lambda f: (f.name != "DejaVu Sans", "Sans" not in f.name, f.name)
    ):
        regular = font.style == "normal" and font.weight == 400
        if regular and get_font(font.fname).get_char_index(ord(letter)):
            return font.name
    return None
