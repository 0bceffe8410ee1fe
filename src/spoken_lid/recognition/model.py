"""A trained model: systems, the front ends that they share, and their calibration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spoken_lid.audio import Speech
from spoken_lid.core.arrays import Array, log_softmax
from spoken_lid.core.cache import Record
from spoken_lid.core.storage import Stored
from spoken_lid.parameters.audio import AudioSettings
from spoken_lid.recognition.card import ModelCard
from spoken_lid.scoring.calibration import Calibration
from spoken_lid.stages import FrontEnd
from spoken_lid.systems.base import System


@dataclass
class Model(Stored, tag="model"):
    """What a model file holds."""

    audio: AudioSettings
    target: str
    """Whether it tells each "language" or each "dialect" apart."""
    front_ends: dict[str, FrontEnd]
    systems: list[System]
    calibration: Calibration
    parameters: dict[str, Any]
    """Those of its training, for the record, without any that name a place."""
    warnings: list[str]
    """What every user of the model should be told, such as that it learnt synthetic speech."""
    card: ModelCard | None = None
    """None for a model saved in format 1."""
    growth: Calibration | None = None
    """The calibration of the `GrowingScorer` streams alone, which a grown model takes over."""
    ask_below: float | None = None
    """If set, the second of two like systems hears only the sessions whose likeliest language is
    less probable than this when the first system's scores stand in for its own."""

    def score_sessions(self, batch: Sequence[Speech], allowed: Array | None = None) -> Array:
        """(sessions, streams, classes) uncalibrated scores. Each front end runs once.

        ``allowed`` masks the targets that may be the answer. Only doubt among those counts for
        ``ask_below``.
        """
        if self.ask_below is None:
            return self._score(self.systems, batch)
        first = self._score(self.systems[:1], batch)
        second = first.copy()
        seconds = np.array([each.seconds for each in batch])
        unsure = np.flatnonzero(self.is_unsure(first, seconds, allowed))
        if len(unsure):
            second[unsure] = self._score(self.systems[1:], [batch[row] for row in unsure.tolist()])
        return np.concatenate([first, second], axis=1)

    def is_unsure(self, first: Array, seconds: Array, allowed: Array | None = None) -> Array:
        """(sessions,) mask of those that need a second opinion, from the first system's scores."""
        fused = self.calibration.log_likelihoods(np.concatenate([first, first], axis=1), seconds)
        fused = fused if allowed is None else fused[:, allowed]
        return np.exp(log_softmax(fused).max(axis=1)) < (self.ask_below or 0)

    def _score(self, systems: list[System], batch: Sequence[Speech]) -> Array:
        names = dict.fromkeys(system.front_end_name for system in systems)
        records = {name: self.front_ends[name].transform(batch) for name in names}
        return score_records(systems, records)


def score_records(systems: list[System], records: Mapping[str, Sequence[Record]]) -> Array:
    """(sessions, streams, classes) uncalibrated scores, from each front end's records."""
    streams = [system.score(records[system.front_end_name]) for system in systems]
    return np.concatenate(streams, axis=1).astype(float)
