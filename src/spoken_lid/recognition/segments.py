"""Scored segments of speech: the evidence that every answer is read from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spoken_lid.audio import Speech
from spoken_lid.core.arrays import Array
from spoken_lid.recognition.candidates import Candidates
from spoken_lid.recognition.model import Model


class Segment(NamedTuple):
    """Some speech that was scored as a whole, without its audio."""

    scores: Array
    """(streams, classes), uncalibrated."""
    seconds: float
    spans: Array
    """(k, 2) start and end, in seconds of the recording, of each piece between its pauses."""
    windows: Sequence["Segment"] = ()


def score_speech(model: Model, candidates: Candidates, batch: Sequence[Speech]) -> list[Segment]:
    scores = model.score_sessions(batch, candidates.allowed) if batch else []
    return [Segment(own, each.seconds, each.spans) for own, each in zip(scores, batch, strict=True)]


def stack(segments: Sequence[Segment]) -> tuple[Array, Array]:
    """(segments, streams, classes) scores and (segments,) seconds, as a calibration takes them."""
    scores, seconds, *_ = zip(*segments, strict=True)
    return np.array(scores), np.array(seconds)
