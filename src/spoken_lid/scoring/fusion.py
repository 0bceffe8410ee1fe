"""Fusion and calibration: streams of scores to one set of log-likelihoods.

A stream is one scorer's (sessions, targets) scores; ``streams`` is (sessions, streams, targets).
"""

from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np

from spoken_lid.core.arrays import Array, chunks
from spoken_lid.core.fields import learnt
from spoken_lid.core.storage import Stored
from spoken_lid.metrics import detection_llrs
from spoken_lid.parameters.back_end import FusionSettings
from spoken_lid.scoring.logistic import fit_logistic

# Held-out scores of a tiny corpus can be worse than chance; a negative weight would then invert
# the final model's answers.
_LEAST_WEIGHT = 1e-3
_MAX_SVM_TRIALS = 3000


def merge_classes(scores: Array, class_targets: list[str]) -> Array:
    """(..., classes) scores as (..., sorted targets): the mean likelihood of a target's classes."""
    order = np.argsort(class_targets, kind="stable")
    _, starts, counts = np.unique(
        np.array(class_targets)[order], return_index=True, return_counts=True
    )
    return np.logaddexp.reduceat(scores[..., order], starts, axis=-1) - np.log(counts)


@dataclass
class Fuser(Stored, tag="fuser", training_only="seed"):
    """Log-likelihoods Σ_s w_s(seconds) · score_s + offset. For one stream, this calibrates it."""

    settings: FusionSettings
    seed: int = 0
    svms_: "PolynomialSvms | None" = learnt()
    scales_: Annotated[Array, "streams"] = learnt()
    shortest_: float = learnt()
    longest_: float = learnt()
    weights_: Annotated[Array, "features"] = learnt()
    offsets_: Annotated[Array, "targets"] = learnt()

    def fit(
        self,
        streams: Array,
        seconds: Array,
        targets: Array,
        *,
        penalties: Array | float = 0.0,
        class_offsets: bool = True,
    ) -> Self:
        """Learn from held-out scores, with each session's seconds of speech and true target.

        ``penalties``, one for each stream, pull the weights towards 0. Without ``class_offsets``,
        every offset is 0, so targets that have no sessions are treated like the others.
        """
        self.svms_ = None
        if self.settings.method == "polynomial":
            self.svms_ = PolynomialSvms().fit(streams, targets, self.seed)
            streams, penalties = self.svms_.transform(streams), float(np.max(penalties))
        self.scales_ = _centred(streams).std(axis=(0, 2)) + 1e-12
        self.shortest_, self.longest_ = np.quantile(seconds, [0.01, 0.99]).tolist()
        features = self._features(streams, seconds)
        self.weights_, self.offsets_ = fit_logistic(
            features,
            targets,
            weight_penalty=np.resize(penalties, features.shape[1]),
            offset_penalty=1 / len(targets) if class_offsets else None,
            smoothing=1 / (len(targets) + 2),
            least_weight=_LEAST_WEIGHT,
        )
        return self

    def transform(self, streams: Array, seconds: Array) -> Array:
        """(sessions, targets) natural-log likelihoods, up to a constant a session."""
        if self.svms_ is not None:
            streams = self.svms_.transform(streams)
        fused = self.weights_ @ self._features(streams, seconds) + self.offsets_
        # Speech shorter than any seen in training is trusted less still.
        return fused * np.sqrt(np.minimum(seconds / self.shortest_, 1))[:, None]

    def stream_weights(self) -> Array:
        """(streams,) the weight of each stream's raw scores, averaged over durations."""
        if self.svms_ is not None:
            return 1 / self.svms_.scales_
        return self.weights_.reshape(-1, len(self.scales_)).mean(axis=0) / self.scales_

    def _features(self, streams: Array, seconds: Array) -> Array:
        """Standardised scores x, as the two features (1 − t)·x and t·x.

        t runs from 0 to 1 with log(seconds), so a stream has one weight for the shortest speech
        and one for the longest. If the sessions hardly differ in length, x is used alone.
        """
        standard = _centred(streams) / self.scales_[:, None]
        if not self.settings.by_duration or self.longest_ < 1.5 * self.shortest_:
            return standard
        ends = np.log([self.shortest_, self.longest_])
        length = np.interp(np.log(seconds), ends, [0, 1])[:, None, None]
        return np.concatenate([(1 - length) * standard, length * standard], axis=1)


class PolynomialSvms(Stored, tag="polynomial_svms"):
    """Paper A's fusion: the mean output of SVMs of degree 1, 2 and 3 on a trial's scores."""

    scales_: Annotated[Array, "streams"]
    machines_: list[list[Any]]

    def fit(self, streams: Array, targets: Array, seed: int) -> Self:
        from sklearn.svm import SVC

        self.scales_ = _trials(streams).std(axis=0) + 1e-12
        trials = _trials(streams) / self.scales_
        is_target = (targets[:, None] == np.arange(streams.shape[2])).ravel()
        random = np.random.default_rng(seed)
        sides = (np.flatnonzero(is_target), np.flatnonzero(~is_target))
        rows = np.concatenate([random.permutation(side)[:_MAX_SVM_TRIALS] for side in sides])
        self.machines_ = []
        for degree in (1, 2, 3):
            svm = SVC(
                kernel="poly",
                degree=degree,
                gamma=1 / trials.shape[1],
                coef0=1,
                class_weight="balanced",
            ).fit(trials[rows], is_target[rows])
            self.machines_.append([svm.support_vectors_, svm.dual_coef_[0], svm.intercept_[0]])
        return self

    def transform(self, streams: Array) -> Array:
        """The SVMs' mean output, as a single stream: (sessions, 1, targets)."""
        trials = _trials(streams) / self.scales_
        total = np.zeros(len(trials))
        for rows in chunks(len(trials), 256):
            for degree, (support, duals, bias) in enumerate(self.machines_, 1):
                base = trials[rows] @ support.T / trials.shape[1] + 1
                total[rows] += np.prod([base] * degree, axis=0) @ duals + bias
        return (total / len(self.machines_)).reshape(len(streams), 1, -1)


def _centred(streams: Array) -> Array:
    return streams - streams.mean(axis=2, keepdims=True)


def _trials(streams: Array) -> Array:
    """(sessions × targets, streams) detection scores."""
    return np.column_stack([detection_llrs(stream).ravel() for stream in streams.swapaxes(0, 1)])
