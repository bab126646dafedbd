"""Execute each page that is out of date, before MyST-NB looks in its cache.

That cache looks at a page's cells alone. So the environment goes into the cache's
name, and each entry records the files that its page read.
"""

import json
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import kernels
import nbformat
from dependencies import Sources, digest, environment
from docutils import nodes
from jupyter_cache import get_cache
from jupyter_cache.base import CacheBundleIn
from myst_nb.core.execute import NotebookClientCache, create_client
from myst_nb.core.read import create_nb_reader
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.util import logging

LOGGER = logging.getLogger(__name__)
PUBLISHED = ("html", "latex", "notebooks", "slides")


def configure(app: Sphinx, config: Config) -> None:
    source, runtime = Path(app.srcdir), environment()
    cache = source / "_build" / "cache" / runtime
    config.nb_execution_cache_path = str(cache)
    if not cache.exists():
        import matplotlib.font_manager  # noqa: F401  a first import may print a warning

    settings = [source / "_toc.yml", source / "_config.yml"]
    extensions = sorted(Path(__file__).parent.glob("*.py"))
    options = config.book_edition, config.book_colab_repository
    state = digest(runtime, *options, *settings, *extensions)
    stamp = Path(app.outdir).parent / "state"
    if not stamp.exists() or stamp.read_text(encoding="utf-8") != state:
        wipe(app, *PUBLISHED, "jupyter_execute", ".doctrees")
        stamp.write_text(state, encoding="utf-8")


def wipe(app: Sphinx, *folders: str) -> None:
    """Sphinx never deletes old output, which may hold solutions or old numbers."""
    for name in folders:
        if (folder := Path(app.outdir).parent / name).exists():
            shutil.rmtree(folder)
    Path(app.outdir).mkdir(parents=True, exist_ok=True)
    Path(app.doctreedir).mkdir(parents=True, exist_ok=True)


def notebooks(app: Sphinx) -> Iterator[tuple[str, kernels.Job]]:
    """Yield each page that MyST-NB will look for in the cache, read as it reads it."""
    env = app.env
    env.find_files(app.config, app.builder)
    markdown, defaults = vars(env)["myst_config"], vars(env)["mystnb_config"]
    for page in sorted(env.found_docs):
        path = Path(env.doc2path(page))
        text = path.read_text(encoding=app.config.source_encoding)
        if reader := create_nb_reader(str(path), markdown, defaults, text):
            notebook = reader.read(text)
            own = defaults.copy(**notebook.metadata.get(defaults.metadata_key, {}))
            client = create_client(notebook, str(path), own, LOGGER)
            if isinstance(client, NotebookClientCache):
                limits = own.execution_timeout, own.execution_allow_errors
                yield page, kernels.Job(path, notebook, *limits)


def execute_pages(app: Sphinx) -> None:
    cache, sources = get_cache(app.config.nb_execution_cache_path), Sources(app.srcdir)
    for record in cache.list_cache_records():
        if "read" not in record.data or not sources.unchanged(record.data["read"]):
            cache.remove_cache(record.pk)

    def last_run(job: kernels.Job) -> str | None:
        try:
            return str(cache.match_cache_notebook(job.notebook).created)
        except KeyError:
            return None

    def save(job: kernels.Job, started: float, read: set[Path]) -> None:
        seconds = time.time() - started
        data = {
            "execution_seconds": seconds,
            "read": sources.fingerprint(read, started),
        }
        bundle = CacheBundleIn(job.notebook, str(job.source), data=data)
        cache.cache_notebook_bundle(bundle, check_validity=False, overwrite=True)
        LOGGER.info(f"{job.source}: Executed notebook in {seconds:.1f} seconds")

    jobs = dict(notebooks(app))
    kernels.execute([job for job in jobs.values() if not last_run(job)], save)
    forget_old_runs(app, {page: last_run(job) for page, job in jobs.items()})


def forget_old_runs(app: Sphinx, runs: dict[str, str | None]) -> None:
    """Make Sphinx read again each page whose outputs it took from another run."""
    stamp = Path(app.doctreedir, "runs.json")
    before = json.loads(stamp.read_text(encoding="utf-8")) if stamp.exists() else {}
    if runs != before:
        wipe(app, *PUBLISHED)
        for page in (page for page in runs if runs[page] != before.get(page)):
            Path(app.doctreedir, f"{page}.doctree").unlink(missing_ok=True)
        stamp.write_text(json.dumps(runs), encoding="utf-8")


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
    app.setup_extension("downloads")
    app.setup_extension("exercises")
    app.connect("config-inited", configure)
    app.connect("builder-inited", execute_pages, priority=900)
    app.connect("doctree-read", save_outputs)
