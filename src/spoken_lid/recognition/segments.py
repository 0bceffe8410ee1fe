"""Scored segments of speech: the evidence that every answer is read from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spoken_lid.audio import Speech
from spoken_lid.core.arrays import Array
from spoken_lid.recognition.candidates import Candidates
from spoken_lid.recognition.model import Model

_LEVEL_SECONDS = 0.1


class Segment(NamedTuple):
    """Some speech that was scored as a whole, without its audio."""

    scores: Array
    """(streams, classes), uncalibrated."""
    seconds: float
    """Of the speech that was scored."""
    spans: Array
    """(k, 2) start and end, in seconds of the recording, of the speech that it stands for."""
    levels: Array
    """(steps, 2) time in the recording and power, by which short pauses are found."""


def score_speech(model: Model, candidates: Candidates, batch: Sequence[Speech]) -> list[Segment]:
    if not batch:
        return []
    scores = model.score_sessions(batch, candidates.compared)
    return [
        Segment(own, speech.seconds, speech.spans, _levels(speech))
        for own, speech in zip(scores, batch, strict=True)
    ]


def stack(segments: Sequence[Segment]) -> tuple[Array, Array]:
    """(segments, streams, classes) scores and (segments,) seconds, as a calibration takes them."""
    scores, seconds, *_ = zip(*segments, strict=True)
    return np.array(scores), np.array(seconds)


def _levels(speech: Speech) -> Array:
    size = round(_LEVEL_SECONDS * speech.sample_rate)
    power = np.square(speech.samples[: len(speech.samples) // size * size]).reshape(-1, size)
    times = recording_times(speech, (np.arange(len(power)) + 0.5) * _LEVEL_SECONDS)
    return np.column_stack([times, power.mean(axis=1)])


def recording_times(speech: Speech, times: Array) -> Array:
    """Seconds of the speech as seconds of its recording."""
    lengths = np.diff(speech.spans).ravel()
    pieces = np.searchsorted(lengths.cumsum()[:-1], times)
    return times + (speech.spans[:, 1] - lengths.cumsum())[pieces]
