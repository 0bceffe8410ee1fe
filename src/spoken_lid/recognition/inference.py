"""Reading and scoring recordings, side by side, up to the answer about each."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice

from spoken_lid.audio import Recording, Speech
from spoken_lid.core.arrays import current_device, use_threads
from spoken_lid.errors import AudioError
from spoken_lid.recognition.candidates import Candidates
from spoken_lid.recognition.identification import Identification, conclude
from spoken_lid.recognition.model import Model
from spoken_lid.recognition.segmenter import Segmenter, is_clip
from spoken_lid.recognition.segments import Segment, score_speech
from spoken_lid.recognition.stretches import cut_stretches, is_settled, rounds
from spoken_lid.recognition.threads import SharedBatches, map_lazily, one_blas_thread

_GPU_THREADS = 64  # each waits for the device with one recording, so this many fill a batch
_BATCH_SESSIONS = 4  # that each of a recording's threads gets at a time
# Recordings drawn ahead for each thread. A file costs nothing to hold, and more of them keep the
# other threads busy behind a long one.
_FILES_AHEAD = 16
_ARRAYS_AHEAD = 2
_MOST_ENCODER_THREADS = 8
_LARGE_BLOCK_BYTES = 2**24
_STRAY_SECONDS = 30
_SAMPLED_DAMAGE = (
    "Only stretches of it were heard, so more may be lost; --thorough measures it all."
)


@dataclass
class Inference:
    """One request: a model, and what is asked of it about any number of recordings."""

    model: Model
    candidates: Candidates
    timeline: bool
    max_seconds: float | None
    thorough: bool
    _stop: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        # On a CPU, batches gain little. Without them, answers do not depend on how recordings are
        # grouped, and each is ready as soon as it can be.
        self._on_gpu = current_device() == "cuda"
        score = partial(score_speech, self.model, self.candidates)
        self._score_batch = SharedBatches(score) if self._on_gpu else score
        # Once it has freed a block this large, glibc keeps the memory of one clip for the next.
        # Fetching its pages anew each time took a tenth of the time of the classic systems.
        bytes(_LARGE_BLOCK_BYTES)

    def answers(
        self, recordings: Iterable[Recording | AudioError], count: int | None, workers: int
    ) -> Iterator[Identification | AudioError]:
        """Each recording's answer or error, in order. ``count`` is their number, if it is known."""
        threads = max(workers, _GPU_THREADS) if self._on_gpu else workers
        threads = min(threads, count or threads)
        answer = partial(self._answer_or_error, threads=max(1, workers // threads))
        try:
            yield from map_lazily(
                answer, recordings, threads, _ahead if threads > 1 else lambda _: 1
            )
        finally:
            self._stop.set()

    def _answer_or_error(
        self, recording: Recording | AudioError, threads: int
    ) -> Identification | AudioError:
        if isinstance(recording, AudioError):
            return recording
        with one_blas_thread:
            # After a wrong header or bad damage, reading it all gives what there is, or the cause.
            with suppress(AudioError, OSError):
                if not (self.timeline or self.thorough) and (parts := cut_stretches(recording)):
                    answer = self._sample(parts, threads)
                    # The detector tells stray false alarms from speech best with all the context.
                    if not 0 < answer.speech_seconds < _STRAY_SECONDS:
                        return answer
            try:
                return self._conclude(*self._read(recording, threads))
            except AudioError as error:
                return error

    def _sample(self, stretches: list[Recording], threads: int) -> Identification:
        """Score stretches from all over a recording, until the answer is settled."""
        segments: list[Segment] = []
        parts: list[Identification] = []
        for group in rounds(stretches):
            for own, warnings in map_lazily(self._read, group, threads):
                segments += own
                parts.append(self._conclude(own, warnings))
            segments.sort(key=lambda segment: segment.spans[0, 0])
            answer = self._conclude(segments, [each for part in parts for each in part.warnings])
            if is_settled(answer, parts, len(stretches)):
                break
        # Every stretch warns of other tracks, so any other warning is about damage.
        is_damaged = any(part.warnings != parts[0].warnings for part in parts)
        return replace(
            answer,
            speech_seconds=answer.scored_seconds * (len(stretches) / len(parts)),
            warnings=[*answer.warnings, _SAMPLED_DAMAGE] if is_damaged else answer.warnings,
        )

    def _read(self, recording: Recording, threads: int = 1) -> tuple[list[Segment], list[str]]:
        """All its segments, and its warnings."""
        warnings: list[str] = []
        sessions = recording.sessions(self.model.audio, warnings.append, self._stop)
        batches = iter(lambda: list(islice(sessions, _BATCH_SESSIONS * threads)), [])
        first = next(batches, [])
        # A clip cannot be shared out, so the encoder gets the spare threads itself.
        shared = 1 if is_clip(first) else threads
        spread = partial(map_lazily, threads=shared) if shared > 1 else map
        segmenter = Segmenter(self.model, self.candidates, partial(self._score, spread), spread)
        with use_threads(min(threads // shared, _MOST_ENCODER_THREADS)):
            # With one more thread, the next batch is read while this one is scored.
            in_turn = partial(map_lazily, threads=1) if shared > 1 else map
            for _ in in_turn(segmenter.add, chain([first], batches)):
                pass
            segments = segmenter.segments()
        if self._stop.is_set():
            raise CancelledError
        return segments, warnings

    def _score(self, spread: Callable, speech: Sequence[Speech]) -> list[Segment]:
        def score(batch: Sequence[Speech]) -> list[Segment]:
            if self._stop.is_set():
                raise CancelledError
            return self._score_batch(batch)

        batches = [speech] if self._on_gpu and speech else [[each] for each in speech]
        return list(chain.from_iterable(spread(score, batches)))

    def _conclude(self, segments: list[Segment], warnings: list[str]) -> Identification:
        answer = conclude(
            self.model.calibration,
            segments,
            self.candidates,
            timeline=self.timeline,
            max_seconds=self.max_seconds,
        )
        return replace(answer, warnings=list(dict.fromkeys(warnings)))


def _ahead(recording: Recording | AudioError) -> int:
    is_file = isinstance(recording, AudioError) or isinstance(recording.source, str | os.PathLike)
    return _FILES_AHEAD if is_file else _ARRAYS_AHEAD
