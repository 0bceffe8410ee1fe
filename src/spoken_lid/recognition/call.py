"""A call: raw bytes in, and a result for each second. `listen` and the service share it."""

import math
from collections.abc import Iterator
from time import perf_counter
from typing import Any

import numpy as np

from spoken_lid.audio import SAMPLE_BYTES, SessionCutter, Speech, decode_raw, header_format
from spoken_lid.errors import AudioError, ParameterError
from spoken_lid.formats.language_names import english_name
from spoken_lid.recognition.following import KEPT_SECONDS, Follower
from spoken_lid.recognition.model import Model
from spoken_lid.recognition.threads import one_blas_thread

_SHORTEST_STEP_SECONDS = 0.2  # between searches for speech, as a deadline comes near


class Call:
    """Results come at whole seconds of the audio, however its bytes are divided.

    The call is decided by the first result that has a probability of at least ``until``, or by one
    that comes as soon as there have been ``within`` seconds of speech.
    """

    def __init__(
        self,
        follower: Follower,
        encoding: str,
        until: float | None = None,
        within: float | None = None,
        codes: str | None = None,
    ) -> None:
        if until is not None and not 0 < until < 1:
            raise ParameterError(f"until must be a probability between 0 and 1, not {until}")
        if within is not None and not 0 < within < math.inf:
            raise ParameterError(f"within must be a positive number of seconds, not {within}")
        self._follower, self._encoding, self._until = follower, encoding, until
        self._within, self._codes, self._width = within, codes, SAMPLE_BYTES[encoding]
        self._waiting = bytearray()
        self._pushed = 0  # samples
        self._step = self._next_step()
        self._answered_at: float | None = None
        self._answer_at = 1.0
        self.decided_by: str | None = None
        """Either "probability" or "deadline", once the last result has been given."""

    def add(self, data: bytes) -> bool:
        """Take some bytes, at no cost, and tell whether there is now work for `results`."""
        if not self.decided_by:
            self._waiting += data
        return self._has_work()

    def results(self) -> Iterator[dict[str, Any]]:
        """Those that are due, in their JSON form."""
        while self._has_work():
            self._push(self._step)
            if self._follower.seconds >= self._answer_at or self._speech_to_come() <= 0:
                yield self._result()
            self._step = self._next_step()

    def finish(self) -> Iterator[dict[str, Any]]:
        """The result about all of the audio, unless the last one was that."""
        if not self.decided_by:
            self._push(len(self._waiting) // self._width)
            if self._follower.seconds != self._answered_at:
                yield self._result()

    def _has_work(self) -> bool:
        return len(self._waiting) >= self._step * self._width and not self.decided_by

    def _speech_to_come(self) -> float:
        """Seconds of it, before the deadline."""
        return self._within - self._follower.speech_seconds() if self._within else math.inf

    def _next_step(self) -> int:
        """Samples to the next whole second, or to the soonest that the deadline could come."""
        rate = self._follower.sample_rate
        to_deadline = max(self._speech_to_come(), _SHORTEST_STEP_SECONDS) * rate
        return math.ceil(min(rate - self._pushed % rate, to_deadline))

    def _push(self, count: int) -> None:
        if not self._pushed and (kind := header_format(self._waiting)):
            raise AudioError(
                f"this has a file's header ({kind}), so it is not raw samples; identify takes files"
            )
        self._follower.push(decode_raw(bytes(self._waiting[: count * self._width]), self._encoding))
        del self._waiting[: count * self._width]
        self._pushed += count

    def _result(self) -> dict[str, Any]:
        started = perf_counter()
        answer, now = self._follower.result(), self._follower.seconds
        # A model that is too slow for its machine answers less often, so as not to fall behind.
        pause = min(max(1, math.ceil(perf_counter() - started)), KEPT_SECONDS)
        self._answered_at, self._answer_at = now, now + pause
        if self._until and (answer.probability or 0) >= self._until:
            self.decided_by = "probability"
        elif self._within and answer.speech_seconds >= self._within:
            self.decided_by = "deadline"
        fields = answer.to_dict(self._codes)
        return {"seconds": round(now, 3), "decided_by": self.decided_by, **fields}


def warm_up(model: Model) -> None:
    """Load the networks, kernels and names that the first answer would otherwise wait for."""
    noise = np.random.default_rng(0).standard_normal(2 * 8000, np.float32)
    cutter = SessionCutter(model.audio, 8000)
    with one_blas_thread:
        cutter.push(noise)
        cutter.finish()
        model.score_with(model.systems, [Speech.normalised(noise, 8000, np.array([[0.0, 2.0]]))])
    for label in model.calibration.targets:
        english_name(label)
