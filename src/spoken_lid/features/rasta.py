"""RASTA filtering (Hermansky and Morgan, 1994): a band-pass along time in each log band."""

import numpy as np
from numba import njit

from spoken_lid.core.arrays import Array


def rasta(log_powers: Array, *, pole: float = 0.98) -> Array:
    """Filter each column of (T, bands) by 0.1 (2z² + z - z⁻¹ - 2z⁻²) / (1 - pole z⁻¹).

    A constant in a band, such as a channel's gain, has no effect on the float32 result.
    """
    # Starting from the mean, not from silence, spares short clips a second-long transient.
    centred = np.pad(log_powers - log_powers.mean(axis=0), ((4, 2), (0, 0))).astype(np.float32)
    slopes = 0.2 * (centred[4:] - centred[:-4]) + 0.1 * (centred[3:-1] - centred[1:-3])
    return _integrate(slopes, pole)[2:]


@njit(cache=True, nogil=True)
def _integrate(values: Array, pole: float) -> Array:
    for t in range(1, len(values)):
        for band in range(values.shape[1]):
            values[t, band] += pole * values[t - 1, band]
    return values
