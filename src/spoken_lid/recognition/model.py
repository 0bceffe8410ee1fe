"""A trained model: systems, the front ends that they share, and their calibration."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spoken_lid.audio import Speech
from spoken_lid.core.arrays import Array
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

    def score_sessions(self, batch: Sequence[Speech]) -> Array:
        """(sessions, streams, classes) uncalibrated scores. Each front end runs once."""
        records = {name: front_end.transform(batch) for name, front_end in self.front_ends.items()}
        streams = [system.score(records[system.front_end_name]) for system in self.systems]
        return np.concatenate(streams, axis=1).astype(float)
