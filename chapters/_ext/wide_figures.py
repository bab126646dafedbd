"""Offer each single figure's wide drawing to the screens that have room for it."""

import hashlib
import os
import re
from pathlib import Path
from typing import Any

import nbformat
from sphinx.application import Sphinx

SVG = "image/svg+xml"
SCREEN = "(min-width: 700px)"  # book.css switches a slider's drawings at the same width


def file_name(svg: str) -> str:
    """Return the name that MyST-NB gives an image."""
    return hashlib.sha256(os.linesep.join(svg.splitlines()).encode()).hexdigest()


def add_sources(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any
) -> None:
    executed = Path(app.outdir).parent / "jupyter_execute" / f"{page}.ipynb"
    if doctree is None or not executed.exists():
        return
    drawings = {
        file_name(output.data[SVG]): wide
        for cell in nbformat.read(executed, 4).cells
        for output in cell.get("outputs", [])
        if (wide := output.get("metadata", {}).get(SVG, {}).get("wide"))
    }

    def offer(image: re.Match[str]) -> str:
        folder, name = image.groups()
        if name not in drawings:
            return image[0]
        (target := Path(app.outdir, "_images")).mkdir(exist_ok=True)
        (target / f"{name}-wide.svg").write_text(drawings[name], encoding="utf-8")
        source = f'<source media="{SCREEN}" srcset="{folder}{name}-wide.svg">'
        return f"<picture>{source}{image[0]}</picture>"

    images = r'<img [^>]*src="([^"]*_images/)(\w+)\.svg"[^>]*>'
    context["body"] = re.sub(images, offer, context["body"])


def setup(app: Sphinx) -> None:
    app.connect("html-page-context", add_sources, priority=800)
