"""Read the notebook's cell of settings, and say which line of it to change."""

import ast
import difflib
import re
import traceback
from collections import Counter
from typing import Any

from qmib.checks import as_list
from qmib.data import fixture_path
from qmib.messages.errors import InputError
from qmib.workflow.settings import SETTINGS

KNOWN = ["FILE", *map(str.upper, SETTINGS)]
HOW = (
    'A name goes in straight quotation marks, as in "age", and several go in square '
    'brackets, as in ["age", "sex"]. True, False and None have a capital.'
)


def read_settings(cell: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    try:
        exec(compile(cell, "settings", "exec"), {"EXAMPLE": fixture_path()}, found)
    except Exception as error:  # it is the reader's code, so any fault is theirs
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame.lineno for frame in frames if frame.filename == "settings"]
        number = own[0] if own else getattr(error, "lineno", 1)
        line = cell.split("\n")[(number or 1) - 1].split(" #")[0].strip()
        raise InputError(f"This setting cannot be read: {line}\n{HOW}") from None
    for name in found:
        if name not in KNOWN:
            near = difflib.get_close_matches(name.upper(), KNOWN, 1, cutoff=0)[0]
            seen = f"There is no setting {name}. Did you mean {near}?"
            if near in found:
                seen += f" Move its value to the line that starts `{near} =`."
            raise InputError(seen)
    names = (node for node in ast.walk(ast.parse(cell)) if isinstance(node, ast.Name))
    counts = Counter(name.id for name in names if isinstance(name.ctx, ast.Store))
    if twice := [name for name in found if counts[name] > 1]:
        raise InputError(
            f"{twice[0]} is set on {counts[twice[0]]} lines, and the last would undo "
            "the rest. Keep the line that you want, and delete the others."
        )
    is_stated = found.get("GROUP") or found.get("TIME")
    if found.get("FILE") == fixture_path() and not is_stated:
        # The example brings its own design, so that the notebook runs as it is.
        found |= {"GROUP": "country", "AS_IS": [*as_list(found.get("AS_IS")), "time"]}
    return found


def where_to_change(message: str, cell: str) -> str:
    """Name the lines for the settings that a message advises, or else mentions."""
    advised = re.findall(r"`([A-Z_]+) = ", message)
    mentioned = re.findall(r"(?<![\w'/])\w+(?![\w'/])", message)
    names = dict.fromkeys(advised or [n for n in KNOWN if n.lower() in mentioned])
    present = [name for name in names if re.search(rf"^{name} *=", cell, re.M)]
    text = ""
    if present:
        starts = " or ".join(f"`{name} =`" for name in present)
        text = f"\nChange the line above that starts {starts}. Do not add a second."
    if absent := [name for name in names if name in advised and name not in present]:
        text += f"\nThere is no line for {' or '.join(absent)} yet, so add one."
    return text
