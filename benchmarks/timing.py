from collections.abc import Callable
from time import perf_counter
from typing import TypeVar

Result = TypeVar("Result")


def timed(job: Callable[[], Result]) -> tuple[float, Result]:
    """Return the seconds that ``job`` took, and its result."""
    start = perf_counter()
    result = job()
    return perf_counter() - start, result
