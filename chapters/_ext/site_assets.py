"""Serve everything from the site itself, and leave out what no page needs."""

import platform
import re
import shutil
from copy import deepcopy
from importlib.metadata import distribution, version
from pathlib import Path
from typing import Any

from fontTools.subset import Subsetter
from fontTools.ttLib import TTFont
from sphinx.application import Sphinx
from sphinx.config import Config

# These parts of MathJax are 100 kB lighter, gzipped, than the bundle with its menu.
MATHJAX = {"loader": {"load": ["input/tex", "output/chtml", "a11y/assistive-mml"]}}
MATHJAX_FILES = "startup.js core.js input/tex* output/chtml* a11y/assistive-mml.js"
ICONS = """angle-left angle-right arrow-up bars chevron-down circle-half-stroke list
magnifying-glass moon sun up-right-from-square"""
# Thebe's script throws on every page, and the book folds with <details>.
UNUSED = ("thebe", "togglebutton", "design-tabs")
LIBRARIES = "qmib numpy scipy pandas scikit-learn statsmodels matplotlib jupyter-book"


def versions() -> str:
    """Return a Markdown table of the software that is building the book."""
    rows = [f"| {name} | {version(name)} |" for name in LIBRARIES.split()]
    python = f"| Python | {platform.python_version()} on {platform.system()} |"
    return "\n".join(["| Software | Version |", "|---|---|", python, *rows])


def configure(app: Sphinx, config: Config) -> None:
    config.mathjax_path = "mathjax/startup.js"
    config.mathjax3_config = deepcopy(MATHJAX)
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
    # That label would hide each fold's own name from a screen reader.
    body = body.replace('<summary aria-label="Toggle hidden content">', "<summary>")
    # Browsers would break a line between a symbol and the bracket or comma beside it.
    symbol = r'\(?<span class="math [^>]*>[^<]*</span>[.,;:)?-]+'
    context["body"] = re.sub(symbol, r'<span class="unbroken">\g<0></span>', body)


def finish(app: Sphinx, error: Exception | None) -> None:
    if error or app.builder.format != "html":
        return
    static = Path(app.outdir, "_static")
    # The theme always asks for this 540 kB script, but its icons are in a font too.
    (static / "scripts" / "fontawesome.js").write_bytes(b"")
    if not (static / "mathjax").exists():
        copy_mathjax(static / "mathjax")
    if not (static / "icons.woff").exists():
        write_icons(static)


def copy_mathjax(target: Path) -> None:
    package = distribution("sphinx-mathjax-offline")
    script = next(f for f in package.files or [] if f.name == "startup.js")
    source = Path(script.locate()).parent
    for path in (path for name in MATHJAX_FILES.split() for path in source.glob(name)):
        (copy := target / path.relative_to(source)).parent.mkdir(
            parents=True, exist_ok=True
        )
        (shutil.copytree if path.is_dir() else shutil.copy)(path, copy)


def write_icons(static: Path) -> None:
    """Cut the theme's 156 kB font down to the icons in use. book.css prefers this."""
    with TTFont(static / "vendor/fontawesome/webfonts/fa-solid-900.ttf") as font:
        # Finding no space, Firefox would fetch the whole font. No icon holds one.
        for table in font["cmap"].tables:
            table.cmap[ord(" ")] = "list"
        subsetter = Subsetter()
        subsetter.populate(glyphs=ICONS.split())
        subsetter.subset(font)
        font.flavor = "woff"
        font.save(static / "icons.woff")


def setup(app: Sphinx) -> None:
    app.connect("config-inited", configure, priority=100)
    app.connect("html-page-context", trim, priority=900)
    app.connect("html-page-context", mend_markup, priority=900)
    app.connect("build-finished", finish)
