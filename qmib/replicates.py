"""Repeat a simulation in parallel, with results that do not depend on the workers."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from joblib import Parallel, delayed
from tqdm import tqdm

from qmib.design import check_count

Result = TypeVar("Result")


def replicate(
    trial: Callable[[np.random.Generator], Result],
    replicates: int,
    seed: int,
    n_jobs: int | None = -1,
) -> list[Result]:
    """Call ``trial(rng)`` many times, each with its own generator spawned from ``seed``.

    A run of more than two seconds shows its progress, unless the environment variable
    ``TQDM_DISABLE`` is 1.

    Args:
        trial: One replicate. It takes all its randomness from the generator.
        replicates: How many times to run it.
        seed: Replicate i is the same for a given seed, however many there are.
        n_jobs: joblib's number of workers; -1 uses every core.
    """
    check_count("replicates", replicates)
    check_count("seed", seed, least=0)
    seeds = np.random.SeedSequence(seed)
    jobs = (
        delayed(trial)(np.random.default_rng(seeds.spawn(1)[0]))
        for _ in range(replicates)
    )
    results = Parallel(n_jobs=n_jobs, return_as="generator")(jobs)
    return list(tqdm(results, total=replicates, delay=2, leave=False))
