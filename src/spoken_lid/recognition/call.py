"""A call: raw bytes in, and a result for each second. `listen` and the service share it."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np

from spoken_lid.audio import SAMPLE_BYTES, SessionCutter, Speech, decode_raw
from spoken_lid.errors import AudioError
from spoken_lid.formats.language_names import english_name
from spoken_lid.recognition.following import KEPT_SECONDS, Follower
from spoken_lid.recognition.model import Model
from spoken_lid.recognition.threads import one_blas_thread

_FILE_HEADER = re.compile(rb"RIFF....WAVE|OggS\0|fLaC|ID3[\2-\4]\0|....ftyp|\x1aE\xdf\xa3", re.S)


class Call:
    """Results come at whole seconds of the audio, however its bytes are divided."""

    def __init__(self, follower: Follower, encoding: str, until: float | None = None) -> None:
        self._follower, self._encoding, self._until = follower, encoding, until
        self._second_bytes = follower.sample_rate * SAMPLE_BYTES[encoding]
        self._waiting = bytearray()
        self._seconds_to_next = 1
        self._answered_at: float | None = None
        self.decided = False
        """Whether a result has had a probability of at least ``until``. None follows it."""

    def add(self, data: bytes) -> bool:
        """Take some bytes, at no cost, and tell whether there is now work for `results`."""
        self._waiting += data
        return len(self._waiting) >= self._second_bytes

    def results(self) -> Iterator[dict[str, Any]]:
        """Those that are due, in their JSON form."""
        while len(self._waiting) >= self._second_bytes and not self.decided:
            self._push(self._second_bytes)
            self._seconds_to_next -= 1
            if not self._seconds_to_next:
                yield self._result()

    def finish(self) -> Iterator[dict[str, Any]]:
        """The result about all of the audio, unless the last one was that."""
        if not self.decided:
            self._push(len(self._waiting) - len(self._waiting) % SAMPLE_BYTES[self._encoding])
            if self._follower.seconds != self._answered_at:
                yield self._result()

    def _push(self, count: int) -> None:
        if not self._follower.seconds and _FILE_HEADER.match(self._waiting):
            raise AudioError(
                "this is an audio file with a header, and not raw samples; identify takes files"
            )
        self._follower.push(decode_raw(bytes(self._waiting[:count]), self._encoding))
        del self._waiting[:count]

    def _result(self) -> dict[str, Any]:
        started = perf_counter()
        answer = self._follower.result()
        # A model that is too slow for its machine answers less often, so as not to fall behind.
        self._seconds_to_next = min(max(1, math.ceil(perf_counter() - started)), KEPT_SECONDS)
        self._answered_at = self._follower.seconds
        self.decided = self._until is not None and (answer.probability or 0) >= self._until
        return {"seconds": round(self._answered_at, 3), **answer.to_dict()}


def warm_up(model: Model) -> None:
    """Load the networks, kernels and names that the first answer would otherwise wait for."""
    noise = np.random.default_rng(0).standard_normal(2 * 8000, np.float32)
    cutter = SessionCutter(model.audio, 8000)
    with one_blas_thread:
        cutter.push(noise)
        cutter.finish()
        every_system = replace(model, ask_below=None)
        every_system.score_sessions([Speech.normalised(noise, 8000, np.array([[0.0, 2.0]]))])
    for label in model.calibration.targets:
        english_name(label)
