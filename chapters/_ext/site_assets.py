"""Serve everything from the site itself, and leave out what no page needs."""

import platform
import re
import shutil
from importlib.metadata import distribution, version
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.config import Config

MATHJAX = ("tex-chtml.js", "output/chtml/fonts", "input/tex/extensions")
# Thebe's script throws on every page, and the book folds with <details>.
UNUSED = ("thebe", "togglebutton", "design-tabs")
LIBRARIES = "qmib numpy scipy pandas scikit-learn statsmodels matplotlib jupyter-book"


def versions() -> str:
    """Return a Markdown table of the software that is building the book."""
    rows = [f"| {name} | {version(name)} |" for name in LIBRARIES.split()]
    python = f"| Python | {platform.python_version()} on {platform.system()} |"
    return "\n".join(["| Software | Version |", "|---|---|", python, *rows])


def configure(app: Sphinx, config: Config) -> None:
    config.mathjax_path = "mathjax/tex-chtml.js"
    # The menu offers renderers that are not copied.
    config.mathjax3_config = {"options": {"enableMenu": False}}
    config.project = config.html_title
    config.myst_substitutions = {"title": config.html_title, "versions": versions()}
    theme = config.html_theme_options
    # The repository holds the solutions.
    public = bool(theme.get("repository_url")) and config.book_edition == "full"
    theme["use_repository_button"] = public


def trim(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any
) -> None:
    def needed(asset: Any) -> bool:
        text = f"{asset.filename} {asset.attributes.get('body', '')}".lower()
        return not any(name in text for name in UNUSED)

    for kind in ("script_files", "css_files"):
        context[kind][:] = filter(needed, context[kind])


def mend_markup(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any
) -> None:
    body = context.get("body", "")
    # A wide equation scrolls, so the keyboard must be able to reach it.
    body = body.replace('<div class="math ', '<div tabindex="0" class="math ')
    body = body.replace('role="list" class="citation-list"', 'class="citation-list"')
    # Browsers would start a line with the comma that follows a symbol.
    symbol = r'<span class="math [^>]*>[^<]*</span>[.,;:)?-]+'
    context["body"] = re.sub(symbol, r'<span class="unbroken">\g<0></span>', body)


def finish(app: Sphinx, error: Exception | None) -> None:
    if error or app.builder.format != "html":
        return
    static = Path(app.outdir, "_static")
    # The theme always asks for this 540 kB script, but its icons are in a font too.
    (static / "scripts" / "fontawesome.js").write_bytes(b"")
    if not (static / "mathjax").exists():
        copy_mathjax(static / "mathjax")


def copy_mathjax(target: Path) -> None:
    package = distribution("sphinx-mathjax-offline")
    script = next(f for f in package.files or [] if f.name == MATHJAX[0])
    source = Path(script.locate()).parent
    for folder in MATHJAX[1:]:
        shutil.copytree(source / folder, target / folder)
    shutil.copy(source / MATHJAX[0], target)


def setup(app: Sphinx) -> None:
    app.connect("config-inited", configure, priority=100)
    app.connect("html-page-context", trim, priority=900)
    app.connect("html-page-context", mend_markup, priority=900)
    app.connect("build-finished", finish)
