"""Mel cepstra, equal to python_speech_features' with a Hamming window."""

from functools import cache

import numpy as np

from spoken_lid.core.arrays import Array
from spoken_lid.features.spectra import FRAME_SECONDS, band_energies, dct_basis

_WINDOW_SECONDS = 0.025
_PRE_EMPHASIS = np.float32(0.97)
_LIFTER = 22
ZERO_ENERGY = np.float32(np.finfo(np.float64).eps)  # what digital silence counts as


def mfcc(
    samples: Array,
    *,
    sample_rate: int,
    cepstra: int = 13,
    filters: int = 24,
    low_hz: float = 0.0,
    high_hz: float | None = None,
) -> Array:
    """(frames, cepstra) float32 from 25 ms windows. Column 0 is the frame's log energy."""
    bands, transform = _matrices(sample_rate, cepstra, filters, low_hz, high_hz)
    return log_energies(samples, sample_rate=sample_rate, bands=bands) @ transform


def log_energies(samples: Array, *, sample_rate: int, bands: Array) -> Array:
    """(frames, bands) after pre-emphasis. The last frame is padded with zeros."""
    window, hop = _window(sample_rate), int(FRAME_SECONDS * sample_rate + 0.5)
    hops = max(0, -(-(len(samples) - len(window)) // hop))
    emphasised = np.zeros(hops * hop + len(window), np.float32)
    emphasised[: len(samples)] = samples
    emphasised[1 : len(samples)] -= _PRE_EMPHASIS * samples[:-1]
    energies = band_energies(emphasised, window=window, hop=hop, bands=bands)
    energies[energies == 0] = ZERO_ENERGY
    return np.log(energies, out=energies)


@cache
def _window(sample_rate: int) -> Array:
    return np.hamming(int(_WINDOW_SECONDS * sample_rate + 0.5)).astype(np.float32)


@cache
def _matrices(
    sample_rate: int, cepstra: int, filters: int, low_hz: float, high_hz: float | None
) -> tuple[Array, Array]:
    """The mel bands followed by one flat band, and the liftered DCT."""
    from python_speech_features import get_filterbanks

    fft_size = 1 << (len(_window(sample_rate)) - 1).bit_length()
    mel_bands = get_filterbanks(filters, fft_size, sample_rate, low_hz, high_hz).T
    bands = np.column_stack([mel_bands, np.ones(len(mel_bands))]) / fft_size
    lifter = 1 + _LIFTER / 2 * np.sin(np.pi * np.arange(cepstra) / _LIFTER)
    transform = np.zeros((filters + 1, cepstra))
    transform[:filters, 1:] = (dct_basis(filters, cepstra) * lifter)[:, 1:]
    transform[filters, 0] = 1
    return bands.astype(np.float32, order="C"), transform.astype(np.float32)
