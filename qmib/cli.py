"""The ``qmib`` command: start a new copy of the book, or redraw its fixture."""

import argparse
import shutil
import tomllib
from pathlib import Path

from qmib.data import FIXTURES, write_fixture
from qmib.worlds import DEFAULT_SEED

PACKAGE = Path(__file__).resolve().parent
INSTALLED = (PACKAGE / "_project").is_dir()


def new_project(folder: Path) -> None:
    """Write a whole project, with its own ``qmib`` and fixtures, into ``folder``."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ValueError(f"{folder} exists and is not an empty folder. Choose another.")
    template = PACKAGE / "_project" if INSTALLED else PACKAGE.parent
    settings = tomllib.loads((template / "pyproject.toml").read_text(encoding="utf-8"))
    wheel = settings["tool"]["hatch"]["build"]["targets"]["wheel"]
    sources = [PACKAGE.parent / name for name in wheel["only-include"]]
    sources += [template / name for name in wheel["hooks"]["custom"]["project"]]
    if any(folder.resolve().is_relative_to(source) for source in sources):
        raise ValueError(f"{folder} is inside a folder that would be copied into it.")
    folder.mkdir(parents=True, exist_ok=True)
    skip = shutil.ignore_patterns("__pycache__", "_project", "fixtures")
    for source in [*sources, FIXTURES]:
        if source.is_dir():
            shutil.copytree(source, folder / source.name, ignore=skip)
        elif source.exists():
            shutil.copy(source, folder)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="qmib")
    commands = parser.add_subparsers(dest="command", required=True)
    new = commands.add_parser("new", help="write a copy of the book into a new folder")
    new.add_argument("folder", type=Path)
    redraw = commands.add_parser("fixtures", help="redraw a project's course data")
    redraw.add_argument("--seed", type=int, default=DEFAULT_SEED)
    options = parser.parse_args(arguments)
    try:
        if options.command == "new":
            new_project(options.folder)
            print(f"Wrote {options.folder}. In that folder, run 'make book'.")
        elif INSTALLED:
            raise ValueError(
                "This qmib is an installed copy. Use a project's 'make fixtures'."
            )
        else:
            write_fixture(options.seed)
            print(
                f"Wrote the fixture for seed {options.seed}. Next, run 'make accept'."
            )
    except (ValueError, OSError) as error:
        parser.exit(1, f"qmib: {error}\n")


if __name__ == "__main__":
    main()
