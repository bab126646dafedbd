"""Run the pages in this interpreter, and again whenever what they rest on changes."""

import hashlib
import os
import shutil
import sys
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

import nbformat
from docutils import nodes
from jupyter_cache import get_cache
from sphinx.application import Sphinx
from sphinx.config import Config

# SVG is for the site, PDF for LaTeX and PNG for the notebooks. Printed text is held
# until its cell ends: MyST-NB's own merging repeats lines in the saved notebook.
KERNEL_CONFIG = """\
c.InlineBackend.figure_formats = {"svg", "pdf", "png"}
c.InlineBackend.print_figure_kwargs = {"bbox_inches": None}
c.HistoryManager.enabled = False
c.IPKernelApp.exec_lines = ["__import__('sys').stdout.flush_interval = 3600"]
c.IPKernelApp.log_level = "ERROR"  # or each kernel warns that its local port is plain
"""


def runtime_files() -> dict[str, Path]:
    """Return the code and data that the kernels import, by their place in a project."""

    def origin(module: str) -> Path:
        spec = find_spec(module)
        if spec is None or spec.origin is None:
            raise ModuleNotFoundError(f"{module} is not installed: see the README.")
        return Path(spec.origin)

    package = origin("qmib").parent
    home = package if (package / "fixtures").is_dir() else package.parent
    modules = [path for path in package.rglob("*.py*") if path.suffix != ".pyc"]
    names = {path.relative_to(package.parent).as_posix(): path for path in modules}
    files = {name: path for name, path in names.items() if "/_project/" not in name}
    files |= {f"fixtures/{path.name}": path for path in home.glob("fixtures/*.*")}
    files |= {f"{name}.py": origin(name) for name in ("plotstyle", "pagetools")}
    return dict(sorted(files.items()))


def digest(*parts: str | Path) -> str:
    contents = [part.read_bytes() if isinstance(part, Path) else part for part in parts]
    return hashlib.sha256(repr(contents).encode()).hexdigest()[:16]


def configure(app: Sphinx, config: Config) -> None:
    source, build = Path(app.srcdir), Path(app.outdir).parent
    libraries = sorted({f"{d.name} {d.version}" for d in distributions()})
    # MyST-NB's cache looks at the cells alone, so the rest goes into its name.
    files = [path for path in runtime_files().values() if path.suffix != ".md"]
    runtime = digest(sys.version, KERNEL_CONFIG, *libraries, *files)
    cache = source / "_build" / "cache" / runtime
    config.nb_execution_cache_path = str(cache)
    if not cache.exists():
        import matplotlib.font_manager  # noqa: F401  a first import may print a warning

    # Sphinx never deletes old output, and old output may hold solutions or old numbers.
    settings = [source / "_toc.yml", source / "_config.yml"]
    extensions = sorted(Path(__file__).parent.glob("*.py"))
    state = digest(runtime, config.book_edition, *settings, *extensions)
    stamp = build / "state"
    if not stamp.exists() or stamp.read_text(encoding="utf-8") != state:
        for name in ("html", "latex", "notebooks", "jupyter_execute", ".doctrees"):
            if (build / name).exists():
                shutil.rmtree(build / name)
        Path(app.outdir).mkdir(parents=True, exist_ok=True)
        Path(app.doctreedir).mkdir(parents=True, exist_ok=True)
        stamp.write_text(state, encoding="utf-8")

    profile = build / "ipython" / "profile_default"
    profile.mkdir(parents=True, exist_ok=True)
    (profile / "ipython_kernel_config.py").write_text(KERNEL_CONFIG, encoding="utf-8")
    os.environ["IPYTHONDIR"] = str(profile.parent)
    os.environ["JUPYTER_PATH"] = str(Path(sys.prefix, "share", "jupyter"))
    os.environ["TQDM_DISABLE"] = "1"
    os.environ.pop("MPLBACKEND", None)  # any other backend would show no figures


def save_outputs(app: Sphinx, doctree: nodes.document) -> None:
    """Give the saved notebook its outputs, which MyST-NB omits on a cache hit."""
    page = app.env.docname
    file = Path(app.outdir).parent / "jupyter_execute" / f"{page}.ipynb"
    if "exec_data" not in getattr(app.env, "nb_metadata", {}).get(page, {}):
        file.unlink(missing_ok=True)
        return
    cache = get_cache(app.config.nb_execution_cache_path)
    nbformat.write(cache.merge_match_into_notebook(nbformat.read(file, 4))[1], file)


def setup(app: Sphinx) -> None:
    app.setup_extension("exercises")
    app.connect("config-inited", configure)
    app.connect("doctree-read", save_outputs)
