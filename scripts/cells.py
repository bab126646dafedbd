"""Run ruff on the pages' code cells: check them, or with --fix, rewrite them."""

import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat

ROOT = Path(__file__).resolve().parents[1]
CELL = re.compile(r"(^```\{code-cell\}.*\n(?::.*\n)*)((?s:.*?))(\n```$)", re.MULTILINE)
# Cells are narrower than modules, to fit the page. A cell may end by naming a value.
OPTIONS = ["--config", str(ROOT / "pyproject.toml"), "--config", "line-length = 80"]
LINT = ["--ignore", "B018", "--config", "builtins = ['display']"]


def ruff(*arguments: str, folder: str) -> int:
    command = [sys.executable, "-m", "ruff", *arguments, *OPTIONS, "--no-cache", "."]
    return subprocess.run(command, cwd=folder, check=False).returncode


def main(fix: bool) -> int:
    texts = {
        page: page.read_text(encoding="utf-8") for page in ROOT.glob("chapters/**/*.md")
    }
    with TemporaryDirectory() as folder:
        copies = {
            page: Path(folder, page.relative_to(ROOT)).with_suffix(".ipynb")
            for page in texts
        }
        for page, copy in copies.items():
            cells = [
                nbformat.v4.new_code_cell(found[2])
                for found in CELL.finditer(texts[page])
            ]
            copy.parent.mkdir(parents=True, exist_ok=True)
            nbformat.write(nbformat.v4.new_notebook(cells=cells), copy)
        if fix:
            ruff("check", *LINT, "--fix-only", folder=folder)
        failed = ruff("format", *([] if fix else ["--diff"]), folder=folder)
        failed |= ruff("check", *LINT, folder=folder)
        for page, copy in copies.items() if fix else ():
            sources = (cell.source for cell in nbformat.read(copy, 4).cells)
            text = CELL.sub(lambda m, new=sources: m[1] + next(new) + m[3], texts[page])  # type: ignore[misc]
            page.write_text(text, encoding="utf-8", newline="\n")
    return failed


if __name__ == "__main__":
    sys.exit(main("--fix" in sys.argv))
