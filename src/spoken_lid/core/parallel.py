"""Work in parallel and in order: jobs on any workers, and folds on threads."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from spoken_lid.errors import ParameterError, import_extra

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_THREADS = 5  # each holds working arrays of its own


def available_cores() -> int:
    """Those that this process may use, within any container's quota."""
    from joblib import cpu_count

    return cpu_count()


def map_jobs(
    function: Callable[[Item], Result], items: Sequence[Item], description: str | None = None
) -> Iterator[Result]:
    """Yield ``function(item)`` for each item, in order.

    The workers are those of the enclosing ``joblib.parallel_config``: one by default, the
    ``workers`` or ``scheduler`` parameter in a pipeline. Cut work into items without regard to
    the number of workers, and results will not depend on it. Workers compute on the CPU, so
    that only this process uses any GPU.
    """
    from joblib import Parallel, delayed
    from threadpoolctl import threadpool_limits
    from tqdm import tqdm

    hidden = None if description else True  # None: shown on a terminal only
    # Matrix products round differently on more threads, so a job gets one here as in a worker.
    # So does a lone job, or what it caches would depend on how much was cached before.
    with threadpool_limits(1):
        if len(items) <= 1:
            yield from map(function, items)
            return
        results = Parallel(return_as="generator")(map(delayed(function), items))
        yield from tqdm(results, description, total=len(items), disable=hidden, leave=False)


def map_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """As `map_jobs`, on this machine's threads: for work on large arrays, such as folds.

    Their small matrix products scale better side by side than each spread over the cores.
    """
    import scipy.linalg  # noqa: F401 (its BLAS must be loaded before it can be limited)
    from joblib import Parallel, delayed, effective_n_jobs
    from threadpoolctl import threadpool_limits

    if len(items) <= 1:
        return list(map(function, items))
    threads = min(effective_n_jobs(None), available_cores(), _MAX_THREADS)
    with threadpool_limits(1):
        return Parallel(threads, "threading", batch_size=1)(map(delayed(function), items))


@contextmanager
def use_workers(workers: int | None, scheduler: str | None = None) -> Iterator[None]:
    """Inside the block, `map_jobs` uses this many processes, or the workers of a Dask cluster."""
    from joblib import parallel_config

    from spoken_lid.core.source import latest_edit

    count = workers or available_cores()
    if scheduler:
        with connect(scheduler), parallel_config("dask", n_jobs=count):
            yield
    else:
        # Workers are reused while these stay the same, so an edited module gets new ones.
        start = {"initializer": _start_worker, "initargs": (os.getpid(), latest_edit())}
        with (
            parallel_config("loky", n_jobs=count, inner_max_num_threads=1, **start),
            warnings.catch_warnings(),
        ):
            # loky replaces a worker that has grown, as ours do when a later stage loads a network.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            yield


def _start_worker(parent: int, _latest_edit: float) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.25)
        signal.raise_signal(signal.SIGTERM)

    # A parent that is terminated or killed cannot stop its workers itself.
    threading.Thread(target=end_with_parent, daemon=True).start()


def connect(address: str) -> Any:
    """A client of the Dask scheduler at this address."""
    distributed = import_extra("distributed", extra="cluster", purpose="scheduler")
    try:
        return distributed.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise ParameterError(f"no Dask scheduler answers at {address} ({error})") from None
