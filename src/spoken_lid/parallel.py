"""Work in parallel and in order, on whatever joblib is set to use."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from spoken_lid.arrays import current_device, use_device

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_THREADS = 10  # each holds working arrays of its own


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_jobs(
    function: Callable[[Item], Result], items: Sequence[Item], description: str | None = None
) -> Iterator[Result]:
    """Yield ``function(item)`` for each item, in order.

    The workers are those of the enclosing ``joblib.parallel_config``: one by default, the
    ``workers`` or ``scheduler`` parameter in a pipeline. Cut work into items without regard to
    the number of workers, and results will not depend on it.
    """
    from joblib import Parallel, delayed
    from threadpoolctl import threadpool_limits
    from tqdm import tqdm

    if len(items) <= 1:
        yield from map(function, items)
        return
    jobs = (delayed(_on_device)(current_device(), function, item) for item in items)
    hidden = None if description else True  # None: shown on a terminal only
    # Matrix products round differently on more threads, so a job gets one here as in a worker.
    with threadpool_limits(1):
        results = Parallel(return_as="generator")(jobs)
        yield from tqdm(results, description, total=len(items), disable=hidden, leave=False)


def map_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """As `map_jobs`, on this machine's threads: for work on large arrays, such as folds.

    Their small matrix products scale better side by side than each spread over the cores.
    """
    from joblib import effective_n_jobs
    from threadpoolctl import threadpool_limits

    if len(items) <= 1:
        return list(map(function, items))
    threads = min(effective_n_jobs(None) or 1, available_cores(), _MAX_THREADS)
    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))


def _on_device(device: str, function: Callable[[Item], Result], item: Item) -> Result:
    with use_device(device):
        return function(item)
