"""Make files that are safe to open, and write them whole or not at all."""

import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def write_whole(target: Path, content: bytes) -> None:
    with TemporaryDirectory(dir=target.parent) as staging:
        Path(staging, "new").write_bytes(content)
        Path(staging, "new").replace(target)


def inert_csv(table: pd.DataFrame) -> bytes:
    inert = table.astype(object).map(_inert).rename(columns=_inert)
    return inert.to_csv(index=False, lineterminator="\n").encode("utf-8-sig")


def _inert(cell: object) -> object:
    """Stop a spreadsheet from running text such as =1+1, and drop idle digits."""
    if isinstance(cell, str) and re.match(r"[=+@\t\r]|-(?![\d.]+$)", cell):
        return f"'{cell}"
    return float(f"{cell:.10g}") if isinstance(cell, float) and cell % 1 else cell


def as_notebook(*sources: tuple[str, str]) -> str:
    """Return a notebook, given each cell's type (code or markdown) and its text."""
    not_run: dict[str, object] = {"execution_count": None, "outputs": []}
    cells = [
        {"id": f"cell-{number}", "cell_type": kind, "metadata": {}, "source": source}
        | (not_run if kind == "code" else {})
        for number, (kind, source) in enumerate(sources)
    ]
    notebook = {"nbformat": 4, "nbformat_minor": 5, "metadata": {"kernelspec": KERNEL}}
    return json.dumps(notebook | {"cells": cells}, indent=1) + "\n"
