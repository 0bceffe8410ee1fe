"""Adding languages, dialects or more speech to a model, without the speech that trained it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from spoken_lid.core.arrays import Array, Matrix
from spoken_lid.core.cache import Records
from spoken_lid.errors import ModelError
from spoken_lid.recognition.model import Model
from spoken_lid.stages import Scorer, Vectorizer
from spoken_lid.stages.interfaces import GrowingScorer
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.base import System


def growing_part(model: Model) -> Model:
    """The model with only the scorers that can grow, under the calibration fitted for them."""
    if model.growth is None:
        raise ModelError(
            "this model cannot learn more: --from takes a ready model, or one with encoder_vsm "
            "that was trained by version 0.2 or later; train again with all of the audio"
        )
    systems = [replace(system, scorers=_growing(system)) for system in model.systems]
    systems = [system for system in systems if system.scorers]
    front_ends = {each.front_end_name: model.front_ends[each.front_end_name] for each in systems}
    return replace(model, systems=systems, front_ends=front_ends, calibration=model.growth)


def grow(
    model: Model, records: Mapping[str, Records], sessions: SessionTable, boost: float
) -> Model:
    """A `growing_part` that has also learnt these sessions, from each front end's records of them.

    The sessions' classes begin with the model's.
    """
    systems = [_grown(s, records[s.front_end_name], sessions, boost) for s in model.systems]
    calibration = model.calibration.extended(sessions)
    # To this user, the languages that they bring are not rare.
    own = set(np.array(sessions.target_names)[sessions.targets])
    prior = model.prior and {name: x for name, x in model.prior.items() if name not in own}
    return replace(model, systems=systems, calibration=calibration, growth=calibration, prior=prior)


def _growing(system: System) -> dict[str, Scorer]:
    return {name: each for name, each in system.scorers.items() if isinstance(each, GrowingScorer)}


@dataclass
class _LazyVectors:
    """The rows of a matrix, made when they are asked for, so that memory stays flat."""

    vectorizer: Vectorizer
    records: Records

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, rows: slice | Array) -> Matrix:
        return self.vectorizer.transform(self.records[rows])


def _grown(system: System, records: Records, sessions: SessionTable, boost: float) -> System:
    vectors = _LazyVectors(system.vectorizer, records) if system.vectorizer else None
    scorers: dict[str, Scorer] = {
        name: scorer.grown(records, vectors, sessions, boost)
        for name, scorer in system.scorers.items()
        if isinstance(scorer, GrowingScorer)
    }
    return replace(system, scorers=scorers)
