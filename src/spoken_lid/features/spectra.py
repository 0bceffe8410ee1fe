"""Short-time power spectra."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spoken_lid.arrays import Array, chunks

FRAME_SECONDS = 0.01
_CHUNK_FRAMES = 120  # at 8 kHz, intermediates this small are reused without page faults


def band_energies(samples: Array, *, window: Array, hop: int, bands: Array) -> Array:
    """Weighted sums of each whole frame's power spectrum, as (frames, bands) float32.

    ``window`` sets the frame length in samples, and ``bands`` (FFT bins, bands) the FFT size.
    """
    from scipy.fft import rfft

    frames = sliding_window_view(np.asarray(samples, np.float32), len(window))[::hop]
    padded = np.zeros((min(len(frames), _CHUNK_FRAMES), 2 * (len(bands) - 1)), np.float32)
    # A bin's real and imaginary parts lie side by side, so one product sums their squares.
    paired_bands = np.repeat(bands, 2, axis=0)
    energies = np.empty((len(frames), bands.shape[1]), np.float32)
    for rows in chunks(len(frames), _CHUNK_FRAMES):
        chunk = padded[: rows.stop - rows.start]
        np.multiply(frames[rows], window, out=chunk[:, : len(window)])
        parts = rfft(chunk).view(np.float32)
        np.matmul(np.square(parts, out=parts), paired_bands, out=energies[rows])
    return energies


def dct_basis(length: int, coefficients: int) -> Array:
    """(length, coefficients) DCT-II, every column scaled by √(2 / length)."""
    angles = np.outer(np.arange(length) + 0.5, np.arange(coefficients)) * np.pi / length
    return np.sqrt(2 / length) * np.cos(angles)
