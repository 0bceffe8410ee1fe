"""How much the service takes on."""

from collections.abc import Awaitable
from dataclasses import dataclass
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
    uploads: int = 32
    """In hand at once: arriving, waiting for a worker, or being identified."""
    calls: int = 16
    """Live at once."""

    def check_duration(self, seconds: float) -> None:
        if seconds > 60 * self.minutes:
            raise Refusal(413, f"the audio is longer than the limit of {self.minutes} minutes")

    async def in_time(self, arrival: Awaitable[Message]) -> Message:
        """The client's next message, unless that takes too long to come."""
        import asyncio  # the command line reads this module's defaults, and must start at once

        try:
            async with asyncio.timeout(self.idle_seconds):
                return await arrival
        except TimeoutError:
            raise Refusal(408, f"nothing has arrived for {self.idle_seconds} s") from None


class Refusal(Exception):
    """A request that the service will not answer, with the HTTP status that says why."""

    def __init__(self, status: int, cause: str) -> None:
        super().__init__(cause)
        self.status = status
