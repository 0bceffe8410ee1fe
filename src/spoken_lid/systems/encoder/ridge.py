"""Ridge regression to each class. Models of format 1 hold it, but it is no longer trained."""

from collections.abc import Sequence
from typing import Annotated

from spoken_lid.core.arrays import Array, Matrix
from spoken_lid.core.cache import Record, Records
from spoken_lid.scoring.detectors import Detectors
from spoken_lid.stages import Scorer
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.encoder.pooling import PooledLayers


class RidgeCodes(Scorer, tag="ridge_codes"):
    vectorizer: PooledLayers | None
    """Its own pooling of a lower layer, or None to take the system's vectors."""
    weights_: Annotated[Array, "dimensions classes"]
    detectors_: Detectors

    def fit_score(self, records: Records, vectors: Matrix, sessions: SessionTable) -> Array:
        raise TypeError("RidgeCodes only scores: OutputCodes and Resemblance do its work")

    def score(self, records: Sequence[Record], vectors: Matrix) -> Array:
        inputs = self.vectorizer.transform(records) if self.vectorizer else vectors
        return self.detectors_.score(inputs @ self.weights_)
