"""The bag of sounds: every recognizer's n-gram frequencies in one vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from spoken_lid.core.arrays import Array, Matrix
from spoken_lid.core.cache import Record, Records
from spoken_lid.core.fields import learnt
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.phones.ngrams import count_matrix, record_blocks
from spoken_lid.vectorizers.centring import CentredVectorizer

_RAREST_WEIGHTED = 1e-5


@dataclass
class BagOfSounds(CentredVectorizer, tag="bag_of_sounds"):
    """``weighting`` is "sqrt", "tfllr" (divide by the root of the mean frequency) or "none"."""

    weighting: str = "sqrt"
    weights_: Annotated[Array, "dimensions"] | None = learnt()

    def fit(self, records: Records, sessions: SessionTable) -> Self:
        self.weights_ = None
        if self.weighting == "tfllr":
            self.weights_ = 1 / np.sqrt(np.maximum(self.mean_vector(records), _RAREST_WEIGHTED))
        return super().fit(records, sessions)

    def raw_vectors(self, records: Sequence[Record]) -> Matrix:
        starts = np.array([block.columns.start for block in record_blocks(records[0])])
        return count_matrix([self._weighted(record, starts) for record in records])

    def _weighted(self, record: Record, starts: Array) -> Record:
        counts, columns = record["counts"], record.get("columns")
        if columns is not None:
            starts = np.unique(np.searchsorted(columns, starts))
            starts = starts[starts < len(counts)]
        totals = np.add.reduceat(counts, starts) + np.float32(1e-20)
        values = counts / np.repeat(totals, np.diff(starts, append=len(counts)))
        if self.weighting == "sqrt":
            np.sqrt(values, out=values)
        elif self.weighting == "tfllr" and self.weights_ is not None:
            values *= self.weights_ if columns is None else self.weights_[columns]
        return record | {"counts": values}
