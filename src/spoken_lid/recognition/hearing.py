"""From a recording to its answer. Every way of identifying one ends here."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from spoken_lid.audio import Speech
from spoken_lid.audio.recording import Recording
from spoken_lid.core.arrays import current_device, use_threads
from spoken_lid.errors import AudioError
from spoken_lid.recognition.candidates import Candidates
from spoken_lid.recognition.identification import Evidence, Identification, conclude
from spoken_lid.recognition.model import Model
from spoken_lid.recognition.stretches import cut_stretches, is_settled, rounds
from spoken_lid.recognition.threads import Item, SharedBatches, map_lazily, one_blas_thread
from spoken_lid.recognition.timeline import cut_windows

_GPU_THREADS = 64  # each waits for the device with one recording, so this many fill a batch
_GPU_SESSIONS = 4  # that one recording adds to a batch
# Recordings drawn ahead for each thread. A file costs nothing to hold, and more of them keep the
# other threads busy behind a long one.
_FILES_AHEAD = 16
_ARRAYS_AHEAD = 2
_MOST_ENCODER_THREADS = 8
_SAMPLED_DAMAGE = (
    "Only stretches of it were heard, so more may be lost; --thorough measures it all."
)


class _Heard(NamedTuple):
    sessions: Evidence
    windows: Evidence
    warnings: list[str]


@dataclass
class Hearing:
    """One request: a model, and what is asked of it about any number of recordings."""

    model: Model
    candidates: Candidates
    timeline: bool
    thorough: bool
    _stop: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        # On a CPU, batches gain little. Without them, answers do not depend on how recordings are
        # grouped, and each is ready as soon as it can be.
        self._on_gpu = current_device() == "cuda"
        score = partial(self.model.score_sessions, allowed=self.candidates.allowed)
        self._score = SharedBatches(score) if self._on_gpu else score

    def answers(
        self, recordings: Iterable[Recording | AudioError], count: int | None, workers: int
    ) -> Iterator[Identification | AudioError]:
        """Each recording's answer or error, in order. ``count`` is their number, if it is known."""
        threads = max(workers, _GPU_THREADS) if self._on_gpu else workers
        threads = min(threads, count or threads)
        threads_each = max(1, workers // threads)

        def answer(recording: Recording | AudioError) -> Identification | AudioError:
            if isinstance(recording, AudioError):
                return recording
            try:
                with one_blas_thread:
                    return self._answer(recording, threads_each)
            except AudioError as error:
                return error

        try:
            yield from map_lazily(answer, recordings, threads, _ahead)
        finally:
            self._stop.set()

    def _answer(self, recording: Recording, threads: int) -> Identification:
        # After a wrong header or bad damage, hearing it all gives what there is, or the cause.
        with suppress(AudioError, OSError):
            if not (self.timeline or self.thorough) and (stretches := cut_stretches(recording)):
                return self._hear_stretches(stretches, threads)
        return self._conclude(self._hear(recording, threads))

    def _hear_stretches(self, stretches: list[Recording], threads: int) -> Identification:
        """Hear stretches from all over a recording, until the answer is settled."""
        heard: dict[float, _Heard] = {}
        parts: list[Identification] = []
        for group in rounds(stretches):
            for stretch, part in zip(group, _map(self._hear, group, threads), strict=True):
                heard[stretch.start or 0.0] = part
                parts.append(self._conclude(part))
            answer = self._conclude(_joined(heard[start] for start in sorted(heard)))
            if is_settled(answer, parts, len(stretches)):
                break
        # Every stretch warns of other tracks, so any other warning is about damage.
        is_damaged = any(part.warnings != parts[0].warnings for part in parts)
        return replace(
            answer,
            speech_seconds=answer.scored_seconds * (len(stretches) / len(parts)),
            warnings=[*answer.warnings, _SAMPLED_DAMAGE] if is_damaged else answer.warnings,
        )

    def _hear(self, recording: Recording, threads: int = 1) -> _Heard:
        """Hear all of a recording. Its sessions are read in turn, and scored side by side."""
        warnings: list[str] = []
        sessions = recording.sessions(self.model.audio, warnings.append, self._stop)
        size = _GPU_SESSIONS if self._on_gpu else 1
        batches = iter(lambda: list(islice(sessions, size)), [])
        first = list(islice(batches, 2))
        # One session cannot be shared out, so the encoder gets the spare threads itself.
        with use_threads(min(threads, _MOST_ENCODER_THREADS) if len(first) == 1 else 1):
            weighed = _map(self._weigh, chain(first, batches), threads if len(first) > 1 else 1)
            heard = _joined(weighed)
        self._check_wanted()
        return heard._replace(warnings=warnings)

    def _conclude(self, heard: _Heard) -> Identification:
        windows = heard.windows if self.timeline else None
        answer = conclude(self.model.calibration, heard.sessions, self.candidates, windows)
        return replace(answer, warnings=list(dict.fromkeys(heard.warnings)))

    def _weigh(self, sessions: list[Speech]) -> _Heard:
        """The evidence of these sessions and, for a timeline, of their windows."""
        windows = [each for speech in sessions if self.timeline for each in cut_windows(speech)]
        return _Heard(self._evidence(sessions), self._evidence(windows), [])

    def _evidence(self, batch: list[Speech]) -> Evidence:
        self._check_wanted()
        evidence = Evidence()
        for speech, scores in zip(batch, self._score(batch) if batch else [], strict=True):
            evidence.add(speech, scores)
        return evidence

    def _check_wanted(self) -> None:
        if self._stop.is_set():
            raise CancelledError


def _map(
    function: Callable[[Item], _Heard], items: Iterable[Item], threads: int
) -> Iterator[_Heard]:
    return map_lazily(function, items, threads) if threads > 1 else map(function, items)


def _joined(parts: Iterable[_Heard]) -> _Heard:
    whole = _Heard(Evidence(), Evidence(), [])
    for part in parts:
        whole.sessions.extend(part.sessions)
        whole.windows.extend(part.windows)
        whole.warnings.extend(part.warnings)
    return whole


def _ahead(recording: Recording | AudioError) -> int:
    is_file = isinstance(recording, AudioError) or isinstance(recording.source, str | os.PathLike)
    return _FILES_AHEAD if is_file else _ARRAYS_AHEAD
