"""The notebooks lack the cells tagged remove-cell, so those must affect no other."""

import ast
import re

import pytest

from chapters._ext.cell_names import mutated, names
from scripts.cells import CELL
from scripts.outputs import ROOT, executable_pages


def leaks(cells):
    """Return the names that a hidden cell changes and a visible one then reads."""
    touched, found, generators, uses = set(), set(), set(), {}
    for hidden, code in cells:
        for statement in ast.parse(code).body:
            read, bound = names(statement)
            if isinstance(statement, ast.FunctionDef):
                uses[statement.name] = read
            while (
                not (further := set().union(*(uses.get(n, ()) for n in read))) <= read
            ):
                read = read | further
            if hidden:  # drawing from a generator changes it
                touched |= bound | set(mutated(statement)) | (read & generators)
            else:
                found |= read & touched
                touched -= bound
            if re.search(r"^\w+ = [\w.]*default_rng\(\w*\)$", ast.unparse(statement)):
                generators |= bound
    return found


@pytest.mark.parametrize("page", executable_pages())
def test_no_visible_cell_depends_on_a_hidden_one(page):
    found = CELL.finditer((ROOT / f"{page}.md").read_text("utf-8"))
    cells = [("remove-cell" in cell[1], cell[2]) for cell in found]
    assert cells and leaks(cells) == set()


@pytest.mark.parametrize(
    ("hidden", "leak"),
    [
        ("x = 2", "x"),
        ("from math import pi as x", "x"),
        ("x.loc[0] = 2", "x"),
        ("x.pop()", "x"),
        ("x.dropna(inplace=True)", "x"),
        ("draw()", "rng"),
    ],
)
def test_the_check_can_fail(hidden, leak):
    start = "x = [1]\nrng = np.random.default_rng(0)\ndef draw(): return rng.random()"
    assert leaks([(False, start), (True, hidden), (False, "x, draw()")]) == {leak}
    assert leaks([(False, start), (True, hidden), (False, start + "\nx")]) == set()
