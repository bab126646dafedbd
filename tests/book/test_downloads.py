"""The notebooks, the bundle that runs them, and the PDF."""

import re
import shutil
import sys
from zipfile import ZipFile

import nbformat
import pytest
from pypdf import PdfReader

from scripts import outputs
from tests.commands import need, run

BUNDLE = "downloads/qmib-notebooks.zip"
RAW = re.compile(r"\{(glue|cite|numref|eq|code-cell|exercise)|:::|\\\(|\\\[|pagetools")


def test_every_executable_page_offers_a_plain_notebook(site):
    for page in outputs.executable_pages():
        html = (site / f"{page}.html").read_text(encoding="utf-8")
        notebook = nbformat.read(
            site / re.search(r"downloads/[\w-]+\.ipynb", html)[0], 4
        )
        nbformat.validate(notebook)
        assert notebook.cells[0].source.startswith("# ")
        assert not RAW.search("\n".join(cell.source for cell in notebook.cells)), page
        prose = "\n".join(c.source for c in notebook.cells if c.cell_type == "markdown")
        assert all(
            link.startswith("https://") for link in re.findall(r"\]\((.+?)\)", prose)
        )
        for value in re.findall(r"^quoted \w+ = (.*)", outputs.transcript(page), re.M):
            assert value in prose.replace("\\_", "_")


def test_the_bundle_has_what_runs_and_none_of_the_sources(site):
    with ZipFile(site / BUNDLE) as archive:
        files = {
            name.split("/", 1)[1]: archive.read(name) for name in archive.namelist()
        }
    tops = {name.split("/")[0] for name in files}
    assert tops == {
        *("notebooks", "qmib", "fixtures", "plotstyle.py", "pyproject.toml"),
        *("requirements.txt", "constraints.txt", "README.md"),
    }
    assert b"qmib" not in files["requirements.txt"] + files["constraints.txt"]
    notebooks = [name for name in files if name.endswith(".ipynb")]
    assert len(notebooks) == len(outputs.all_pages())
    for name in notebooks:
        for link in re.findall(r"\]\(([\w-]+\.ipynb)\)", files[name].decode()):
            assert f"notebooks/{link}" in files


@pytest.mark.slow
def test_the_bundle_installs_and_prints_the_books_numbers(site, tmp_path):
    shutil.unpack_archive(site / BUNDLE, tmp_path / "mes téléchargements")
    home = tmp_path / "mes téléchargements" / "qmib-notebooks"
    python = home / ".venv" / "bin" / "python"
    run(sys.executable, "-m", "venv", ".venv", cwd=home)
    run(python, "-m", "pip", "install", "-r", "requirements.txt", cwd=home)
    assert "sphinx" not in run(python, "-m", "pip", "freeze").stdout.lower()
    run(python, "-m", "jupyterlab", "--version")

    for page in outputs.executable_pages():
        (path,) = home.glob(f"notebooks/*[0-9s]-{page.rsplit('/')[-1]}.ipynb")
        execute = [
            "-m",
            "nbconvert",
            "--to",
            "notebook",
            "--execute",
            "--inplace",
            path,
        ]
        run(
            python,
            *execute,
            JUPYTER_PATH=str(home / ".venv/share/jupyter"),
            TQDM_DISABLE="1",
        )
        built = nbformat.read(site.parent / "jupyter_execute" / f"{page}.ipynb", 4)
        theirs, ours = (
            "".join(
                outputs.printed(cell)
                for cell in notebook.cells
                if cell.cell_type == "code"
                and "remove-cell" not in cell.metadata.get("tags", [])
            )
            for notebook in (built, nbformat.read(path, 4))
        )
        assert ours and outputs.differences(page, theirs, ours) == ""


@pytest.mark.slow
def test_the_pdf(site):
    need("latexmk")
    run("make", "pdf", cwd=outputs.ROOT)
    assert "downloads/book.pdf" in (site / "chapters/index.html").read_text("utf-8")
    text = "\n".join(
        page.extract_text() for page in PdfReader(site / "downloads/book.pdf").pages
    )
    for words in ("CONTENTS", "FIGURE 9.1", "EXERCISE 4.1", "SOLUTION", "BIOMETRIKA"):
        assert words in " ".join(text.upper().split())
    assert not RAW.search(text) and "??" not in text and "<Figure" not in text
    log = (site.parent / "latex" / "book.log").read_text("utf-8", errors="replace")
    assert "Missing character" not in log and "undefined" not in log
    overhangs = re.findall(r"Overfull \\hbox \(([\d.]+)pt", log)
    assert max(map(float, overhangs), default=0) < 10


def test_without_tex_make_says_what_to_install(tmp_path):
    (tmp_path / "cat").symlink_to(need("cat"))
    make = [need("make"), "--assume-old=.venv/installed", "pdf"]
    result = run(*make, cwd=outputs.ROOT, check=False, PATH=str(tmp_path))
    assert result.returncode and "texlive-xetex" in result.stdout
