"""A trained model, as users meet it: load, identify, save."""

import copy
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from threadpoolctl import threadpool_limits

import spoken_lid.systems.registry  # noqa: F401 (defines every class that a model file may name)
from spoken_lid.audio import SessionCutter, Source, Speech
from spoken_lid.audio.recording import Recording
from spoken_lid.core import storage
from spoken_lid.core.arrays import Array, chunks
from spoken_lid.core.files import AnyPath
from spoken_lid.core.parallel import available_cores
from spoken_lid.errors import AudioError, ModelError, ParameterError
from spoken_lid.recognition.identification import Evidence, Identification, conclude, prior_weights
from spoken_lid.recognition.model import Model
from spoken_lid.recognition.timeline import cut_windows
from spoken_lid.systems.phones.front_end import PhoneFrontEnd
from spoken_lid.systems.phones.imported import ImportedStrings

_BATCH_SECONDS = 120.0
_RECORDINGS_PER_JOB = 16


class Recognizer:
    """Tells which of its languages is spoken in a recording.

    Examples
    --------
    >>> recognizer = Recognizer.load("languages.model")
    >>> recognizer.identify("call.wav").language
    'de'
    """

    def __init__(self, model: Model) -> None:
        self.model = model

    @classmethod
    def load(cls, path: AnyPath) -> Self:
        model = storage.load(path)
        if not isinstance(model, Model):
            raise ModelError(f"{path}: holds one stage of a pipeline, not a whole model")
        return cls(model)

    def save(self, path: AnyPath) -> None:
        storage.check_replaceable(path)
        storage.save(self.model, path)

    @property
    def languages(self) -> list[str]:
        return self.model.calibration.targets

    def use_phone_strings(self, paths: Sequence[str]) -> None:
        """For a model trained on imported phone strings: the files that hold new recordings'."""
        imported = [
            each
            for front_end in self.model.front_ends.values()
            if isinstance(front_end, PhoneFrontEnd)
            for each in front_end.sets
            if isinstance(each, ImportedStrings)
        ]
        if paths and not imported:
            raise ParameterError("this model decodes its own phones, so it takes no phone strings")
        for each in imported:
            each.use(paths)

    def identify(
        self,
        audio: Source,
        sample_rate: int | None = None,
        *,
        channel: int | None = None,
        languages: Iterable[str] | None = None,
        priors: Mapping[str, float] | None = None,
        timeline: bool = False,
    ) -> Identification:
        """Identify a file, or (samples,) or (samples, channels) at ``sample_rate``.

        ``channel`` counts from 0, and None mixes them. ``languages`` narrows the candidates and
        ``priors`` weights them. Raises `AudioError` if the audio cannot be read.
        """
        weights = prior_weights(self.languages, languages, priors)
        (result,) = self._identify([Recording(audio, sample_rate, channel)], weights, timeline)
        if isinstance(result, AudioError):
            raise result
        return result

    def identify_many(
        self,
        recordings: Iterable[AnyPath | Recording],
        *,
        languages: Iterable[str] | None = None,
        priors: Mapping[str, float] | None = None,
        timeline: bool = False,
        workers: int | None = None,
    ) -> Iterator[Identification | AudioError]:
        """`identify` in batches on ``workers`` threads (None: one a core), in input order.

        A recording that cannot be read yields its error, and the rest go on.
        """
        weights = prior_weights(self.languages, languages, priors)
        if isinstance(recordings, str | os.PathLike):
            recordings = [recordings]
        items = [each if isinstance(each, Recording) else Recording(each) for each in recordings]
        workers = workers or available_cores()
        size = max(1, min(_RECORDINGS_PER_JOB, -(-len(items) // workers)))
        jobs = [items[part] for part in chunks(len(items), size)]
        pool = ThreadPoolExecutor(workers)
        try:
            with threadpool_limits(max(1, workers // max(len(jobs), 1))):
                for results in pool.map(lambda job: self._identify(job, weights, timeline), jobs):
                    yield from results
        finally:
            pool.shutdown(cancel_futures=True)

    def listen(
        self,
        sample_rate: int,
        *,
        languages: Iterable[str] | None = None,
        priors: Mapping[str, float] | None = None,
    ) -> "Listener":
        """Start on live audio."""
        return Listener(self.model, sample_rate, prior_weights(self.languages, languages, priors))

    def _identify(
        self, recordings: Sequence[Recording], priors: Array, timeline: bool
    ) -> list[Identification | AudioError]:
        queue = _Queue(self.model)
        outcomes: list[tuple[Evidence, Evidence] | AudioError] = []
        for recording in recordings:
            sessions, windows = Evidence(), Evidence()
            try:
                for speech in recording.sessions(self.model.audio):
                    queue.add([speech], sessions)
                    queue.add(cut_windows(speech) if timeline else [], windows)
                outcomes.append((sessions, windows))
            except AudioError as error:
                outcomes.append(error)
        queue.flush()
        return [
            each
            if isinstance(each, AudioError)
            else conclude(self.model.calibration, each[0], priors, each[1] if timeline else None)
            for each in outcomes
        ]


class Listener:
    """Takes samples as they arrive, and gives the answer so far."""

    def __init__(self, model: Model, sample_rate: int, priors: Array) -> None:
        self._model, self._priors = model, priors
        self._cutter = SessionCutter(model.audio, sample_rate)
        self._finished = Evidence()

    def push(self, samples: Array) -> None:
        """Add (samples,) or (samples, channels)."""
        self._score(self._cutter.push(samples), self._finished)

    def result(self) -> Identification:
        """What `Recognizer.identify` would say of everything pushed so far."""
        evidence = Evidence(*map(copy.copy, vars(self._finished).values()))
        self._score(self._cutter.pending(), evidence)
        return conclude(self._model.calibration, evidence, self._priors)

    def _score(self, sessions: list[Speech], evidence: Evidence) -> None:
        queue = _Queue(self._model)
        queue.add(sessions, evidence)
        queue.flush()


class _Queue:
    """Gathers sessions, of any recordings, into batches that are worth a pass of the model."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.waiting: list[tuple[Speech, Evidence]] = []

    def add(self, sessions: list[Speech], evidence: Evidence) -> None:
        self.waiting += [(speech, evidence) for speech in sessions]
        if sum(speech.seconds for speech, _ in self.waiting) >= _BATCH_SECONDS:
            self.flush()

    def flush(self) -> None:
        waiting, self.waiting = self.waiting, []
        if waiting:
            scores = self.model.score_sessions([speech for speech, _ in waiting])
            for (speech, evidence), own in zip(waiting, scores, strict=True):
                evidence.add(speech, own)
