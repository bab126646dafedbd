"""Repeat a simulation in parallel, with results that do not depend on the workers."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from tqdm import tqdm

from qmib.checks import check_count

Result = TypeVar("Result")


def replicate(
    trial: Callable[[np.random.Generator], Result],
    replicates: int,
    seed: int,
    n_jobs: int | None = -1,
) -> list[Result]:
    """Call ``trial(rng)`` many times, each with a generator spawned from ``seed``.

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


def pooled_share(hits: pd.Series, counts: pd.Series) -> tuple[float, float]:
    """Return the overall share of hits, and its Monte Carlo error.

    Replicate i had ``hits[i]`` successes in ``counts[i]`` tries. Tries within one
    replicate may be dependent, so the error treats the replicate as the unit.
    """
    share = hits.sum() / counts.sum()
    return float(share), float((hits - share * counts).sem() / counts.mean())
