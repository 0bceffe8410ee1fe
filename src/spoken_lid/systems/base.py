"""What a system is made of, before and after training."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from spoken_lid.core.arrays import Array
from spoken_lid.core.cache import Record
from spoken_lid.core.storage import Stored
from spoken_lid.stages import FrontEnd, Scorer, Vectorizer


@dataclass(frozen=True)
class Recipe:
    """A system's untrained stages. A function from `Parameters` to this defines the system.

    Making a recipe reads no file, since the pipeline registry makes them all.
    """

    front_end_name: str
    """Systems that give the same name share one front end. It is no system's own name."""
    make_front_end: Callable[[], FrontEnd]
    vectorizer: Vectorizer | None
    scorers: dict[str, Scorer]
    """Each gives one stream of scores to the fuser. At most one is an `OutputCodes`."""
    few_copies: bool = False
    """Whether its front end is too slow, and too robust, to be worth the usual augmented copies."""


@dataclass
class System(Stored, tag="system"):
    """The trained stages that follow a front end."""

    name: str
    front_end_name: str
    vectorizer: Vectorizer | None
    scorers: dict[str, Scorer]

    def score(self, records: Sequence[Record]) -> Array:
        """(sessions, streams, classes) scores."""
        vectors = self.vectorizer.transform(records) if self.vectorizer else None
        return np.stack([each.score(records, vectors) for each in self.scorers.values()], axis=1)
