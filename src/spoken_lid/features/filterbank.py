"""A mel-scale bank of quadrature FIR filter pairs, and the cepstra of its output power."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spoken_lid.core.arrays import Array, chunks
from spoken_lid.features.spectra import dct_basis, mel_points

FRAME_RATE = 100
_STEPS = 5  # filter outputs per frame: enough to follow the envelope of the widest band
_SMOOTHING = np.hanning(3 * _STEPS + 2)[1:-1].astype(np.float32)
_POWER_FLOOR = 1e-6  # relative to the mean power, so that digital silence is not an outlier


@cache
def quadrature_filters(*, sample_rate: int, bands: int, low: float, high: float) -> Array:
    """(taps, 2, bands) float32 impulse responses: an even and an odd filter for each band.

    Both have linear phase and the same delay, and are 90° apart, so the sum of their squared
    outputs is the band's envelope power. Centres are equally spaced in mel between ``low`` and
    ``high`` Hz, and each Hann window is as long as makes neighbours cross at half amplitude.
    """
    edges = mel_points(bands, low_hz=low, high_hz=high)
    centres, spacings = edges[1:-1], (edges[2:] - edges[:-2]) / 2
    half_lengths = sample_rate / spacings
    reach = int(half_lengths.max())
    taps = np.arange(-reach, reach + 1)[:, None]
    windows = np.cos(np.pi / 2 * np.clip(taps / half_lengths, -1, 1)) ** 2
    phases = 2 * np.pi * centres * taps / sample_rate
    pairs = np.stack([windows * np.cos(phases), windows * np.sin(phases)], axis=1)
    return (pairs / windows.sum(axis=0)).astype(np.float32)


def log_band_powers(
    samples: Array, *, sample_rate: int, bands: int = 19, low: float = 100.0, high: float = 3800.0
) -> Array:
    """(T, bands) float32 log output power, averaged over 30 ms around the middle of every 10 ms.

    ``sample_rate`` must be a multiple of 500 Hz. There is always at least one frame.
    """
    filters = quadrature_filters(sample_rate=sample_rate, bands=bands, low=low, high=high)
    taps, step = len(filters), sample_rate // (FRAME_RATE * _STEPS)
    n_frames = max(1, len(samples) // (step * _STEPS))
    n_outputs = (n_frames + 2) * _STEPS
    before = taps // 2 + step * _STEPS - step // 2
    padded = np.pad(np.asarray(samples, np.float32), (before, taps + 3 * step * _STEPS))
    windows = sliding_window_view(padded, taps)[::step]
    powers = np.empty((n_outputs, bands), np.float32)
    for rows in chunks(n_outputs, 512):
        squares = (np.ascontiguousarray(windows[rows]) @ filters.reshape(taps, -1)) ** 2
        powers[rows] = squares[:, :bands] + squares[:, bands:]
    smoothed = sliding_window_view(powers, len(_SMOOTHING), axis=0)[::_STEPS] @ _SMOOTHING
    return np.log(smoothed + max(_POWER_FLOOR * smoothed.mean(), 1e-30))


def cosine_transform(log_powers: Array) -> Array:
    """(T, bands) cepstra, C0 first: the orthonormal DCT-II of each row."""
    basis = dct_basis(log_powers.shape[1], log_powers.shape[1])
    return log_powers @ (basis / np.linalg.norm(basis, axis=0)).astype(np.float32)
