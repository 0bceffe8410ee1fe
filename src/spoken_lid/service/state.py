"""What the routes share."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Annotated, TypeVar

from fastapi import Depends
from starlette.requests import HTTPConnection

from spoken_lid.core.parallel import available_cores
from spoken_lid.recognition.recognizer import Recognizer
from spoken_lid.service.limits import Limits, Refusal

Result = TypeVar("Result")


class Places:
    """Room for a number of clients, and the threads that work for them."""

    def __init__(self, count: int, kind: str, threads: int) -> None:
        self._free = count  # only the event loop uses it, so it needs no lock
        self._cause = f"the server is busy with its limit of {count} {kind}; try again shortly"
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix=kind)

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
        return asyncio.wrap_future(self._pool.submit(work))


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
        self.uploads = Places(limits.uploads, "uploads", threads=workers or available_cores())
        self.calls = Places(limits.calls, "calls", threads=limits.calls)


async def _service(connection: HTTPConnection) -> Service:
    return connection.app.state.service


TheService = Annotated[Service, Depends(_service)]
