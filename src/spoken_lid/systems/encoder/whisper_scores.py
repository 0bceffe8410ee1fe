"""Whisper's own opinion of the language, as a stream of scores."""

import logging
from collections.abc import Sequence
from typing import Annotated

import numpy as np

from spoken_lid.core.arrays import Array, Matrix, log_softmax
from spoken_lid.core.cache import Record, Records
from spoken_lid.stages import Scorer
from spoken_lid.stages.cross_fitting import cross_fit
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.encoder.languages import language_scores, match_classes, unpack_codes

logger = logging.getLogger(__name__)


class WhisperScores(Scorer, tag="whisper_scores"):
    """The log-odds of each class's language against all the others that Whisper knows.

    A class that Whisper lacks is credited with the languages that Whisper takes it for, so that
    Frisian does not lose to Dutch. If it lacks them all, every score is 0.
    """

    absolute = True
    classes_: int
    members_: Annotated[Array, "languages classes"] | None

    def fit_score(self, records: Records, vectors: Matrix | None, sessions: SessionTable) -> Array:
        self.classes_, self.members_ = len(sessions.classes), None
        codes, rows = unpack_codes(records[0]), sessions.scorer_rows
        if not codes:
            return self.score(records, vectors)
        scores = language_scores(records)
        matches = match_classes(scores[rows], codes, sessions[rows])
        if unknown := np.array(sessions.classes)[matches < 0].tolist():
            logger.info("Whisper has no score of its own for %s", ", ".join(unknown))
        if (matches < 0).all():
            return self.score(records, vectors)
        self.members_, result = cross_fit(
            sessions,
            rows,
            sessions.calibration_rows,
            lambda mask: _memberships(scores[mask], sessions.labels[mask], matches),
            lambda members, own: _log_odds(scores[own], members),
        )
        return result

    def score(self, records: Sequence[Record], vectors: Matrix | None) -> Array:
        if self.members_ is None:
            return np.zeros((len(records), self.classes_))
        return _log_odds(language_scores(records), self.members_)


def _memberships(scores: Array, labels: Array, matches: Array) -> Array:
    """(Whisper's languages, classes) how far each language counts for a class, from 0 to 1."""
    heard = np.exp(scores).T @ (labels[:, None] == np.arange(len(matches))) + 1e-3
    named = np.arange(scores.shape[1])[:, None] == matches
    return np.where(matches >= 0, named, heard / heard.max(axis=0))


def _log_odds(scores: Array, members: Array) -> Array:
    probabilities = np.exp(log_softmax(scores))
    return np.log((probabilities @ members + 1e-12) / (probabilities @ (1 - members) + 1e-12))
