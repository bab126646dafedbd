"""Write a new copy of the whole book."""

import shutil
import tomllib
from pathlib import Path

from qmib.data import FIXTURES, PACKAGE
from qmib.messages.errors import InputError, readers_files

INSTALLED = (PACKAGE / "_project").is_dir()


@readers_files()
def new_project(folder: Path) -> None:
    """Write a whole project, with its own ``qmib`` and fixtures, into ``folder``."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not an empty folder. Choose another.")
    project = PACKAGE / "_project" if INSTALLED else PACKAGE.parent
    settings = tomllib.loads((project / "pyproject.toml").read_text(encoding="utf-8"))
    wheel = settings["tool"]["hatch"]["build"]["targets"]["wheel"]
    sources = [PACKAGE.parent / name for name in wheel["only-include"]]
    sources += [project / name for name in wheel["hooks"]["custom"]["project"]]
    if any(folder.resolve().is_relative_to(source) for source in sources):
        raise InputError(f"{folder} is inside a folder that would be copied into it.")
    folder.mkdir(parents=True, exist_ok=True)
    skip = shutil.ignore_patterns("__pycache__", "_project", "fixtures")
    for source in [*sources, FIXTURES]:
        if source.is_dir():
            shutil.copytree(source, folder / source.name, ignore=skip)
        elif source.exists():
            shutil.copy(source, folder)
