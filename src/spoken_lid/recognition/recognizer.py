"""A trained model, as users meet it: load, identify, save."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any, Self

from spoken_lid.audio import Source
from spoken_lid.audio.recording import Recording
from spoken_lid.core import storage
from spoken_lid.core.arrays import Array
from spoken_lid.core.files import AnyPath, check_destination
from spoken_lid.errors import AudioError, ModelError, ParameterError
from spoken_lid.recognition.candidates import Priors
from spoken_lid.recognition.embeddings import Embedder, Embedding
from spoken_lid.recognition.following import Follower
from spoken_lid.recognition.identification import Identification
from spoken_lid.recognition.inference import Inference
from spoken_lid.recognition.listening import Listener
from spoken_lid.recognition.model import Model
from spoken_lid.recognition.ready import DEFAULT_MODEL, model_path
from spoken_lid.recognition.sources import list_recordings
from spoken_lid.recognition.threads import thread_count


class Recognizer:
    """Tells which of its languages is spoken in a recording. Threads may share one.

    Examples
    --------
    >>> recognizer = Recognizer.load("languages.model")
    >>> recognizer.identify("call.wav").language
    'de'
    """

    def __init__(self, model: Model) -> None:
        self.model = model

    @classmethod
    def load(cls, path: AnyPath = DEFAULT_MODEL, *, prepare: bool = True) -> Self:
        """Open a model file, or the ready model named "ready", "ready-fast" or "ready-best".

        With ``prepare=False``, its encoders are not fetched until it is first given audio.
        """
        model = storage.load(model_path(path), _import_system)
        if not isinstance(model, Model):
            raise ModelError(f"{path}: holds one stage of a pipeline, not a whole model")
        recognizer = cls(model)
        if prepare:
            recognizer.prepare()
        return recognizer

    def prepare(self, folder: Path | None = None) -> None:
        """Fetch and check every encoder of the model, so that no answer waits for a download.

        With ``folder``, also copy them there, as ``spoken-lid download --to`` does.
        """
        for front_end in self.model.front_ends.values():
            front_end.prepare(folder)

    def save(self, path: AnyPath) -> None:
        """Write the model to a file. It may replace another model, but nothing else."""
        check_destination(path, replaceable=storage.is_stored)
        storage.save(self.model, path)

    @property
    def languages(self) -> list[str]:
        """The labels that the model tells apart, sorted."""
        return self.model.calibration.targets

    def use_phone_strings(self, paths: Sequence[str]) -> None:
        """For a model trained on imported phone strings: the files that hold new recordings'."""
        imported = []
        for front_end in self.model.front_ends.values():
            for each in getattr(front_end, "sets", []):
                from spoken_lid.systems.phones.imported import ImportedStrings  # loads Numba

                imported += [each] if isinstance(each, ImportedStrings) else []
        if paths and not imported:
            raise ParameterError("this model decodes its own phones, so it takes no phone strings")
        for each in imported:
            each.use(paths)

    def identify(
        self,
        audio: Source | Recording,
        sample_rate: int | None = None,
        *,
        channel: int | None = None,
        track: int | None = None,
        encoding: str | None = None,
        languages: Iterable[str] | None = None,
        priors: Priors | None = None,
        closed_set: bool = False,
        unknown_prior: float | None = None,
        timeline: bool = False,
        max_seconds: float | None = None,
        thorough: bool = False,
        workers: int | None = None,
    ) -> Identification:
        """Tell the language of one recording. Raises `AudioError` if it cannot be read.

        Parameters
        ----------
        audio
            A path, a file's bytes, an open file, a Hugging Face audio value, a `Recording`, or
            (samples,) or (samples, channels) at ``sample_rate``.
        channel
            Counted from 0. None mixes them.
        track
            Counted from 0 among a file's audio tracks. None is its default one.
        encoding
            Of headerless audio at ``sample_rate``: "s16le", "f32le", "mulaw" or "alaw".
        languages
            The only candidates, as labels, codes or English names. This rules "unknown" out,
            unless it is listed too, for speech in any other language.
        priors
            Probabilities of some candidates or, if they add up to more than 1, weights. They
            replace the model's own prior, as does "flat", which gives all the same chance.
        closed_set
            Never answer "unknown".
        unknown_prior
            The probability, before any audio, that speech is in none of the candidates.
        timeline
            Also give the language at each moment. All of a long recording is then heard.
        max_seconds
            Give a timeline whose spans are cut, at pauses, to at most this length.
        thorough
            Hear all of a long recording, and not just stretches until the answer is settled.
        workers
            Threads. None is one a core.
        """
        (result,) = self.identify_many(
            [
                _recording(
                    audio, sample_rate=sample_rate, channel=channel, track=track, encoding=encoding
                )
            ],
            languages=languages,
            priors=priors,
            closed_set=closed_set,
            unknown_prior=unknown_prior,
            timeline=timeline,
            max_seconds=max_seconds,
            thorough=thorough,
            workers=workers,
        )
        if isinstance(result, AudioError):
            raise result
        return result

    def identify_many(
        self,
        recordings: Iterable[Source | Recording],
        *,
        languages: Iterable[str] | None = None,
        priors: Priors | None = None,
        closed_set: bool = False,
        unknown_prior: float | None = None,
        timeline: bool = False,
        max_seconds: float | None = None,
        thorough: bool = False,
        workers: int | None = None,
    ) -> Iterator[Identification | AudioError]:
        """`identify` each recording, and yield the answers in order as they become ready.

        A recording that cannot be read yields its error, and the rest go on. ``recordings`` is
        drawn from only a little ahead of the answers, so it may be endless. A DataFrame or a
        ``datasets.Dataset`` is read as a manifest, and gets an answer for each row.
        """
        candidates = self.model.candidates(
            languages=languages, priors=priors, closed_set=closed_set, unknown_prior=unknown_prior
        )
        if max_seconds is not None and not max_seconds >= 1:
            raise ParameterError(f"max_seconds must be at least 1, not {max_seconds}")
        items, count = list_recordings(recordings)
        self.prepare()
        timeline = timeline or max_seconds is not None
        inference = Inference(self.model, candidates, timeline, max_seconds, thorough)
        return inference.answers(items, count, thread_count(workers))

    def embed(
        self,
        audio: Source | Recording,
        sample_rate: int | None = None,
        *,
        channel: int | None = None,
        track: int | None = None,
        encoding: str | None = None,
        workers: int | None = None,
    ) -> Array | None:
        """A recording's language vector, of length 1, or None if it holds no speech.

        The dot product of two is higher if they are in one language, whether or not the model
        knows it. Only one model's vectors can be compared. The arguments are `identify`'s.
        """
        recording = _recording(
            audio, sample_rate=sample_rate, channel=channel, track=track, encoding=encoding
        )
        (result,) = self.embed_many([recording], workers=workers)
        if isinstance(result, AudioError):
            raise result
        return result

    def embed_many(
        self, recordings: Iterable[Source | Recording], *, workers: int | None = None
    ) -> Iterator[Array | AudioError | None]:
        """`embed` each recording, in the way of `identify_many`."""
        items, count = list_recordings(recordings)
        results = Embedder(self.model).embeddings(items, count, thread_count(workers))
        return (each.vector if isinstance(each, Embedding) else each for each in results)

    def listen(self, sample_rate: int, **candidates: Any) -> Listener:
        """Start on live audio, for answers about all of it so far.

        The keywords are `identify`'s ``languages``, ``priors``, ``closed_set`` and
        ``unknown_prior``.
        """
        self.prepare()
        return Listener(self.model, sample_rate, self.model.candidates(**candidates))

    def follow(self, sample_rate: int, **candidates: Any) -> Follower:
        """As `listen`, but about the latest speech only, and with bounded work for each result."""
        self.prepare()
        return Follower(self.model, sample_rate, self.model.candidates(**candidates))


def identify(
    audio: Source | Recording,
    sample_rate: int | None = None,
    *,
    model: AnyPath = DEFAULT_MODEL,
    **options: Any,
) -> Identification:
    """`Recognizer.identify` with a ready model, or with ``model``. It stays loaded between calls.

    Examples
    --------
    >>> spoken_lid.identify("call.m4a").language
    'de'
    """
    path = model_path(model)
    return _loaded(path, storage.read_header(path)["sha256"]).identify(
        audio, sample_rate, **options
    )


def _recording(audio: Source | Recording, **given: Any) -> Recording:
    recording = audio if isinstance(audio, Recording) else Recording(audio)
    return replace(recording, **{key: each for key, each in given.items() if each is not None})


def _import_system(tag: str) -> None:
    """Import no more systems than a model needs, since some take the slow import of Numba."""
    modules = {
        "encoder_front_end": "encoder.recipes",
        "bottleneck_front_end": "bottleneck.recipes",
        "phone_front_end": "phones.recipes",
    }
    import_module(f"spoken_lid.systems.{modules.get(tag, 'registry')}")


@lru_cache(maxsize=2)
def _loaded(path: Path, _checksum: str) -> Recognizer:
    return Recognizer.load(path, prepare=False)
