"""Short-time power spectra.

Library FFTs take a frame at a time, and a frame is too short to fill a CPU's vector registers.
Here many frames lie side by side, so that every step of the transform is one long loop.
"""

from functools import cache

import numba
import numpy as np

from spoken_lid.core.arrays import Array

FRAME_SECONDS = 0.01
_LANES = 64


def band_energies(samples: Array, *, window: Array, hop: int, bands: Array) -> Array:
    """Weighted sums of each whole frame's power spectrum, as (frames, bands) float32.

    ``window`` sets the frame length in samples, and ``bands`` (FFT bins, bands) the FFT size,
    which is a power of two and at least that length.
    """
    half = len(bands) - 1
    if half & (half - 1) or len(window) > 2 * half or hop < 1:
        raise ValueError(f"{len(bands)} bins do not suit {len(window)} samples every {hop}")
    samples, window, bands = (np.ascontiguousarray(x, np.float32) for x in (samples, window, bands))
    return _band_energies(samples, window, hop, bands, *_tables(half))


def mel_triangles(hertz: Array, *, count: int, low_hz: float, high_hz: float) -> Array:
    """(frequencies, count) half-overlapping triangles of height 1, equally spaced in mel."""
    points, step = np.linspace(
        np.log1p(low_hz / 700), np.log1p(high_hz / 700), count + 2, retstep=True
    )
    distances = np.abs(np.log1p(hertz / 700)[:, None] - points[1:-1])
    return np.maximum(0, 1 - distances / step).astype(np.float32)


def dct_basis(length: int, coefficients: int) -> Array:
    """(length, coefficients) DCT-II, every column scaled by √(2 / length)."""
    angles = np.outer(np.arange(length) + 0.5, np.arange(coefficients)) * np.pi / length
    return np.sqrt(2 / length) * np.cos(angles)


@cache
def _tables(half: int) -> tuple[Array, Array]:
    """The bit-reversed order of ``half`` indices, and e^(−iπk / half) for k up to ``half``."""
    order = np.arange(half).reshape([2] * (half.bit_length() - 1)).T.ravel()
    return order, np.exp(-1j * np.pi * np.arange(half + 1) / half).astype(np.complex64)


@numba.njit(cache=True, nogil=True, fastmath={"contract"})
def _band_energies(
    samples: Array, window: Array, hop: int, bands: Array, order: Array, turns: Array
) -> Array:
    frames = max(0, (len(samples) - len(window)) // hop + 1)
    energies = np.empty((frames, bands.shape[1]), np.float32)
    # A real frame is transformed as a complex one of half the length: even samples, and odd.
    parts = np.empty((2, len(order), _LANES), np.float32)
    phases = np.empty((hop, _LANES + len(window) // hop), np.float32)
    sums = np.empty((bands.shape[1], _LANES), np.float32)
    for first in range(0, frames, _LANES):
        _lay_out(samples[first * hop :], window, phases, parts)
        _transform(parts[0].ravel(), parts[1].ravel(), order, turns)
        _sum_powers(parts[0], parts[1], order, turns, bands, sums)
        for lane in range(min(_LANES, frames - first)):
            for band in range(len(sums)):
                energies[first + lane, band] = sums[band, lane]
    return energies


@numba.njit(cache=True, nogil=True)
def _lay_out(samples: Array, window: Array, phases: Array, parts: Array) -> None:
    """Windowed frames as columns. Frames overlap, so the samples are transposed only once."""
    hop = len(phases)
    for column in range(phases.shape[1]):
        stretch = samples[column * hop : (column + 1) * hop]
        for phase in range(len(stretch)):
            phases[phase, column] = stretch[phase]
        for phase in range(len(stretch), hop):
            phases[phase, column] = 0
    for n in range(len(window)):
        row, source, weight = parts[n % 2, n // 2], phases[n % hop, n // hop :], window[n]
        for lane in range(len(row)):
            row[lane] = weight * source[lane]
    parts[0, (len(window) + 1) // 2 :] = 0
    parts[1, len(window) // 2 :] = 0


@numba.njit(cache=True, nogil=True, fastmath={"contract"})
def _transform(real: Array, imaginary: Array, order: Array, turns: Array) -> None:
    """Radix-2 Cooley-Tukey in place, on flat (points, lanes). Bin k ends in row ``order[k]``."""
    span = len(real) // 2
    while span >= _LANES:
        for block in range(len(real) // (2 * span)):
            turn, start = turns[order[block]], 2 * span * block
            a, b = real[start:], imaginary[start:]
            c, d = a[span:], b[span:]
            for i in range(span):
                x, y = c[i] * turn.real - d[i] * turn.imag, c[i] * turn.imag + d[i] * turn.real
                a[i], b[i], c[i], d[i] = a[i] + x, b[i] + y, a[i] - x, b[i] - y
        span //= 2


@numba.njit(cache=True, nogil=True, fastmath={"contract"})
def _sum_powers(
    real: Array, imaginary: Array, order: Array, turns: Array, bands: Array, sums: Array
) -> None:
    """Untangle each bin of the real frames, and add its power to the few bands that hold it."""
    power = np.empty(real.shape[1], np.float32)
    sums[:] = 0
    for k, turn in enumerate(turns):
        own, mirror = order[k % len(order)], order[-k]
        a, b, c, d = real[own], imaginary[own], real[mirror], imaginary[mirror]
        for i in range(len(power)):
            odd_x, odd_y = b[i] + d[i], c[i] - a[i]
            x = a[i] + c[i] + odd_x * turn.real - odd_y * turn.imag
            y = b[i] - d[i] + odd_x * turn.imag + odd_y * turn.real
            power[i] = (x * x + y * y) * np.float32(0.25)
        for band, weight in enumerate(bands[k]):
            if weight:
                for i in range(len(power)):
                    sums[band, i] += weight * power[i]
