"""Cosine scoring of the states of an encoder's decoder."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from spoken_lid.core.arrays import Array, Matrix
from spoken_lid.core.cache import Record
from spoken_lid.core.fields import learnt
from spoken_lid.scoring.cosine import CosineScorer
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.encoder.pooling import UnitScaler, balanced_sample

_SESSIONS_TO_SCALE = 3000


@dataclass
class DecoderCosineScorer(CosineScorer, tag="decoder_cosine_scorer"):
    """It scores the system's vectors if the encoder turns out to have no decoder."""

    scaler_: UnitScaler | None = learnt()

    def fit_score(
        self, records: Sequence[Record], vectors: Matrix | None, sessions: SessionTable
    ) -> Array:
        self.scaler_ = None
        if "decoder" in records[0]:
            sample = balanced_sample(sessions, sessions.scorer_rows, _SESSIONS_TO_SCALE)
            self.scaler_ = UnitScaler().fit(_states(records[row] for row in sample))
            if len(records) <= _SESSIONS_TO_SCALE:  # or else every fold reads every file again
                records = [{"decoder": record["decoder"]} for record in records]
        return super().fit_score(records, vectors, sessions)

    def inputs(self, records: Sequence[Record], vectors: Matrix, rows: Array) -> Array:
        if self.scaler_ is None:
            return vectors[rows]
        return self.scaler_.transform(_states(records[row] for row in rows))


def _states(records: Iterable[Record]) -> Array:
    return np.array([record["decoder"] for record in records], np.float32)
