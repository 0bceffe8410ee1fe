"""Cosine scoring against each class's mean vector, after within-class whitening.

The whitening belongs to no class, and a class is only its mean. So a class can be added later from
its own speech alone, and a model holds no vector of any one recording.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np

from spoken_lid.core.arrays import Array, Matrix, chunks
from spoken_lid.core.cache import Record, Records
from spoken_lid.core.fields import learnt
from spoken_lid.core.parallel import map_threads
from spoken_lid.core.storage import Stored
from spoken_lid.stages.cross_fitting import cross_fit
from spoken_lid.stages.interfaces import GrowingScorer
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.encoder.pooling import UnitScaler, balanced_sample

_SAMPLE_SESSIONS = 3000
_SESSIONS_A_CLASS = 200
_SESSIONS_AT_ONCE = 512
_DIRECTIONS = 128
# Directions with less than this share of the variance within classes are left as they are.
_SHRINKAGE = 1 / 800
_NATS_A_COSINE = 30.0  # about what calibration finds; the dialects of a language add up in nats
# With fewer classes, what a collection's microphones do cannot be told from what its languages do.
_LEAST_CLASSES_IN_A_COLLECTION = 3
_FEW_CLIPS = 15
_CLOSEST_BOOSTED_COSINE = 0.6


@dataclass
class Support(Stored, tag="support"):
    """How well the class means are known, which it takes to add speech to them."""

    voices: Annotated[Array, "classes"]
    """The effective number of speakers behind each mean; 0 for a class with no speech."""
    lengths: Annotated[Array, "classes"]
    """Of the whitened means."""
    boosts: Annotated[Array, "classes"]
    """The share by which each class's cosines are raised; 0 unless it was added later."""
    centre: Annotated[Array, "dimensions"]
    """How far the middle of the classes has moved as they grew. Angles are measured from it."""


class WhitenedMeans(Stored, tag="whitened_means"):
    """Class means in a space where the main ways in which a class varies are scaled down.

    Only the direction of each row of ``directions_`` and ``means_`` counts, so 8 bits hold them.
    """

    directions_: Annotated[Array, "directions dimensions"]
    cuts_: Annotated[Array, "directions"]
    """The share of a vector's extent in each direction that whitening takes away."""
    means_: Annotated[Array, "classes dimensions"]
    support_: Support | None
    """None in a model of format 1."""

    def fit(self, vectors: Array, sessions: SessionTable, count: int = _DIRECTIONS) -> Self:
        from sklearn.utils.extmath import randomized_svd

        weighted = vectors - (_class_shares(sessions).T @ vectors)[sessions.labels]
        weighted *= np.sqrt(_weights(sessions))[:, None]
        _, spreads, directions = randomized_svd(
            weighted, min(count, *weighted.shape), n_iter=1, random_state=0
        )
        floor = _SHRINKAGE * float(np.vdot(weighted, weighted)) + 1e-12
        self.directions_ = _in_bytes(directions)
        self.cuts_ = 1 - np.sqrt(floor / (spreads**2 + floor))
        means = self._whiten(_means_without_collections(vectors, sessions))
        self.means_ = _in_bytes(means)
        lengths, centre = np.linalg.norm(means, axis=1), np.zeros_like(means[0])
        self.support_ = Support(_count_voices(sessions), lengths, np.zeros(len(means)), centre)
        return self

    def grown(self, vectors: Array, sessions: SessionTable, boost: float = 0.0) -> Self:
        """A copy that has heard these sessions too. Classes past the known ones are added.

        The mean of a few clips is a poor one, and its cosines are low for that. So those of a class
        that had no speech are raised by the share ``boost``, and by less as its speech grows.
        A close relative of a known class gets less too, or it would take that class's speech.
        """
        assert self.support_ is not None
        added = len(sessions.classes) - len(self.means_)
        old_voices, new_voices = np.pad(self.support_.voices, (0, added)), _count_voices(sessions)
        old = np.pad(_unit(self.means_) * self.support_.lengths[:, None], [(0, added), (0, 0)])
        voices = old_voices + new_voices
        new = self._whiten(_class_shares(sessions).T @ vectors)
        shares = new_voices / np.maximum(voices, 1e-12)
        means = old + (new - old) * shares[:, None]
        moved = means[voices > 0].mean(axis=0) - old[old_voices > 0].mean(axis=0)
        centre = (self.support_.centre + moved).astype(np.float32)
        clips = np.bincount(sessions.labels[sessions.copies == ""], minlength=len(means))
        first = boost * _FEW_CLIPS / np.maximum(clips, _FEW_CLIPS) * (clips > 0)
        ways = _unit(means - centre)
        nearest = (ways @ ways[old_voices > 0].T).max(axis=1).clip(1e-3)
        first = first.clip(0, np.maximum(_CLOSEST_BOOSTED_COSINE / nearest - 1, 0))
        before = np.pad(self.support_.boosts, (0, added))
        boosts = np.where(old_voices > 0, before * (1 - shares), first)
        bigger = type(self)()
        bigger.directions_, bigger.cuts_ = self.directions_, self.cuts_
        bigger.means_ = _in_bytes(means)
        bigger.support_ = Support(voices, np.linalg.norm(means, axis=1), boosts, centre)
        return bigger

    def score(self, vectors: Array) -> Array:
        """(sessions, classes) scaled cosines.

        A class with no speech gets the median score, as this can say nothing for it.
        """
        centre, means = self._centred_means
        cosines = _unit(self._whiten(vectors) - centre) @ means.T
        if self.support_ is None:
            return cosines
        scores = _NATS_A_COSINE * (1 + self.support_.boosts) * cosines
        heard = self.support_.voices > 0
        return np.where(heard, scores, np.median(scores[:, heard], axis=1, keepdims=True))

    def _whiten(self, vectors: Array) -> Array:
        return vectors - (vectors @ self._unit_directions.T * self.cuts_) @ self._unit_directions

    @cached_property
    def _unit_directions(self) -> Array:
        return _unit(self.directions_)

    @cached_property
    def _centred_means(self) -> tuple[Array | float, Array]:
        if self.support_ is None:
            return 0.0, _unit(self.means_)
        means = _unit(self.means_) * self.support_.lengths[:, None].astype(np.float32)
        return self.support_.centre, _unit(means - self.support_.centre)


@dataclass
class Resemblance(GrowingScorer, tag="resemblance", training_only="on_decoder directions"):
    """`WhitenedMeans` of the decoder's states, where there are any, or of the system's vectors."""

    on_decoder: bool = True
    directions: int = _DIRECTIONS
    """How many directions of variation within classes are whitened."""
    scaler_: UnitScaler | None = learnt()
    means_: WhitenedMeans = learnt()

    def fit_score(self, records: Records, vectors: Matrix | None, sessions: SessionTable) -> Array:
        rows = sessions.scorer_rows
        size = max(_SAMPLE_SESSIONS, _SESSIONS_A_CLASS * len(sessions.classes))
        sample = balanced_sample(sessions, rows, size)
        self.scaler_ = None
        if self.on_decoder and "decoder" in records[0]:
            fewer = balanced_sample(sessions, rows, _SAMPLE_SESSIONS)
            self.scaler_ = UnitScaler().fit(_decoder_states(records[fewer]))
        inputs = self._inputs(records, vectors, sample)

        def fit(mask: Array) -> WhitenedMeans:
            return WhitenedMeans().fit(
                inputs[mask[sample]], sessions[sample[mask[sample]]], self.directions
            )

        def score(means: WhitenedMeans, own: Array) -> Array:
            parts = (own[part] for part in chunks(len(own), _SESSIONS_AT_ONCE))
            return np.vstack([means.score(self._inputs(records, vectors, x)) for x in parts])

        later_rows = sessions.calibration_rows
        self.means_, scores = cross_fit(sessions, rows, later_rows, fit, score, run=map_threads)
        return scores

    def score(self, records: Sequence[Record], vectors: Matrix) -> Array:
        return self.means_.score(self._inputs(records, vectors, np.arange(len(records))))

    def grown(
        self, records: Sequence[Record], vectors: Matrix, sessions: SessionTable, boost: float = 0.0
    ) -> Self:
        bigger = copy(self)
        inputs = self._inputs(records, vectors, np.arange(len(records)))
        bigger.means_ = self.means_.grown(inputs, sessions, boost)
        return bigger

    def _inputs(self, records: Sequence[Record], vectors: Matrix, rows: Array) -> Array:
        if self.scaler_ is None:
            return vectors[rows]
        return self.scaler_.transform(_decoder_states([records[row] for row in rows]))


def _count_voices(sessions: SessionTable) -> Array:
    """(classes,) effective numbers of speakers: 1 / Σ share², over each class's speakers."""
    speakers = sessions.voice_numbers()
    shares = np.zeros((speakers.max() + 1, len(sessions.classes)))
    np.add.at(shares, speakers, _class_shares(sessions))
    squares = np.square(shares).sum(axis=0)
    return np.divide(1, squares, out=np.zeros_like(squares), where=squares > 0)


def _means_without_collections(vectors: Array, sessions: SessionTable) -> Array:
    """(classes, dimensions) least-squares means, with each collection's effect taken out.

    Otherwise a class that was recorded by one collection would draw that collection's other speech.
    """
    classes = len(sessions.classes)
    members = [sessions.labels == label for label in range(classes)]
    for name in [] if sessions.collections is None else np.unique(sessions.collections):
        own = sessions.collections == name
        if not own.all() and len(set(sessions.labels[own])) >= _LEAST_CLASSES_IN_A_COLLECTION:
            members.append(own)
    design = np.array(members, np.float32)
    weighted = design * _weights(sessions)
    normal = (weighted @ design.T).astype(float)
    # This small penalty settles what the data leave open: the collections' effects average 0.
    normal += np.diag(1e-9 + 1e-3 * normal.diagonal() * (np.arange(len(normal)) >= classes))
    return np.linalg.solve(normal, weighted @ vectors)[:classes].astype(np.float32)


def _weights(sessions: SessionTable) -> Array:
    """Longer speech gives a steadier vector, up to a point."""
    return (sessions.seconds / 6).clip(0.3, 1.5).astype(np.float32)


def _class_shares(sessions: SessionTable) -> Array:
    """(sessions, classes) each session's share of its class's weight."""
    members = sessions.labels[:, None] == np.arange(len(sessions.classes))
    weights = members * _weights(sessions)[:, None]
    return weights / np.maximum(weights.sum(axis=0), 1e-12)


def _unit(rows: Array) -> Array:
    rows = rows.astype(np.float32)
    return rows / (np.sqrt(np.vecdot(rows, rows))[:, None] + 1e-12)


def _in_bytes(rows: Array) -> Array:
    return np.rint(127 * rows / (np.abs(rows).max(axis=1, keepdims=True) + 1e-30)).astype(np.int8)


def _decoder_states(records: Sequence[Record]) -> Array:
    return np.array([record["decoder"] for record in records], np.float32)
