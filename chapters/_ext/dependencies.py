"""What a page's outputs rest on: Python, its libraries, and the files that it read."""

import hashlib
import sys
import time
from collections.abc import Iterable
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

from qmib.data import FIXTURES, PACKAGE

HERE = Path(__file__).parent


def runtime_files() -> dict[str, Path]:
    """Return the code and data that the kernels import, by their place in a project."""
    modules = [*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.pyi"), PACKAGE / "py.typed"]
    files = {path.relative_to(PACKAGE.parent).as_posix(): path for path in modules}
    files |= {f"fixtures/{path.name}": path for path in FIXTURES.glob("*.*")}
    for name in ("plotstyle", "pagetools"):
        files[f"{name}.py"] = Path(str(getattr(find_spec(name), "origin", "")))
    # A wheel also carries the project that `qmib new` writes.
    return {name: files[name] for name in sorted(files) if "/_project/" not in name}


def digest(*parts: str | Path) -> str:
    """Hash text and the contents of files. A file may be missing."""
    contents = [
        part if isinstance(part, str) else part.is_file() and part.read_bytes()
        for part in parts
    ]
    return hashlib.sha256(repr(contents).encode()).hexdigest()[:16]


def environment() -> str:
    """Hash what every page rests on: Python, the libraries and the kernel's set-up."""
    libraries = sorted({f"{d.name} {d.version}" for d in distributions()})
    set_up = [HERE / "kernels.py", *sorted(HERE.glob("in_kernel/*.py"))]
    return digest(sys.version, *libraries, *set_up)


class Sources:
    """The files that a page may read, under names that survive moving the book."""

    def __init__(self, book: Path) -> None:
        self.book = book.resolve()
        self.runtime = runtime_files()

    def fingerprint(self, read: Iterable[Path], started: float) -> dict[str, str]:
        """Hash those of the files in ``read`` that are the package's or the book's."""
        names = {path.resolve(): name for name, path in self.runtime.items()}
        libraries = Path(sys.prefix).resolve()  # usually .venv, inside the book
        found = {}
        for path in read:
            real = path.resolve()
            if real in names:
                name = names[real]
            elif path.is_relative_to(self.book) and not real.is_relative_to(libraries):
                name = f"./{path.relative_to(self.book).as_posix()}"
            else:
                continue
            edited = path.is_file() and started < path.stat().st_mtime <= time.time()
            found[name] = "edited while the page ran" if edited else digest(path)
        return found

    def unchanged(self, fingerprint: dict[str, str]) -> bool:
        return all(
            digest(self.runtime.get(name, self.book / name)) == then
            for name, then in fingerprint.items()
        )
