"""An encoder's pooled layers as one vector."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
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

logger = logging.getLogger(__name__)

_WEIGHTS = {"peaks": 1.0, "spread": 0.8, "attention": 0.6}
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
    """The statistics of ``layer``, counted from 1, or of those that cross-validation favours."""

    layer: int | None = None
    weights: dict[str, float] = field(default_factory=_WEIGHTS.copy)
    """The length of each statistic's part of the vector, before the whole is scaled to 1."""
    layers_: list[int] = learnt()
    scalers_: dict[str, UnitScaler] = learnt()

    def fit(self, records: Records, sessions: SessionTable) -> Self:
        rows = balanced_sample(sessions, sessions.train_rows, _SAMPLE_SESSIONS)
        sample = [
            {name: array for name, array in record.items() if name != "decoder"}
            for record in records[rows]
        ]
        if self.layer:
            return self.fit_layers(sample, [self.layer - 1])
        layers = _choose_layers(sample, sessions[rows])
        logger.info(
            "Pooling layer %s of the encoder's %d",
            " and ".join(str(layer + 1) for layer in layers),
            len(sample[0]["peaks"]),
        )
        return self.fit_layers(sample, layers)

    def fit_layers(self, records: Sequence[Record], layers: list[int]) -> Self:
        """Learn the scaling of these layers, counted from 0."""
        self.layers_ = layers
        self.scalers_ = {
            name: UnitScaler().fit(self._stack(records, name)) for name in self.weights
        }
        return self

    def transform(self, records: Sequence[Record]) -> Array:
        records = list(records)
        length = sum(weight**2 for weight in self.weights.values()) ** 0.5
        return np.hstack(
            [
                self.scalers_[name].transform(self._stack(records, name)) * (weight / length)
                for name, weight in self.weights.items()
            ]
        )

    def _stack(self, records: Sequence[Record], name: str) -> Array:
        return np.array([record[name][self.layers_] for record in records], np.float32)


def _choose_layers(records: Sequence[Record], sessions: SessionTable) -> list[int]:
    """The best layer, and then its neighbours for as long as they help."""
    loss_of = _held_out_loss(records, sessions)
    layers: list[int] = []
    total, loss = np.zeros((len(records), len(records)), np.float32), np.inf

    def gram(layer: int) -> Array:
        vectors = PooledLayers().fit_layers(records, [layer]).transform(records)
        return vectors @ vectors.T

    def loss_with(layer: int) -> tuple[float, int]:
        return loss_of((total + gram(layer)) / (len(layers) + 1)), layer

    depth = len(records[0]["peaks"])
    candidates = list(range(depth))
    while candidates and len(layers) < _MAX_LAYERS:
        wider, best = min(map_threads(loss_with, candidates))
        if wider >= (1 - _LEAST_GAIN) * loss:
            break
        loss, layers, total = wider, sorted([*layers, best]), total + gram(best)
        candidates = [n for n in (layers[0] - 1, layers[-1] + 1) if 0 <= n < depth]
    return layers


def _held_out_loss(records: Sequence[Record], sessions: SessionTable) -> Callable[[Array], float]:
    """From a Gram matrix to the cross-entropy of a ridge classifier on held-out speakers.

    The classifier is judged beside Whisper's own scores, as it will be used. Alone, the upper
    layers would win, but they only repeat what Whisper has decided.
    """
    from scipy.special import log_softmax

    folds = speaker_folds(sessions)
    truth = np.eye(len(sessions.classes), dtype=np.float32)[sessions.labels]
    whisper = _whisper_evidence(records, sessions)
    shares = [0.0, *np.geomspace(0.15, 2.4, 9).tolist()] if whisper.any() else [0.0]

    def loss(gram: Array) -> float:
        fit = partial(ridge_duals, gram, truth, sessions.seconds)
        scores = cross_validate(folds, fit, lambda duals, rows: gram[rows] @ duals)
        scores /= scores.std() + 1e-12
        return min(
            -float(log_softmax(scale * scores + share * whisper, axis=1)[truth > 0].mean())
            for scale in np.geomspace(0.3, 8, 14).tolist()
            for share in shares
        )

    return loss


def _whisper_evidence(records: Sequence[Record], sessions: SessionTable) -> Array:
    """(sessions, classes) log-probabilities, centred; 0 for a class that Whisper lacks."""
    evidence = np.zeros((len(records), len(sessions.classes)), np.float32)
    if codes := unpack_codes(records[0]):
        scores = language_scores(records)
        matches = match_classes(scores, codes, sessions)
        known = scores[:, matches[matches >= 0]]
        if known.size:
            known = known - known.mean(axis=1, keepdims=True)
            evidence[:, matches >= 0] = known - known.mean(axis=0)
    return evidence
