"""PPR-LM: one n-gram model for each recognizer and class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from spoken_lid.core.arrays import Array, Matrix, chunks
from spoken_lid.core.cache import Record, Records
from spoken_lid.core.fields import learnt
from spoken_lid.ensemble.balance import centring_biases
from spoken_lid.stages import Scorer
from spoken_lid.stages.cross_fitting import cross_fit
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.phones.ngrams import Block, count_matrix, record_blocks

_SESSIONS_AT_ONCE = 128


@dataclass
class LanguageModels(Scorer, tag="language_models", training_only="smoothing"):
    """The mean log-probability of a session's n-grams, summed over the recognizers.

    Each order is interpolated with the one below, which weighs ``smoothing`` counts a phone.
    """

    smoothing: float
    log_probabilities_: Annotated[Array, "ngrams classes"] = learnt()
    biases_: Annotated[Array, "classes"] | float = learnt()

    def fit_score(self, records: Records, vectors: Matrix | None, sessions: SessionTable) -> Array:
        layout, rows = record_blocks(records[0]), sessions.scorer_rows

        def class_counts(mask: Array) -> Array:
            counted = np.flatnonzero(mask & (sessions.copies != "crop"))  # a crop says nothing new
            members = np.eye(len(sessions.classes))[sessions.labels[counted]]
            total = np.zeros((layout[-1].columns.stop, len(sessions.classes)))
            for part in chunks(len(counted), _SESSIONS_AT_ONCE):
                total += count_matrix(records[counted[part]]).T @ members[part]
            return total

        counts = class_counts(rows)
        self.log_probabilities_, scores = cross_fit(
            sessions,
            rows,
            sessions.calibration_rows,
            # Subtracting the fold's counts reads far fewer records than counting the rest.
            lambda mask: self._estimate(np.maximum(counts - class_counts(rows & ~mask), 0), layout),
            lambda model, own: _score(records[own], model),
        )
        self.biases_ = centring_biases(scores, sessions)
        return scores + self.biases_

    def score(self, records: Sequence[Record], vectors: None) -> Array:
        return _score(records, self.log_probabilities_) + self.biases_

    def _estimate(self, counts: Array, layout: list[Block]) -> Array:
        """(n-grams, classes) log P(last phone | the others), and 0 for all but the top order."""
        log_probabilities = np.zeros(counts.shape, np.float32)
        for block in layout:
            if block.order == 1:
                probabilities = np.full((block.phones, 1), 1 / block.phones)
            own = counts[block.columns].reshape(*[block.phones] * block.order, -1)
            weight = self.smoothing * block.phones
            probabilities = (own + weight * probabilities) / (own.sum(-2, keepdims=True) + weight)
            if block.order == layout[-1].order:
                log_probabilities[block.columns] = np.log(probabilities).reshape(-1, own.shape[-1])
        return log_probabilities


def _score(records: Sequence[Record], log_probabilities: Array) -> Array:
    layout = record_blocks(records[0])
    scores = np.zeros((len(records), log_probabilities.shape[1]))
    for part in chunks(len(records), _SESSIONS_AT_ONCE):
        counts = count_matrix(records[part])
        for block in layout:
            if block.order == layout[-1].order:
                own = counts[:, block.columns]
                lengths = np.maximum(own.sum(axis=1), 1e-6)[:, None]
                scores[part] += own @ log_probabilities[block.columns] / lengths
    return scores
