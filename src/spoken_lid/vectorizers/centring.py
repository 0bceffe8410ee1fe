"""The last step of a dense vectorizer: remove the training mean, and scale to unit length."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np

from spoken_lid.core.arrays import Array, Matrix, chunks
from spoken_lid.core.cache import Record, Records
from spoken_lid.stages import Vectorizer
from spoken_lid.stages.session_table import SessionTable

_SESSIONS_AT_ONCE = 128


class CentredVectorizer(Vectorizer):
    """Sparse vectors are only scaled, since centring would fill them."""

    mean_: Annotated[Array, "dimensions"]

    @abstractmethod
    def raw_vectors(self, records: Sequence[Record]) -> Matrix:
        """A new (sessions, dimensions) float32 matrix."""

    def fit(self, records: Records, sessions: SessionTable) -> Self:
        self.mean_ = self.mean_vector(records)
        return self

    def mean_vector(self, records: Records) -> Array:
        parts = chunks(len(records), _SESSIONS_AT_ONCE)
        total = sum(self.raw_vectors(records[part]).sum(axis=0) for part in parts)
        return np.asarray(total / len(records), np.float32)

    def transform(self, records: Sequence[Record]) -> Matrix:
        vectors = self.raw_vectors(records)
        if isinstance(vectors, np.ndarray):
            vectors -= self.mean_
            vectors /= np.sqrt(np.vecdot(vectors, vectors) + 1e-20)[:, None]
        else:
            lengths = np.sqrt(vectors.multiply(vectors).sum(axis=1))
            vectors.data /= np.repeat(lengths, np.diff(vectors.indptr))
        return vectors
