"""A session summed up by the covariance of its bottleneck features."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import safetensors.numpy

from spoken_lid.audio import Speech
from spoken_lid.core.arrays import Array
from spoken_lid.core.cache import Record
from spoken_lid.parameters.bottleneck import BottleneckSettings
from spoken_lid.stages import FrontEnd
from spoken_lid.systems.bottleneck.network import SAMPLE_RATE, WEIGHTS_PATH, features
from spoken_lid.vectorizers.centring import CentredVectorizer


class BottleneckFrontEnd(FrontEnd, tag="bottleneck_front_end"):
    """It learns nothing. A model keeps the weights, so that a newer network cannot alter it."""

    power: float
    weights: dict[str, Array]

    def __init__(self, settings: BottleneckSettings) -> None:
        self.power, self.weights = settings.power, safetensors.numpy.load_file(WEIGHTS_PATH)
        for name in ("output.weight", "output.bias"):
            self.weights[name] = self.weights[name][..., : settings.dimensions].copy()

    def transform(self, batch: Sequence[Speech]) -> list[Record]:
        frames = (features(speech.at(SAMPLE_RATE), self._float32_weights) for speech in batch)
        return [{"covariance": covariance_power(each, self.power)} for each in frames]

    @cached_property
    def _float32_weights(self) -> dict[str, Array]:
        return {name: values.astype(np.float32) for name, values in self.weights.items()}


def covariance_power(frames: Array, power: float) -> Array:
    """The upper triangle of (mean of x·xᵀ)^power, over (steps, values) scaled to unit length.

    Each phone has a direction, so the matrix says which phones occur and how they are pronounced.
    A power under 1 keeps one long or repeated sound from ruling it.
    """
    units = frames / (np.linalg.norm(frames, axis=1, keepdims=True) + np.float32(1e-12))
    units = units.astype(np.float64) / len(units) ** 0.5
    # A short session has fewer steps than values, and its Gram matrix has the same eigenvalues.
    is_short = len(units) < units.shape[1]
    values, vectors = np.linalg.eigh(units @ units.T if is_short else units.T @ units)
    values, vectors = values[values > 1e-9], vectors[:, values > 1e-9]
    axes = units.T @ vectors / np.sqrt(values) if is_short else vectors
    return (axes * values**power @ axes.T)[np.triu_indices(len(axes))].astype(np.float32)


class CovarianceVectors(CentredVectorizer, tag="covariance_vectors"):
    def raw_vectors(self, records: Sequence[Record]) -> Array:
        return np.stack([record["covariance"] for record in records])
