"""What the routes share."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Annotated, Any, TypeVar

from fastapi import Depends
from starlette.requests import HTTPConnection

from spoken_lid.core.parallel import available_cores
from spoken_lid.recognition.recognizer import Recognizer
from spoken_lid.service.limits import Limits, Refusal
from spoken_lid.service.monitoring import Metrics

Result = TypeVar("Result")


class Places:
    """Room for a number of clients, and the threads that work for them."""

    def __init__(self, count: int, kind: str, threads: int, metrics: Metrics) -> None:
        self._free = count  # only the event loop uses it, so it needs no lock
        self._cause = f"the server is busy with its limit of {count} {kind}; try again shortly"
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix=kind)
        self._jobs: set[asyncio.Future[Any]] = set()
        metrics.clients.labels(kind).set_function(lambda: count - self._free)
        metrics.queue.labels(kind).set_function(lambda: max(0, len(self._jobs) - threads))

    @contextmanager
    def take(self) -> Iterator[None]:
        if not self._free:
            raise Refusal(503, self._cause)
        self._free -= 1
        try:
            yield
        finally:
            self._free += 1

    def run(self, work: Callable[[], Result]) -> asyncio.Future[Result]:
        """Do this on a thread, in its turn."""
        self._jobs.add(job := asyncio.wrap_future(self._pool.submit(work)))
        job.add_done_callback(self._jobs.remove)
        return job


class Service:
    """A recognizer, the terms on which it is offered, and the clients in hand.

    Calls have threads of their own, so that they never wait behind an upload.
    """

    def __init__(
        self,
        recognizer: Recognizer,
        limits: Limits,
        token: str | None = None,
        workers: int | None = None,
    ) -> None:
        self.recognizer, self.limits, self.token = recognizer, limits, token
        self.metrics = Metrics()
        self.uploads = Places(limits.uploads, "uploads", workers or available_cores(), self.metrics)
        self.calls = Places(limits.calls, "calls", limits.calls, self.metrics)
        self.twilio_calls: dict[str, dict[str | None, dict[str, Any]]] = {}
        """The latest message about each track of recent calls, by the call's id."""


async def _service(connection: HTTPConnection) -> Service:
    return connection.app.state.service


TheService = Annotated[Service, Depends(_service)]
