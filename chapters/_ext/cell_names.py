"""Which names a cell's code reads, sets and changes."""

import ast
import re
from collections.abc import Iterator

MUTATORS = {"append", "extend", "insert", "pop", "remove", "sort", "update", "shuffle"}
SCOPES = ast.FunctionDef | ast.Lambda | ast.ListComp | ast.SetComp | ast.DictComp
SCOPES |= ast.GeneratorExp


def names(node: ast.AST) -> tuple[set[str], set[str]]:
    """Return the global names that ``node`` reads, and those that it binds."""
    if isinstance(node, ast.Name):
        loads = isinstance(node.ctx, ast.Load)
        return ({node.id}, set()) if loads else (set(), {node.id})
    if isinstance(node, ast.arg):
        return set(), {node.arg}
    if isinstance(node, ast.alias):
        return set(), {node.asname or node.name}
    read: set[str] = set()
    bound: set[str] = set()
    for child in ast.iter_child_nodes(node):
        child_reads, child_binds = names(child)
        read, bound = read | child_reads, bound | child_binds
    if isinstance(node, SCOPES):
        return read - bound, {node.name} if isinstance(node, ast.FunctionDef) else set()
    if isinstance(node, ast.For | ast.With):
        return read - bound, bound
    return read | (bound if isinstance(node, ast.AugAssign) else set()), bound


def mutated(statement: ast.AST) -> Iterator[str]:
    """Yield the names whose values ``statement`` changes in place."""
    for node in ast.walk(statement):
        assigned = not isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        changes = assigned or getattr(node, "attr", "") in MUTATORS
        in_place = isinstance(node, ast.Call) and "inplace=True" in ast.unparse(node)
        if in_place or (isinstance(node, ast.Attribute | ast.Subscript) and changes):
            yield re.split(r"\W", ast.unparse(node))[0]
