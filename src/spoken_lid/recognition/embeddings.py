"""A recording's language vector, in which the cosine follows the language and not the voice."""

import heapq
import itertools
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np

from spoken_lid.audio import Recording, Speech
from spoken_lid.core.arrays import Array, current_device, use_threads
from spoken_lid.core.cache import Record
from spoken_lid.errors import AudioError, ModelError
from spoken_lid.recognition.cascade import Cascade
from spoken_lid.recognition.growth import growing_part
from spoken_lid.recognition.model import Model, score_records
from spoken_lid.recognition.stretches import cut_stretches, rounds
from spoken_lid.recognition.threads import map_lazily, one_blas_thread
from spoken_lid.scoring.cosine import CosineScorer
from spoken_lid.scoring.whitened_means import WhitenedMeans, unit_rows

DIMENSIONS = 4096
_SPAN_WEIGHT = 1.2
_MOST_SESSIONS = 5
_STEPS = 2  # of a cascade; the later ones are slow


class Embedding(NamedTuple):
    """What was heard of a recording. With no speech, the first two are None."""

    vector: Array | None
    """(DIMENSIONS,) float32, of length 1."""
    closest: str | None
    """The likeliest of the model's languages."""
    warnings: list[str]


class Embedder:
    """Joins the whitened vectors of a model's cosine scorers, and projects them."""

    def __init__(self, model: Model) -> None:
        scorers = (each for system in model.systems for each in system.scorers.values())
        if model.growth is None or not any(isinstance(each, CosineScorer) for each in scorers):
            raise ModelError(
                "this model gives no language vectors; use a ready model, or one with "
                "encoder_vsm that was trained by version 0.2 or later"
            )
        self.model = model = growing_part(model)
        self.systems, self.calibration = model.systems, model.calibration
        if isinstance(self.calibration, Cascade):
            step = self.calibration.without_excerpts().steps[:_STEPS][-1]
            self.systems, self.calibration = self.systems[: step.system + 1], step.calibration
        names = [system.front_end_name for system in self.systems]
        self.front_ends = {name: model.front_ends[name] for name in names}
        self._candidates = model.candidates()

    def embeddings(
        self, recordings: Iterable[Recording | AudioError], count: int | None, workers: int
    ) -> Iterator[Embedding | AudioError]:
        """Each recording's result or error, in order. ``count`` is their number, if it is known."""
        for front_end in self.front_ends.values():
            front_end.prepare()
        threads = min(workers, count or workers) if current_device() == "cpu" else 1
        stop = threading.Event()
        try:
            yield from map_lazily(
                partial(self._hear, workers // threads, stop), recordings, threads
            )
        finally:
            stop.set()

    def vectors(self, records: Mapping[str, Sequence[Record]]) -> Array:
        """(sessions, DIMENSIONS) from each front end's records."""
        parts = []
        for system in self.systems:
            own = records[system.front_end_name]
            pooled = system.vectorizer.transform(own) if system.vectorizer else None
            for scorer in system.scorers.values():
                if isinstance(scorer, CosineScorer):
                    inputs = scorer.inputs(own, pooled, np.arange(len(own)))
                    whitened = scorer.means_.embed(inputs)
                    parts += [whitened, _SPAN_WEIGHT * whitened @ _span(scorer.means_)]
        return unit_rows(_project(np.hstack(parts)))

    def _hear(
        self, threads: int, stop: threading.Event, recording: Recording | AudioError
    ) -> Embedding | AudioError:
        if isinstance(recording, AudioError):
            return recording
        warnings: list[str] = []
        read = partial(
            Recording.sessions, settings=self.model.audio, warn=warnings.append, stop=stop
        )
        try:
            with one_blas_thread, use_threads(threads):
                sessions = _sample(recording, read)
                warnings = list(dict.fromkeys(warnings))
                if not sessions or stop.is_set():
                    return Embedding(None, None, warnings)
                records = {name: each.transform(sessions) for name, each in self.front_ends.items()}
                seconds = np.array([each.seconds for each in sessions])
                (vector,) = unit_rows(seconds[None] @ self.vectors(records))
                verdict = self.calibration.judge(score_records(self.systems, records), seconds)
        except AudioError as error:
            return error
        closest = (verdict.log_likelihoods + self._candidates.log_priors).argmax()
        return Embedding(vector, self._candidates.labels[closest], warnings)


def _sample(recording: Recording, read: Callable[[Recording], Iterable[Speech]]) -> list[Speech]:
    """A few sessions from anywhere in a recording. Of a long one, only stretches are decoded."""
    sessions: list[Speech] = []
    # After a wrong header or bad damage, reading it all gives what there is, or the cause.
    with suppress(AudioError, OSError):
        for stretches in rounds(cut_stretches(recording)):
            sessions += [speech for stretch in stretches for speech in read(stretch)]
            if len(sessions) >= _MOST_SESSIONS:
                break
    # Multiples of the golden ratio spread the choice evenly, however many sessions are to come.
    ranks = (number * 0.618034 % 1 for number in itertools.count(1))
    return heapq.nsmallest(_MOST_SESSIONS, sessions or read(recording), lambda _: next(ranks))


@lru_cache(maxsize=8)
def _span(means: WhitenedMeans) -> Array:
    """(dimensions, classes) orthonormal directions in which the known languages differ.

    Other languages differ in these too, far more than voices do, so they are counted again.
    """
    return np.linalg.qr(unit_rows(means.means_[means.speakers_ > 0]).T).Q


def _project(vectors: Array) -> Array:
    """A count sketch: each dimension is added to one of fewer, with a random sign.

    That keeps cosines to about 1 / √DIMENSIONS, and needs no matrix in the model.
    """
    signed = np.pad(
        vectors * _signs(vectors.shape[1]), [(0, 0), (0, -vectors.shape[1] % DIMENSIONS)]
    )
    return signed.reshape(len(vectors), -1, DIMENSIONS).sum(axis=1)


@cache
def _signs(count: int) -> Array:
    # NumPy promises that RandomState's numbers never change, and users keep their vectors.
    return np.random.RandomState(0).choice(np.array([-1, 1], np.float32), count)
