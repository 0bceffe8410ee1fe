"""A trained model: systems, the front ends that they share, and their calibration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spoken_lid.audio import Speech
from spoken_lid.core.arrays import Array
from spoken_lid.core.cache import Record
from spoken_lid.core.storage import Stored
from spoken_lid.parameters.audio import AudioSettings
from spoken_lid.recognition.candidates import Candidates
from spoken_lid.recognition.card import ModelCard
from spoken_lid.recognition.cascade import Cascade, Step, excerpt
from spoken_lid.recognition.confusability import Confusability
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
    """None if its training was not recorded."""
    growth: Calibration | None = None
    """The calibration of the `GrowingScorer` streams alone, which a grown model takes over."""
    prior: dict[str, float] | None = None
    """How much each language weighs before anything is heard. None gives all the same chance."""
    unknown_prior: float | None = None
    """The default prior of a language that it lacks. None goes by how many it has."""
    confusability: Confusability | None = None
    """What it takes to estimate the cost of adding a language."""

    def candidates(self, **options: Any) -> Candidates:
        """`Candidates.choose` among its languages, with its own priors as the defaults."""
        return Candidates.choose(
            self.calibration.targets,
            default_prior=self.prior,
            default_unknown=self.unknown_prior,
            **options,
        )

    def score_sessions(self, batch: Sequence[Speech], allowed: Array | None = None) -> Array:
        """(sessions, streams, classes) uncalibrated scores, for the model's ``calibration``.

        ``allowed`` masks the targets that may be the answer. Only doubt among those makes a
        `Cascade` ask its later systems.
        """
        if not isinstance(self.calibration, Cascade):
            return self.score_with(self.systems, batch)

        def score(step: Step, rows: Array) -> Array:
            heard = [excerpt(batch[row], step.excerpt_seconds) for row in rows.tolist()]
            return self.score_with([self.systems[step.system]], heard)

        return self.calibration.ask(score, np.array([each.seconds for each in batch]), allowed)

    def score_with(self, systems: list[System], batch: Sequence[Speech]) -> Array:
        """(sessions, streams, classes) scores of these systems. Each front end runs once."""
        names = dict.fromkeys(system.front_end_name for system in systems)
        records = {name: self.front_ends[name].transform(batch) for name in names}
        return score_records(systems, records)


def score_records(systems: list[System], records: Mapping[str, Sequence[Record]]) -> Array:
    """(sessions, streams, classes) uncalibrated scores, from each front end's records."""
    streams = [system.score(records[system.front_end_name]) for system in systems]
    return np.concatenate(streams, axis=1).astype(float)
