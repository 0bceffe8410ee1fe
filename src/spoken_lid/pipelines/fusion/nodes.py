import re
from typing import Any

import numpy as np

from spoken_lid.core.arrays import Array
from spoken_lid.core.storage import Stored
from spoken_lid.parameters.audio import AudioSettings
from spoken_lid.parameters.back_end import FusionSettings
from spoken_lid.parameters.root import flatten, nest
from spoken_lid.recognition.model import Model
from spoken_lid.scoring.calibration import Calibration
from spoken_lid.stages import FrontEnd
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.base import System

# A model is passed around, so it does not tell where its maker keeps things.
_PLACES = re.compile(
    r"experiment|data_dir|workers|scheduler|ldc\.|.*\.(path|corpus|labels|strings|models|partitions)$"
)


def stack_scores(*scores: Array) -> Array:
    return np.concatenate(scores, axis=1)


def calibrate(
    absolute: list[bool], scores: Array, sessions: SessionTable, settings: FusionSettings, seed: int
) -> Calibration:
    return Calibration.fit(scores, sessions, sessions.calibration_rows, settings, seed, absolute)


def assemble_model(
    warnings: list[str],
    audio: AudioSettings,
    parameters: dict[str, Any],
    calibration: Calibration,
    *parts: System | FrontEnd,
) -> Model:
    """``parts`` is each system followed by its front end."""
    systems = [part for part in parts if isinstance(part, System)]
    trained = [part for part in parts if isinstance(part, FrontEnd)]
    by_name = dict(zip([system.front_end_name for system in systems], trained, strict=True))
    front_ends = {
        name: front_end.for_identification(_consumers(name, systems))
        for name, front_end in by_name.items()
    }
    kept = nest(
        {key: value for key, value in flatten(parameters).items() if not _PLACES.match(key)}
    )
    target = parameters["corpus"]["target"]
    return Model(audio, target, front_ends, systems, calibration, kept, warnings)


def _consumers(front_end_name: str, systems: list[System]) -> list[Stored]:
    own = [system for system in systems if system.front_end_name == front_end_name]
    stages = [stage for system in own for stage in (system.vectorizer, *system.scorers.values())]
    return [stage for stage in stages if stage is not None]
