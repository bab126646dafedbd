"""Execute notebooks side by side, and learn which files each of them read."""

import asyncio
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import source_from_cache
from pathlib import Path
from tempfile import TemporaryDirectory

from joblib import cpu_count
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError
from nbformat import NotebookNode
from sphinx.errors import SphinxError
from traitlets.config import Config

IN_KERNEL = Path(__file__).with_name("in_kernel")
# SVG is for the site, PDF for LaTeX and PNG for the notebooks. Printed text is held
# until its cell ends: MyST-NB's own merging repeats lines in the saved notebook.
KERNEL_CONFIG = """\
c.InlineBackend.figure_formats = {"pdf", "png"}
c.InlineBackend.print_figure_kwargs = {"bbox_inches": None}
c.HistoryManager.enabled = False
c.IPKernelApp.exec_lines = ["__import__('sys').stdout.flush_interval = 3600"]
c.IPKernelApp.extensions = ["figure_summary", "wide_drawings"]
c.IPKernelApp.reraise_ipython_extension_failures = True
c.IPKernelApp.log_level = "ERROR"  # or each kernel warns that its local port is plain
"""
THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class PageError(SphinxError):
    category = "A page failed"


@dataclass(frozen=True)
class Job:
    """A page's notebook, which gains its outputs in place."""

    source: Path
    notebook: NotebookNode
    timeout: int
    allow_errors: bool


Finish = Callable[[Job, float, set[Path]], None]


def execute(jobs: list[Job], finish: Finish) -> None:
    """Run the jobs, one to a core. The first failure stops them all.

    ``finish`` is given each job that succeeds, when it started and the files it read.
    """
    cores = cpu_count()
    # Long pages tend to be slow ones, and those must not be left until last.
    waiting = sorted(jobs, key=lambda job: job.source.stat().st_size)

    async def work() -> None:
        while waiting:
            job, started = waiting.pop(), time.time()
            finish(job, started, await _run(job, max(1, cores // len(jobs))))

    async def work_on_every_core() -> None:
        async with asyncio.TaskGroup() as workers:
            for _ in range(cores):
                workers.create_task(work())

    # The kernel must be this interpreter, whatever else is called python3.
    os.environ["JUPYTER_PATH"] = str(Path(sys.prefix, "share", "jupyter"))
    try:
        asyncio.run(work_on_every_core())
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


async def _run(job: Job, cores: int) -> set[Path]:
    with TemporaryDirectory() as folder:
        log = Path(folder, "read")
        log.touch()
        # Kernels that start together could pick the same port; a file cannot clash.
        sockets = (
            {"transport": "ipc", "ip": f"{folder}/s"} if os.name == "posix" else {}
        )
        own = job.notebook.metadata.get("execution", {})
        client = NotebookClient(
            job.notebook,
            timeout=own.get("timeout", job.timeout),
            allow_errors=own.get("allow_errors", job.allow_errors),
            record_timing=False,
            config=Config({"KernelManager": sockets}),
        )
        try:
            env = _environment(Path(folder), log, cores)
            await client.async_execute(cwd=job.source.parent, env=env)
        except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
            raise PageError(f"{job.source}\n{error}") from None
        names = set(os.fsdecode(log.read_bytes()).split("\0")[:-1])
    return {_source(name) for name in names}


def _environment(folder: Path, log: Path, cores: int) -> dict[str, str]:
    profile = folder / "profile_default"
    profile.mkdir()
    (profile / "ipython_kernel_config.py").write_text(KERNEL_CONFIG, encoding="utf-8")
    inherited = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    path = [str(IN_KERNEL), *(os.path.abspath(part) for part in inherited if part)]
    env = os.environ | dict.fromkeys(THREADS, "1")
    env.pop("MPLBACKEND", None)  # any other backend would show no figures
    return env | {
        "PYTHONPATH": os.pathsep.join(path),
        "BOOK_READ_LOG": str(log),
        "IPYTHONDIR": str(folder),
        "LOKY_MAX_CPU_COUNT": str(cores),
        "TQDM_DISABLE": "1",
    }


def _source(name: str) -> Path:
    """Python reads a module's compiled copy in place of its source."""
    with suppress(ValueError):
        name = source_from_cache(name) if name.endswith(".pyc") else name
    return Path(name)
