"""Whisper's own opinion of the language, as a stream of scores."""

import logging
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from spoken_lid.core.arrays import Array, Matrix, log_softmax
from spoken_lid.core.cache import Record, Records
from spoken_lid.core.fields import learnt
from spoken_lid.core.storage import Stored
from spoken_lid.stages.cross_fitting import cross_fit
from spoken_lid.stages.interfaces import GrowingScorer
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.encoder.languages import (
    find_code,
    language_scores,
    match_classes,
    unpack_codes,
)

logger = logging.getLogger(__name__)

_NAMED_SESSIONS = 1.0  # a class's label counts as this many sessions taken for its language
# A class with no training speech gets no help from the other streams, so Whisper has to carry it.
# With languages hidden in turn, this found most of what Whisper does and took 1% of other speech.
_UNTRAINED_WEIGHT = 3.5


@dataclass
class Confusions(Stored, tag="confusions"):
    """What Whisper takes each class's speech for."""

    totals: Annotated[Array, "languages classes"]
    """Its probabilities, summed over each class's sessions."""
    matches: Annotated[Array, "classes"]
    """The index of each class's own language among Whisper's, or -1."""
    memberships: Annotated[Array, "languages classes"]
    """How far each language counts for a class, from 0 to 1."""

    @classmethod
    def of(cls, totals: Array, matches: Array) -> Self:
        """A class that Whisper lacks gets its share of the languages that Whisper takes it for.

        So Frisian gets all of Dutch in a model without Dutch, and a part of it otherwise.
        """
        named = np.arange(len(totals))[:, None] == matches
        counts = totals + _NAMED_SESSIONS * named + 1e-4
        counts /= counts.sum(axis=0)
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), counts.max(axis=0))
        return cls(totals, matches, np.where(matches >= 0, named, shares).astype(np.float32))

    def score(self, scores: Array, as_odds: bool) -> Array:
        """(sessions, classes) from Whisper's (sessions, languages) log-probabilities."""
        odds = _log_odds(scores, self.memberships)
        surprise = np.logaddexp(0, odds)  # −log(1 − p)
        untrained = (self.matches >= 0) & ~self.totals.any(axis=0)
        return (odds if as_odds else odds - surprise) + _UNTRAINED_WEIGHT * untrained * surprise


@dataclass
class WhisperScores(GrowingScorer, tag="whisper_scores"):
    """Whisper's log-probability of each class's language, or its log-odds against all the others.

    If Whisper lacks every class, every score is 0.
    """

    absolute = True
    as_odds: bool = True
    """Odds show an unknown language better; among very many, probabilities fuse better."""
    classes_: int = learnt()
    confusions_: Confusions | None = learnt()

    def fit_score(self, records: Records, vectors: Matrix | None, sessions: SessionTable) -> Array:
        self.classes_, self.confusions_ = len(sessions.classes), None
        codes, rows = unpack_codes(records[0]), sessions.scorer_rows
        if not codes:
            return self.score(records, vectors)
        scores = language_scores(records)
        matches = _match(scores[rows], codes, sessions[rows])
        if unknown := np.array(sessions.classes)[matches < 0].tolist():
            logger.info("Whisper has no score of its own for %s", ", ".join(unknown))
        if (matches < 0).all():
            return self.score(records, vectors)
        self.confusions_, result = cross_fit(
            sessions,
            rows,
            sessions.calibration_rows,
            lambda mask: Confusions.of(_totals(scores[mask], sessions[mask]), matches),
            lambda confusions, own: confusions.score(scores[own], self.as_odds),
        )
        return result

    def score(self, records: Sequence[Record], vectors: Matrix | None) -> Array:
        if self.confusions_:
            return self.confusions_.score(language_scores(records), self.as_odds)
        return np.zeros((len(records), self.classes_))

    def grown(self, records: Sequence[Record], vectors: Matrix, sessions: SessionTable) -> Self:
        bigger = copy(self)
        bigger.classes_ = len(sessions.classes)
        if self.confusions_:
            scores = language_scores(records)
            totals = _totals(scores, sessions)
            totals[:, : self.classes_] += self.confusions_.totals
            matches = _match(scores, unpack_codes(records[0]), sessions)
            matches[: self.classes_] = self.confusions_.matches
            bigger.confusions_ = Confusions.of(totals, matches)
        return bigger


def _match(scores: Array, codes: list[str], sessions: SessionTable) -> Array:
    """As `match_classes`; a class with no speech to bear its label out goes by the label alone."""
    matches = match_classes(scores, codes, sessions)
    for label in np.setdiff1d(np.arange(len(matches)), sessions.labels):
        if code := find_code(sessions.classes[label], codes):
            matches[label] = codes.index(code)
    return matches


def _totals(scores: Array, sessions: SessionTable) -> Array:
    members = sessions.labels[:, None] == np.arange(len(sessions.classes))
    return (np.exp(scores).T @ members).astype(np.float32)


def _log_odds(scores: Array, members: Array) -> Array:
    probabilities = np.exp(log_softmax(scores))
    return np.log((probabilities @ members + 1e-12) / (probabilities @ (1 - members) + 1e-12))
