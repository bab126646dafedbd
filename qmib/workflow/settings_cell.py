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
from qmib.workflow.settings import SETTINGS, Setting

KNOWN = {"FILE": Setting(str, "")} | {n.upper(): each for n, each in SETTINGS.items()}
CONSTANTS = {"true": True, "yes": True, "false": False, "no": False, "none": None}


def read_settings(cell: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    try:
        exec(compile(cell, "settings", "exec"), {"EXAMPLE": fixture_path()}, found)
    except Exception as error:  # it is the reader's code, so any fault is theirs
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame.lineno for frame in frames if frame.filename == "settings"]
        number = own[0] if own else getattr(error, "lineno", 1)
        raise _unreadable(cell.split("\n")[(number or 1) - 1]) from None
    for name in found:
        if name not in KNOWN:
            near = difflib.get_close_matches(name.upper(), KNOWN, 1, cutoff=0)[0]
            advice = (
                f" Move its value to the line that starts `{near} =`, and delete the "
                "rest of its own line."
            )
            raise InputError(
                f"There is no setting {name}. Did you mean {near}?"
                + advice * (near in found)
            )
    names = (node for node in ast.walk(ast.parse(cell)) if isinstance(node, ast.Name))
    counts = Counter(name.id for name in names if isinstance(name.ctx, ast.Store))
    if twice := [name for name in found if counts[name] > 1]:
        raise InputError(
            *(
                f"{name} is set on {counts[name]} lines, and the last would undo the "
                "rest. Keep the line that you want, and delete the others."
                for name in twice
            )
        )
    is_stated = found.get("GROUP") or found.get("TIME")
    if found.get("FILE") == fixture_path() and not is_stated:
        # The example brings its own design, so that the notebook runs as it is.
        found |= {"GROUP": "country", "AS_IS": [*as_list(found.get("AS_IS")), "time"]}
    return found


def _unreadable(line: str) -> InputError:
    """Show the line, and what it was probably meant to be."""
    line = re.sub(r"\s+#.*", "", line).strip()
    name, _, text = (part.strip() for part in line.partition("="))
    if not (setting := KNOWN.get(name.upper())):
        return InputError(f"This line is no setting: {line}\nMend it, or delete it.")
    pieces = text.split(",") if setting.several else [text]
    values: list[Any] = [piece.strip(" []()\"'“”‘’`") for piece in pieces]
    if setting.kind is not str:
        values = [_as_number(each) for each in values]
    value = [each for each in values if each != ""] if setting.several else values[0]
    if text.lower() in ("", "none") or setting.kind is bool:
        value = CONSTANTS.get(text.lower())
    advice = f"`{name.upper()} = {value!r}`"
    return InputError(f"This setting cannot be read: {line}\nYou may mean {advice}.")


def _as_number(text: str) -> float | None:
    found = re.search(r"\d+([.,]\d+)?", text)
    return found and (float if found[1] else int)(found[0].replace(",", "."))


def where_to_change(message: str, cell: str) -> str:
    """Name the lines for the settings that a message advises, or else mentions."""
    advised = re.findall(r"`([A-Z_]+) = ", message)
    names = advised or [
        name
        for name in KNOWN
        if re.search(rf"(?<![\w'/]){name.lower()}(?![\w'/])", message)
    ]
    present = [n for n in dict.fromkeys(names) if re.search(rf"^{n} *=", cell, re.M)]
    absent = [n for n in dict.fromkeys(advised) if n not in present]
    text = ""
    if present:
        starts = " or ".join(f"`{name} =`" for name in present)
        text = f"\nChange the line above that starts {starts}. Do not add a second."
    if absent:
        text += f"\nThere is no line for {' or '.join(absent)} yet, so add the one you need."
    return text
