"""The first edition, taken from the repository's history to measure against."""

import io
import subprocess
from pathlib import Path
from zipfile import ZipFile

COMMIT = "e15ec4d"


def unpack(folder: Path) -> bool:
    """Write the first edition into ``folder``, and say whether that was possible."""
    command = ["git", "archive", "--format=zip", COMMIT]
    found = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True)
    if found.returncode:
        print(f"  No comparison with {COMMIT}: this copy's history does not hold it.")
        return False
    ZipFile(io.BytesIO(found.stdout)).extractall(folder)
    return True
