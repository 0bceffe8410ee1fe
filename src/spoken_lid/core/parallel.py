"""Work in parallel and in order: jobs on any workers, and folds on threads."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from spoken_lid.core.arrays import current_device, use_device
from spoken_lid.errors import ParameterError, import_extra

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_THREADS = 5  # each holds working arrays of its own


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
    import scipy.linalg  # noqa: F401 (its BLAS must be loaded before it can be limited)
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend
    from threadpoolctl import threadpool_limits

    # On another device, each thread would make its own copy of the arrays.
    if len(items) <= 1 or current_device() != "cpu":
        return list(map(function, items))
    threads = min(get_active_backend()[1] or 1, available_cores(), _MAX_THREADS)
    with threadpool_limits(1):
        return Parallel(threads, "threading", batch_size=1)(map(delayed(function), items))


def jobs_stay_on_this_machine() -> bool:
    from joblib.parallel import get_active_backend

    return not hasattr(get_active_backend()[0], "client")


def connect(address: str) -> Any:
    """A client of the Dask scheduler at this address."""
    distributed = import_extra("distributed", extra="cluster", purpose="scheduler")
    try:
        return distributed.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise ParameterError(f"no Dask scheduler answers at {address} ({error})") from None


def _on_device(device: str, function: Callable[[Item], Result], item: Item) -> Result:
    with use_device(device):
        return function(item)
