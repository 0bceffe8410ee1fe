"""Kaldi's log filter banks, normalised over each clip and stacked in pairs."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from spoken_lid.core.arrays import Array, DeviceArray
from spoken_lid.features.spectra import mel_triangles
from spoken_lid.systems.encoder.network import SAMPLE_RATE

BINS = 80
_LENGTH, _HOP, _FFT_SIZE = 400, 160, 512
_PRE_EMPHASIS = 0.97
_LEAST_STEPS = 4
_FLOOR = float(np.finfo(np.float32).eps)


def count_steps(wave: Array) -> int:
    """How many steps of 10 ms a wave gives. Two make a frame."""
    return max((len(wave) - _LENGTH) // _HOP + 1, _LEAST_STEPS)


def filter_banks(waves: Sequence[Array], xp: Any = np, device: str = "cpu") -> DeviceArray:
    """(clips, frames, 160) in the array API namespace ``xp``, with zeros past each clip's end."""
    steps = np.array([count_steps(wave) for wave in waves])
    padded = np.zeros((len(waves), (steps.max() + 3) * _HOP), np.float32)
    for row, wave in zip(padded, waves, strict=True):
        row[: len(wave)] = wave * 2**15  # Kaldi reads 16-bit integers
    is_own = (np.arange(steps.max()) < steps[:, None]).astype(np.float32)[..., None]
    hops, own, window, filters = (
        xp.asarray(each, device=device)
        for each in (padded.reshape(len(waves), -1, _HOP), is_own, *_window_and_filters())
    )
    pieces = xp.concat([hops[:, :-3], hops[:, 1:-2], hops[:, 2:-1, : _LENGTH % _HOP]], axis=2)
    pieces = pieces - xp.mean(pieces, axis=2, keepdims=True)
    # The window begins with 0, so the first sample, which has none before it, is left out.
    emphasised = (pieces[..., 1:] - _PRE_EMPHASIS * pieces[..., :-1]) * window[1:]
    spectrum = xp.fft.rfft(emphasised, n=_FFT_SIZE)
    banks = xp.log(xp.clip((spectrum.real**2 + spectrum.imag**2) @ filters, min=_FLOOR))
    count = xp.sum(own, axis=1, keepdims=True)
    banks = (banks - xp.sum(banks * own, axis=1, keepdims=True) / count) * own
    banks = banks / xp.sqrt(xp.sum(banks**2, axis=1, keepdims=True) / (count - 1) + 1e-7)
    return xp.reshape(banks[:, : steps.max() // 2 * 2], (len(waves), -1, 2 * BINS))


@cache
def _window_and_filters() -> tuple[Array, Array]:
    hertz = np.fft.rfftfreq(_FFT_SIZE, 1 / SAMPLE_RATE)
    filters = mel_triangles(hertz, count=BINS, low_hz=20, high_hz=SAMPLE_RATE / 2)
    return (np.hanning(_LENGTH) ** 0.85).astype(np.float32), filters
