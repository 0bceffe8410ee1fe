"""Short-time power spectra, the mel scale, and the cosine transform."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spoken_lid.core.arrays import Array, chunks

FRAME_SECONDS = 0.01
_FRAMES_AT_ONCE = 128  # few enough to stay in the processor's cache


def band_energies(samples: Array, *, window: Array, hop: int, bands: Array) -> Array:
    """Weighted sums of each whole frame's power spectrum, as (frames, bands) float32.

    ``window`` sets the frame length in samples, and ``bands`` (FFT bins, bands) the FFT size.
    Neither ``samples`` nor the FFT may be shorter than a frame.
    """
    frames = sliding_window_view(samples, len(window))[::hop]
    energies = np.empty((len(frames), bands.shape[1]), np.float32)
    # NumPy's FFT is much slower when it has to pad the frames itself.
    size = 2 * (len(bands) - 1)
    padded = np.zeros((_FRAMES_AT_ONCE, size), np.float32)
    # It also stays in float32 only if it is normalised, which this scale undoes.
    window = (size * window).astype(np.float32)
    for rows in chunks(len(frames), _FRAMES_AT_ONCE):
        batch = padded[: rows.stop - rows.start]
        np.multiply(frames[rows], window, out=batch[:, : len(window)])
        spectra = np.fft.rfft(batch, norm="forward")
        energies[rows] = (spectra.real**2 + spectra.imag**2) @ bands
    return energies


def to_mel(hertz: Array | float) -> Array:
    return 1127 * np.log1p(hertz / 700)


def mel_points(count: int, *, low_hz: float, high_hz: float) -> Array:
    """(count + 2,) Hz, equally spaced in mel: the centres of ``count`` bands, and the two ends."""
    return 700 * np.expm1(np.linspace(to_mel(low_hz), to_mel(high_hz), count + 2) / 1127)


def mel_triangles(hertz: Array, *, count: int, low_hz: float, high_hz: float) -> Array:
    """(frequencies, count) half-overlapping triangles of height 1, equally spaced in mel."""
    points = to_mel(mel_points(count, low_hz=low_hz, high_hz=high_hz))
    distances = np.abs(to_mel(hertz)[:, None] - points[1:-1])
    return np.maximum(0, 1 - distances / (points[1] - points[0])).astype(np.float32)


def dct_basis(length: int, coefficients: int) -> Array:
    """(length, coefficients) DCT-II, every column scaled by √(2 / length)."""
    angles = np.outer(np.arange(length) + 0.5, np.arange(coefficients)) * np.pi / length
    return np.sqrt(2 / length) * np.cos(angles)
