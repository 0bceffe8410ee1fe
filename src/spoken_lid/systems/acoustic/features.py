"""Paper B's acoustic features."""

import numpy as np

from spoken_lid.audio import Speech
from spoken_lid.core.arrays import Array
from spoken_lid.features.deltas import neighbours, shifted_deltas
from spoken_lid.features.filterbank import cosine_transform, log_band_powers
from spoken_lid.features.normalise import normalise
from spoken_lid.features.rasta import rasta
from spoken_lid.parameters.acoustic import GmmFeatureSettings


def gmm_features(speech: Speech, settings: GmmFeatureSettings) -> Array:
    """(T, cepstra + sdc_n · sdc_k) float32 with zero mean and unit variance; T is at least 1."""
    rate = settings.sample_rate
    powers = log_band_powers(speech.at(rate), sample_rate=rate, high=0.475 * rate)
    cepstra = cosine_transform(rasta(powers, pole=settings.rasta_pole))
    n, d, p, k = settings.sdc_n, settings.sdc_d, settings.sdc_p, settings.sdc_k
    deltas = shifted_deltas(cepstra, n=n, d=d, p=p, k=k)
    if settings.sdc_centred:
        deltas = neighbours(deltas, np.array([-(p * (k - 1) // 2)]))[:, 0]
    features = np.hstack([cepstra[:, : settings.cepstra], deltas])
    if settings.dynamic_range is not None:
        decibels = 10 * np.log10(np.exp(powers).sum(axis=1))
        features = features[decibels >= np.quantile(decibels, 0.95) - settings.dynamic_range]
    return normalise(features)[:: settings.stride]
