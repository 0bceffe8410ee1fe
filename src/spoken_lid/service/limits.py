"""How much the service takes on."""

from collections.abc import Awaitable
from dataclasses import dataclass
from time import monotonic
from typing import TypeVar

Message = TypeVar("Message")


@dataclass(frozen=True)
class Limits:
    """Past these, the service refuses."""

    megabytes: int = 1000
    """Of one upload."""
    minutes: int = 240
    """Of one recording or call."""
    idle_seconds: int = 60
    """That a client may keep the service waiting for its next byte."""
    bytes_per_second: int = 1000
    """That a client must keep up. It may fall behind by ``idle_seconds``."""
    uploads: int = 32
    """In hand at once: arriving, waiting for a worker, or being identified."""
    calls: int = 16
    """Live at once."""
    stop_seconds: int = 20
    """That a stop waits for the uploads in hand."""

    def check_duration(self, seconds: float) -> None:
        if seconds > 60 * self.minutes:
            raise Refusal(413, f"the audio is longer than the limit of {self.minutes} minutes")


class Pace:
    """How much longer one client may keep the service waiting.

    Waiting uses the time up, and bytes earn it back. A limit on silence alone would let a client
    hold its place for ever with a byte now and then.
    """

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._seconds_left: float = limits.idle_seconds

    async def wait(self, arrival: Awaitable[Message]) -> Message:
        """The client's next message, unless that takes too long to come."""
        import asyncio  # the command line reads this module's defaults, and must start at once

        limits, started = self._limits, monotonic()
        try:
            async with asyncio.timeout(self._seconds_left):
                return await arrival
        except TimeoutError:
            cause = f"less than {limits.bytes_per_second} bytes a second are arriving"
            if self._seconds_left == limits.idle_seconds:
                cause = f"nothing has arrived for {limits.idle_seconds} s"
            raise Refusal(408, cause) from None
        finally:
            self._seconds_left -= monotonic() - started

    def count(self, size: int) -> None:
        """Note that so many bytes have arrived."""
        earned = size / self._limits.bytes_per_second
        self._seconds_left = min(self._seconds_left + earned, self._limits.idle_seconds)


class Refusal(Exception):
    """A request that the service will not answer, with the HTTP status that says why."""

    def __init__(self, status: int, cause: str) -> None:
        super().__init__(cause)
        self.status = status
