"""Threads for identification: a lazy map in order, one BLAS thread each, and shared GPU batches."""

import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import lru_cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from spoken_lid.audio import Speech
from spoken_lid.core.parallel import available_cores
from spoken_lid.errors import AudioError, ParameterError
from spoken_lid.recognition.segments import Segment

Item = TypeVar("Item")
Result = TypeVar("Result")

THREAD_NAME = "spoken-lid"


def thread_count(workers: int | None) -> int:
    if workers is not None and workers < 0:
        raise ParameterError(f"workers must be at least 1, or None for all cores, not {workers}")
    return workers or available_cores()


def map_lazily(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    threads: int,
    ahead: Callable[[Item], int] = lambda _: 2,
) -> Iterator[Result]:
    """Yield ``function(item)`` for each item, in order, from ``threads`` threads.

    Items are drawn in the caller's thread, and only while each thread has fewer than
    ``ahead(latest item)`` in hand. The caller only waits, so
    Ctrl-C reaches it even while a long call into a library is running.
    """
    pool = ThreadPoolExecutor(threads, thread_name_prefix=THREAD_NAME)
    pending: deque[Future[Result]] = deque()
    try:
        for item in _or_error(items):
            if isinstance(item, Future):
                pending.append(item)
                break
            pending.append(pool.submit(function, item))
            most = threads * ahead(item)
            while pending and (pending[0].done() or len(pending) >= most):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _or_error(items: Iterable[Item]) -> Iterator[Item | Future]:
    """The items and, if drawing one fails, a failed future, so that earlier results come first."""
    try:
        yield from items
    except Exception as error:
        failed: Future = Future()
        failed.set_exception(error)
        yield failed


class _OneBlasThread:
    """A block in which BLAS runs on one thread. Our matrices are so small that more only spin,
    which doubles the time of an encoder and costs the other systems more still.

    The setting belongs to the whole process, so it is restored when the last block ends, in
    whatever order and thread they do. threadpoolctl lets only the thread that set a limit lift
    it, so one thread is kept for both.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limits = ExitStack()
        self._limited: ThreadpoolController | None = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._keeper = ThreadPoolExecutor(1)
            if (libraries := _blas_libraries(len(sys.modules))) is not self._limited:
                self._keeper.submit(self._limit, libraries).result()
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limited = None
                with self._keeper:
                    self._keeper.submit(self._limits.close).result()

    def _limit(self, libraries: ThreadpoolController) -> None:
        self._limits.enter_context(libraries.limit(limits=1))
        self._limited = libraries


@lru_cache(maxsize=1)
def _blas_libraries(_module_count: int) -> ThreadpoolController:
    """Finding them takes milliseconds, so it is done again only after an import."""
    return ThreadpoolController().select(user_api="blas")


one_blas_thread = _OneBlasThread()


class SharedBatches:
    """Scores the sessions of many threads together, as a GPU needs.

    One thread at a time has the device, and scores everything that is waiting for it.
    """

    def __init__(self, score: Callable[[Sequence[Speech]], list[Segment]]) -> None:
        self._score = score
        self._device = threading.Lock()
        self._waiting: deque[tuple[Sequence[Speech], list[list[Segment]]]] = deque()

    def __call__(self, sessions: Sequence[Speech]) -> list[Segment]:
        own: list[list[Segment]] = []
        self._waiting.append((sessions, own))
        with self._device:
            if not own:
                # If one recording spoils the batch, each thread then scores its own.
                with suppress(AudioError):
                    self._score_waiting()
            return own[0] if own else self._score(sessions)

    def _score_waiting(self) -> None:
        requests = [self._waiting.popleft() for _ in range(len(self._waiting))]
        if requests:
            scores = self._score([speech for sessions, _ in requests for speech in sessions])
            for sessions, result in requests:
                result.append(scores[: len(sessions)])
                scores = scores[len(sessions) :]
