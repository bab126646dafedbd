"""The ``qmib`` command: start a new copy of the book, or redraw its fixture."""

import argparse
from pathlib import Path

from qmib.course.fixture import write_fixture
from qmib.course.project import INSTALLED, new_project
from qmib.worlds import DEFAULT_SEED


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
