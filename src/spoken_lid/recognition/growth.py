"""Adding languages, dialects or more speech to a model, without the speech that trained it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from spoken_lid.core.arrays import Array, Matrix
from spoken_lid.core.cache import Records
from spoken_lid.errors import ModelError
from spoken_lid.recognition.confusability import similarities
from spoken_lid.recognition.model import Model
from spoken_lid.stages import Scorer, Vectorizer
from spoken_lid.stages.interfaces import GrowingScorer
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.base import System

if TYPE_CHECKING:
    import pandas as pd

# The shares of other languages' speech that an added one may take, and the nats by which its prior
# may fall short of the largest for that. About half of what it takes was not recognised before.
_MOST_OF_ONE = 0.1
_MOST_OF_ALL = 0.005
_HANDICAPS = np.arange(0, 4.1, 0.25)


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


def grow(model: Model, records: Mapping[str, Records], sessions: SessionTable) -> Model:
    """A `growing_part` that has also learnt these sessions, from each front end's records of them.

    The sessions' classes begin with the model's. To this user their languages are not rare, so each
    gets the largest prior at which it does the known languages no more than a little harm.
    """
    systems = [_grown(each, records[each.front_end_name], sessions) for each in model.systems]
    calibration = model.calibration.extended(sessions)
    grown = replace(model, systems=systems, calibration=calibration, growth=calibration)
    if model.prior is None or model.confusability is None:
        return grown
    own = np.array(sessions.target_names)[np.unique(sessions.targets)].tolist()
    weights, raised = max(model.prior.values()) * np.exp(-_HANDICAPS), {}
    for name, taken in shares_taken(grown, dict.fromkeys(own, weights)):
        is_harmless = (taken.max() <= _MOST_OF_ONE) & (overall(grown, taken) <= _MOST_OF_ALL)
        weight = next(iter(weights[is_harmless.to_numpy()]), weights[-1])
        raised[name] = max(float(weight), model.prior.get(name, 0))
    return replace(grown, prior=model.prior | raised)


def shares_taken(model: Model, rivals: Mapping[str, Array]) -> Iterator[tuple[str, "pd.DataFrame"]]:
    """Each rival, with the estimated share of each other language's speech that it takes.

    A rival comes with some weights that its prior might have, and gets a column for each.
    """
    import pandas as pd

    assert model.prior is not None and model.confusability is not None
    targets = model.calibration.targets
    similar = similarities(model.systems, model.calibration.class_targets)
    table = pd.DataFrame(similar, targets, targets)
    for rival, weights in rivals.items():
        own = table[rival].drop([*rivals]).dropna()
        advantages = np.log(weights[:, None] / [model.prior[name] for name in own.index])
        shares = model.confusability.shares_taken(dict(own), advantages, table[rival][rival])
        yield rival, pd.DataFrame(shares.T, own.index)


def overall(model: Model, shares: "pd.DataFrame") -> Array:
    """(columns,) the mean of `shares_taken`, in which each language weighs as its prior does."""
    assert model.prior is not None
    weights = np.array([model.prior[name] for name in shares.index])
    return weights @ shares.to_numpy() / (weights.sum() or 1)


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


def _grown(system: System, records: Records, sessions: SessionTable) -> System:
    vectors = _LazyVectors(system.vectorizer, records) if system.vectorizer else None
    scorers: dict[str, Scorer] = {
        name: scorer.grown(records, vectors, sessions)
        for name, scorer in system.scorers.items()
        if isinstance(scorer, GrowingScorer)
    }
    return replace(system, scorers=scorers)
