"""Detectors: from a session's output code, the Q outputs of the ensemble, to a score a class."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Self

import numpy as np

from spoken_lid.core.arrays import Array
from spoken_lid.core.fields import learnt
from spoken_lid.core.storage import Stored
from spoken_lid.ensemble.balance import balanced_weights, count_speakers
from spoken_lid.ensemble.codes import scaled_loss
from spoken_lid.parameters.back_end import DetectorSettings
from spoken_lid.stages.cross_fitting import cross_fit, cross_validate, speaker_folds
from spoken_lid.stages.session_table import SessionTable

if TYPE_CHECKING:
    from spoken_lid.gmm import Mixture
else:  # `gmm` loads Numba, which is slow and which most models never need
    Mixture = Stored

_SHRINKAGES = (0.01, 0.1, 0.5, 0.9)
# With fewer, a class's held-out codes mostly show which of its speakers the SVMs lacked. Detectors
# that learnt this would do well in cross-validation, and fail on new speech.
_SPEAKERS_TO_ESTIMATE_MEANS = 10
_CODES_PER_COMPONENT = 5
_CODES_PER_COMPONENT_TO_TRY = 100


@dataclass
class GaussianDetectors(Stored, tag="gaussian_detectors", training_only="shrinkage"):
    """Linear discriminant analysis: one Gaussian a class, with a shared covariance.

    The covariance Σ is shrunk to (1 − α)·Σ + α·(tr Σ / Q)·I. That matters because the Q outputs
    for L classes span little more than L − 1 dimensions.
    """

    shrinkage: float
    weights_: Annotated[Array, "codes classes"] = learnt()
    biases_: Annotated[Array, "classes"] = learnt()

    def fit(self, codes: Array, labels: Array) -> Self:
        return self.fit_weighted(codes, labels, np.ones(len(codes)))

    def fit_weighted(self, codes: Array, labels: Array, weights: Array) -> Self:
        """(sessions,) ``weights`` say how much each code counts."""
        members = (labels == c for c in range(labels.max() + 1))
        means = np.array([np.average(codes[own], 0, weights[own]) for own in members])
        residuals = (codes - means[labels]) * np.sqrt(weights / weights.sum())[:, None]
        covariance = residuals.T @ residuals
        sphere = (np.trace(covariance) + 1e-6 * means.var()) / len(covariance) + 1e-20
        covariance *= 1 - self.shrinkage
        covariance += self.shrinkage * sphere * np.eye(len(covariance))
        centre = means.mean(axis=0)
        self.weights_ = np.linalg.solve(covariance, (means - centre).T)
        self.biases_ = -np.einsum("lq,ql->l", means + centre, self.weights_) / 2
        return self

    def score(self, codes: Array) -> Array:
        return codes @ self.weights_ + self.biases_


class CodewordDetectors(GaussianDetectors, tag="codeword_detectors"):
    """The inner product of a code with each class's codeword: its side, ±1, in each partition.

    These are spherical Gaussians with fixed means. With few sessions a class, estimated means
    would be noisier.
    """

    def __init__(self, partitions: Array) -> None:
        self.weights_ = partitions - partitions.mean(axis=1, keepdims=True)

    def fit(self, codes: Array, labels: Array) -> Self:
        self.biases_ = -(balanced_weights(labels) @ codes).astype(codes.dtype) @ self.weights_
        return self


@dataclass
class MixtureDetectors(
    Stored, tag="mixture_detectors", training_only="target_components competitor_components seed"
):
    """Paper A's detectors: log p(code | the class's GMM) − log p(code | its competitors' GMM).

    A mixture gets at most one component for every five training codes.
    """

    target_components: int
    competitor_components: int
    seed: int
    centre_: Annotated[Array, "codes"] = learnt()
    scale_: Annotated[Array, "codes"] = learnt()
    targets_: list[Mixture] = learnt()
    competitors_: list[Mixture] = learnt()

    def fit(self, codes: Array, labels: Array) -> Self:
        from spoken_lid.gmm import fit_mixture

        self.centre_, self.scale_ = codes.mean(axis=0), codes.std(axis=0) + 1e-12
        standard = self._standardise(codes)

        def fit_one(rows: Array, components: int) -> Mixture:
            size = max(1, min(components, int(rows.sum()) // _CODES_PER_COMPONENT))
            return fit_mixture(
                standard[rows], size, iterations=10, seed=self.seed, variance_floor=0.05
            )

        classes = range(labels.max() + 1)
        self.targets_ = [fit_one(labels == c, self.target_components) for c in classes]
        self.competitors_ = [fit_one(labels != c, self.competitor_components) for c in classes]
        return self

    def score(self, codes: Array) -> Array:
        standard = self._standardise(codes)
        pairs = zip(self.targets_, self.competitors_, strict=True)
        return np.column_stack(
            [own.log_likelihood(standard) - rest.log_likelihood(standard) for own, rest in pairs]
        )

    def _standardise(self, codes: Array) -> Array:
        return ((codes - self.centre_) / self.scale_).astype(np.float32)


@dataclass
class HammingDetectors(Stored, tag="hamming_detectors"):
    """Minus the Hamming distance from a code's signs to each class's side in each partition."""

    partitions: Annotated[Array, "codes classes"]

    def fit(self, codes: Array, labels: Array) -> Self:
        return self

    def score(self, codes: Array) -> Array:
        # A class that a partition leaves out is half a bit from either sign.
        return (np.where(codes > 0, 1.0, -1.0) @ self.partitions - len(self.partitions)) / 2


Detectors = GaussianDetectors | MixtureDetectors | HammingDetectors


def fit_detectors(
    codes: Array, sessions: SessionTable, partitions: Array, settings: DetectorSettings, seed: int
) -> tuple[Detectors, Array]:
    """The detectors that cross-validate best, and their (sessions, classes) scores.

    The scores are held out for the sessions that train the fusion.
    """
    rows, labels = sessions.detector_rows, sessions.labels

    def fit(make: Callable[[], Detectors], mask: Array) -> Detectors:
        return make().fit(codes[mask], labels[mask])

    def score(detectors: Detectors, own: Array) -> Array:
        return detectors.score(codes[own])

    def loss(make: Callable[[], Detectors]) -> float:
        scores = cross_validate(speaker_folds(sessions, rows), partial(fit, make), score)
        return scaled_loss(scores[rows], labels[rows])

    candidates = _candidates(settings, partitions, sessions[rows], seed)
    make = min(candidates, key=loss) if len(candidates) > 1 else candidates[0]
    return cross_fit(sessions, rows, sessions.calibration_rows, partial(fit, make), score)


def _candidates(
    settings: DetectorSettings, partitions: Array, sessions: SessionTable, seed: int
) -> list[Callable[[], Detectors]]:
    if settings.kind == "hamming":
        return [partial(HammingDetectors, partitions)]
    scarce = count_speakers(sessions, sessions.labels).min() < _SPEAKERS_TO_ESTIMATE_MEANS
    distinct = len({codeword.tobytes() for codeword in partitions.T}) == len(sessions.classes)
    if settings.kind == "codeword" or (settings.kind == "auto" and scarce and distinct):
        return [partial(CodewordDetectors, partitions)]
    sizes = settings.target_components, settings.competitor_components
    mixtures = partial(MixtureDetectors, *sizes, seed)
    if settings.kind == "mixture":
        return [mixtures]
    candidates: list[Callable[[], Detectors]] = [partial(GaussianDetectors, s) for s in _SHRINKAGES]
    if settings.kind == "auto" and distinct:
        candidates.append(partial(CodewordDetectors, partitions))
    smallest_class = np.bincount(sessions.labels).min()
    if settings.kind == "auto" and smallest_class >= _CODES_PER_COMPONENT_TO_TRY * sizes[0]:
        candidates.append(mixtures)
    return candidates
