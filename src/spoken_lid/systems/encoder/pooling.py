"""An encoder's pooled layers as one vector."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Self

import numpy as np

from spoken_lid.core.arrays import Array
from spoken_lid.core.cache import Record, Records
from spoken_lid.core.fields import learnt
from spoken_lid.core.parallel import map_threads
from spoken_lid.core.storage import Stored
from spoken_lid.stages import Vectorizer
from spoken_lid.stages.cross_fitting import cross_validate, speaker_folds
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.encoder.languages import language_scores, match_classes, unpack_codes
from spoken_lid.systems.encoder.network import Pooling, pooled_name

logger = logging.getLogger(__name__)

_WEIGHTS = {"mean": 1.0, "deviation": 1.0, "peaks": 1.0, "spread": 0.8, "attention": 0.6}
_SAMPLE_SESSIONS = 2000
_MAX_LAYERS = 4
_LEAST_GAIN = 0.02
_RIDGE = 0.5


class UnitScaler(Stored, tag="unit_scaler"):
    """Standardises every dimension of (sessions, blocks, size), then scales blocks to length 1."""

    centre_: Annotated[Array, "blocks size"]
    scale_: Annotated[Array, "blocks size"]

    def fit(self, blocks: Array) -> Self:
        self.centre_ = blocks.mean(axis=0, dtype=np.float32)
        spread = blocks.astype(np.float32, copy=False).std(axis=0)
        # A unit that is constant in training must not blow up later.
        self.scale_ = np.maximum(spread, 0.05 * spread.mean(axis=1, keepdims=True)) + 1e-6
        return self

    def transform(self, blocks: Array) -> Array:
        """(sessions, blocks × size) with rows of length 1."""
        standard = (blocks - self.centre_) / self.scale_
        standard /= np.linalg.norm(standard, axis=2, keepdims=True) + 1e-12
        return standard.reshape(len(blocks), -1) / np.float32(np.sqrt(blocks.shape[1]))


def balanced_sample(sessions: SessionTable, rows: Array, size: int) -> Array:
    """Indices of about ``size`` of the masked rows, as many a class, originals before copies."""
    order = np.random.default_rng(0).permutation(np.flatnonzero(rows))
    order = order[np.argsort(sessions.copies[order] != "", kind="stable")]
    labels = sessions.labels[order]
    quota = max(size // len(sessions.classes), 20)
    return np.sort(np.concatenate([order[labels == label][:quota] for label in np.unique(labels)]))


def ridge_duals(gram: Array, truth: Array, seconds: Array, rows: Array) -> Array:
    """(sessions, classes) dual weights of ridge regression from the masked rows to their ``truth``.

    The vectors behind ``gram`` are centred and of unit length, and ``truth`` is one-hot. A session
    weighs in proportion to its ``seconds``, within limits.
    """
    from scipy.linalg import cho_factor, cho_solve

    duals = np.zeros_like(truth)
    if rows.any():
        system = gram[np.ix_(rows, rows)]
        importance = (seconds[rows] / seconds.mean()).clip(0.25, 2)
        system[np.diag_indices_from(system)] += _RIDGE / importance
        factor = cho_factor(system.T, overwrite_a=True)
        duals[rows] = cho_solve(factor, truth[rows] - truth[rows].mean(axis=0))
    return duals


@dataclass
class PooledLayers(Vectorizer, tag="pooled_layers", training_only="layer"):
    """The statistics that the records hold, of ``layer`` alone if it is given.

    Where they hold every layer, cross-validation chooses among those.
    """

    layer: int | None = None
    pooled_: Pooling = learnt()
    weights_: dict[str, float] = learnt()
    """The length of each statistic's part of the vector, before the whole is scaled to 1."""
    scalers_: dict[str, UnitScaler] = learnt()

    @property
    def layers(self) -> list[int]:
        return sorted({layer for layers in self.pooled_.values() for layer in layers})

    def fit(self, records: Records, sessions: SessionTable) -> Self:
        rows = balanced_sample(sessions, sessions.train_rows, _SAMPLE_SESSIONS)
        sample = [
            {name: array for name, array in record.items() if name != "decoder"}
            for record in records[rows]
        ]
        pooled = _pooled_in(sample[0])
        every = list(range(1, max(map(max, pooled.values())) + 1))
        if self.layer:
            pooled = {name: [self.layer] for name in pooled if self.layer in pooled[name]}
        elif all(layers == every for layers in pooled.values()):
            layers = _choose_layers(sample, sessions[rows], list(pooled), len(every))
            chosen = " and ".join(map(str, layers))
            logger.info("Pooling layer %s of the encoder's %d", chosen, len(every))
            pooled = dict.fromkeys(pooled, layers)
        return self.fit_pooled(sample, pooled)

    def fit_pooled(self, records: Sequence[Record], pooled: Pooling) -> Self:
        """Learn the scaling of just these statistics."""
        self.pooled_, self.weights_ = pooled, {name: _WEIGHTS[name] for name in pooled}
        self.scalers_ = {name: UnitScaler().fit(self._stack(records, name)) for name in pooled}
        return self

    def transform(self, records: Sequence[Record]) -> Array:
        records = list(records)
        length = sum(weight**2 for weight in self.weights_.values()) ** 0.5
        return np.hstack(
            [
                self.scalers_[name].transform(self._stack(records, name)) * (weight / length)
                for name, weight in self.weights_.items()
            ]
        )

    def _stack(self, records: Sequence[Record], name: str) -> Array:
        names = [pooled_name(name, layer) for layer in self.pooled_[name]]
        return np.array([[record[each] for each in names] for record in records], np.float32)


def _pooled_in(record: Record) -> Pooling:
    layers = range(1, 1 + max(int(name.split("_")[1]) for name in record if name[-1].isdigit()))
    found = {name: [n for n in layers if pooled_name(name, n) in record] for name in _WEIGHTS}
    return {name: own for name, own in found.items() if own}


def _choose_layers(
    records: Sequence[Record], sessions: SessionTable, statistics: list[str], depth: int
) -> list[int]:
    """The best layer, and then its neighbours for as long as they help."""
    loss_of = _held_out_loss(records, sessions)
    layers: list[int] = []
    total, loss = np.zeros((len(records), len(records)), np.float32), np.inf

    def gram(layer: int) -> Array:
        pooled = {name: [layer] for name in statistics}
        vectors = PooledLayers().fit_pooled(records, pooled).transform(records)
        return vectors @ vectors.T

    def loss_with(layer: int) -> tuple[float, int]:
        return loss_of((total + gram(layer)) / (len(layers) + 1)), layer

    candidates = list(range(1, depth + 1))
    while candidates and len(layers) < _MAX_LAYERS:
        wider, best = min(map_threads(loss_with, candidates))
        if wider >= (1 - _LEAST_GAIN) * loss:
            break
        loss, layers, total = wider, sorted([*layers, best]), total + gram(best)
        candidates = [n for n in (layers[0] - 1, layers[-1] + 1) if 1 <= n <= depth]
    return layers


def _held_out_loss(records: Sequence[Record], sessions: SessionTable) -> Callable[[Array], float]:
    """From a Gram matrix to the cross-entropy of a ridge classifier on held-out speakers.

    The classifier is judged beside the encoder's own language scores, as it will be used. Alone,
    the upper layers would win, but they only repeat what the encoder has decided.
    """
    from scipy.special import log_softmax

    folds = speaker_folds(sessions)
    truth = np.eye(len(sessions.classes), dtype=np.float32)[sessions.labels]
    own = _own_evidence(records, sessions)
    shares = [0.0, *np.geomspace(0.15, 2.4, 9).tolist()] if own.any() else [0.0]

    def loss(gram: Array) -> float:
        fit = partial(ridge_duals, gram, truth, sessions.seconds)
        scores = cross_validate(folds, fit, lambda duals, rows: gram[rows] @ duals)
        scores /= scores.std() + 1e-12
        return min(
            -float(log_softmax(scale * scores + share * own, axis=1)[truth > 0].mean())
            for scale in np.geomspace(0.3, 8, 14).tolist()
            for share in shares
        )

    return loss


def _own_evidence(records: Sequence[Record], sessions: SessionTable) -> Array:
    """(sessions, classes) log-probabilities, centred; 0 for a class that the encoder lacks."""
    evidence = np.zeros((len(records), len(sessions.classes)), np.float32)
    if codes := unpack_codes(records[0]):
        scores = language_scores(records)
        matches = match_classes(scores, codes, sessions)
        known = scores[:, matches[matches >= 0]]
        if known.size:
            known = known - known.mean(axis=1, keepdims=True)
            evidence[:, matches >= 0] = known - known.mean(axis=0)
    return evidence
