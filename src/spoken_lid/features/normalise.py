"""Per-session normalisation of features."""

import numpy as np

from spoken_lid.core.arrays import Array


def normalise(features: Array, *, variance: bool = True) -> Array:
    """(frames, values) with each column's mean removed and, by default, unit variance."""
    centred = features - features.mean(axis=0)
    if variance:
        centred /= np.sqrt(np.einsum("tv,tv->v", centred, centred) / len(centred) + 1e-8)
    return centred
