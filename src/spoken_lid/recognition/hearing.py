"""From a recording to its answer. Every way of identifying one ends here."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field, replace
from itertools import islice

from spoken_lid.audio import Speech
from spoken_lid.audio.recording import Recording
from spoken_lid.core.arrays import Array, current_device
from spoken_lid.errors import AudioError
from spoken_lid.recognition.candidates import Candidates
from spoken_lid.recognition.identification import Evidence, Identification, conclude
from spoken_lid.recognition.model import Model
from spoken_lid.recognition.threads import SharedBatches, map_lazily, one_blas_thread
from spoken_lid.recognition.timeline import cut_windows

_GPU_THREADS = 64  # each waits for the device with one recording, so this many fill a batch
_GPU_SESSIONS = 4  # that one recording adds to a batch
# Recordings drawn ahead for each thread. A file costs nothing to hold, and more of them keep the
# other threads busy behind a long one.
_FILES_AHEAD = 16
_ARRAYS_AHEAD = 2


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
        self._score: Callable[[Sequence[Speech]], Array] = self.model.score_sessions
        if self._on_gpu:
            self._score = SharedBatches(self.model.score_sessions)

    def answers(
        self, recordings: Iterable[Recording], count: int | None, workers: int
    ) -> Iterator[Identification | AudioError]:
        """Each recording's answer or error, in order. ``count`` is their number, if it is known."""
        threads = max(workers, _GPU_THREADS) if self._on_gpu else workers
        threads = min(threads, count or threads)
        threads_each = max(1, workers // threads)

        def answer(recording: Recording) -> Identification | AudioError:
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
        warnings: list[str] = []
        sessions, windows = Evidence(), Evidence()
        heard = recording.sessions(self.model.audio)
        for more_sessions, more_windows in map_lazily(self._weigh, self._batches(heard), threads):
            sessions, windows = sessions + more_sessions, windows + more_windows
        answer = conclude(
            self.model.calibration, sessions, self.candidates, windows if self.timeline else None
        )
        return replace(answer, warnings=warnings)

    def _batches(self, sessions: Iterator[Speech]) -> Iterator[list[Speech]]:
        while batch := list(islice(sessions, _GPU_SESSIONS if self._on_gpu else 1)):
            yield batch

    def _weigh(self, sessions: list[Speech]) -> tuple[Evidence, Evidence]:
        """The evidence of these sessions and, for a timeline, of their windows."""
        windows = [each for speech in sessions if self.timeline for each in cut_windows(speech)]
        return self._evidence(sessions), self._evidence(windows)

    def _evidence(self, batch: list[Speech]) -> Evidence:
        if self._stop.is_set():
            raise CancelledError
        evidence = Evidence()
        for speech, scores in zip(batch, self._score(batch) if batch else [], strict=True):
            evidence.add(speech, scores)
        return evidence


def _ahead(recording: Recording) -> int:
    return _FILES_AHEAD if isinstance(recording.source, str | os.PathLike) else _ARRAYS_AHEAD
