"""Compare what the pages print with tests/expected. Run it to accept new output."""

import re
from ast import literal_eval
from decimal import Decimal
from difflib import SequenceMatcher
from itertools import zip_longest
from pathlib import Path

import nbformat
from sphinx_external_toc.parsing import parse_toc_yaml

ROOT = Path(__file__).resolve().parents[1]
EXPECTED = ROOT / "tests" / "expected"
DECIMAL = re.compile(r"(?<![\w.])([-−]?\d[\d,]*\.\d+(?:e[-+]?\d+)?)(?!\.?\d)")
HEADING = re.compile(r"^## (cell \d+)\n", re.MULTILINE)


def all_pages(root: Path = ROOT) -> list[str]:
    """Return the pages in _toc.yml, such as ``chapters/index``."""
    return list(parse_toc_yaml(root / "_toc.yml"))


def executable_pages(root: Path = ROOT) -> list[str]:
    texts = {page: (root / f"{page}.md").read_text("utf-8") for page in all_pages(root)}
    return [page for page, text in texts.items() if "{code-cell}" in text]


def expected_file(page: str, folder: Path = EXPECTED) -> Path:
    return folder / f"{page.removeprefix('chapters/')}.txt"


def printed(cell: nbformat.NotebookNode) -> str:
    """Return a cell's text, tables, quoted values, and summaries of its figures."""
    text = ""
    for output in cell.outputs:
        data = output.get("data", {})
        if output.output_type == "stream":
            text += output.text
        elif glued := output.metadata.get("scrapbook"):
            value = literal_eval(data[glued["mime_prefix"] + "text/plain"])
            text += f"quoted {glued['name']} = {value}\n"
        else:
            text += data.get("text/plain", "[figure]") + "\n"
    return "".join(f"{line.rstrip()}\n" for line in text.splitlines() if line.strip())


def transcript(page: str, build: Path = ROOT / "_build") -> str:
    """Return everything that a built page printed, under a heading for each cell."""
    notebook = nbformat.read(build / "jupyter_execute" / f"{page}.ipynb", 4)
    texts = [printed(cell) for cell in notebook.cells if cell.cell_type == "code"]
    return "\n".join(f"## cell {n}\n{text}" for n, text in enumerate(texts, 1) if text)


def same_line(saved: str, now: str) -> bool:
    """Allow a decimal to move by one in its last place, if that is under 1% of it."""
    old, new = (DECIMAL.split(" ".join(line.split())) for line in (saved, now))
    if old[::2] != new[::2]:
        return False
    for pair in zip(old[1::2], new[1::2], strict=True):
        a, b = (Decimal(text.replace(",", "").replace("−", "-")) for text in pair)
        place = min(int(a.as_tuple().exponent), int(b.as_tuple().exponent))
        change = abs(a - b)
        if change > Decimal(1).scaleb(place) or (change and 100 * change >= abs(a)):
            return False
    return True


def differences(page: str, saved: str, now: str) -> str:
    """Describe how two transcripts differ, old beside new, or return nothing."""

    def cells(text: str) -> dict[str, list[str]]:
        parts = HEADING.split(text)
        names, bodies = ["start", *parts[1::2]], parts[::2]
        lines = [
            [line for line in body.splitlines() if line.strip()] for body in bodies
        ]
        return dict(zip(names, lines, strict=True))

    before, after, report = cells(saved), cells(now), ""
    for cell in before | after:
        old, new = before.get(cell, []), after.get(cell, [])
        blocks = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
        if len(old) == len(new):  # line for line, so that tolerance applies to each
            blocks = [("replace", 0, len(old), 0, len(new))]
        changes = [
            f"  saved: {a or '(no line)'}\n  now:   {b or '(no line)'}\n"
            for _, i, j, k, m in blocks
            for a, b in zip_longest(old[i:j], new[k:m], fillvalue="")
            if not same_line(a, b)
        ]
        if changes:
            report += f"{page}, {cell}:\n" + "".join(changes)
    return report


def check(page: str, now: str, folder: Path = EXPECTED) -> str:
    """Return what is wrong with a page's transcript, or nothing."""
    file = expected_file(page, folder)
    if not file.exists():
        return f"{page} has no expected file.\n"
    return differences(page, file.read_text(encoding="utf-8"), now)


def orphans(pages: list[str], folder: Path = EXPECTED) -> list[Path]:
    """Return the expected files that belong to no page."""
    return sorted(
        set(folder.rglob("*.txt")) - {expected_file(p, folder) for p in pages}
    )


def accept(transcripts: dict[str, str], folder: Path = EXPECTED) -> str:
    """Rewrite the files that no longer match, and return what changed."""
    report = ""
    for page, now in transcripts.items():
        if changes := check(page, now, folder):
            file = expected_file(page, folder)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(now, encoding="utf-8", newline="\n")
            report += f"{changes}Wrote {file.relative_to(folder)}.\n\n"
    for file in orphans(list(transcripts), folder):
        file.unlink()
        report += f"Removed {file.relative_to(folder)}, which has no page.\n"
    return report or "Nothing changed."


if __name__ == "__main__":
    print(accept({page: transcript(page) for page in executable_pages()}))
