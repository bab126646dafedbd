"""Copy the built notebooks for a reader to edit. Files that exist are never touched."""

import shutil
import sys
from pathlib import Path


def copy_missing(built: Path, mine: Path) -> None:
    mine.mkdir(exist_ok=True)
    missing = [
        path for path in built.glob("*.ipynb") if not (mine / path.name).exists()
    ]
    for path in missing:
        shutil.copy(path, mine)
    print(f"Copied {len(missing)} notebooks to {mine}. Delete one to get a fresh copy.")


if __name__ == "__main__":
    copy_missing(*map(Path, sys.argv[1:]))
