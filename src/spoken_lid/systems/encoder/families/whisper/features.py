"""Whisper's log-mel spectrogram, at the speech's real length in place of 30 s."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from spoken_lid.core.arrays import Array, DeviceArray
from spoken_lid.systems.encoder.network import FRAME_SAMPLES, SAMPLE_RATE

_FFT_SIZE = 400
_HOP = 160
# Whisper was trained with silence after the speech, and knows languages better with some.
_LEAST_SILENT_FRAMES = 32
_LEAST_FRAMES = 224
_FRAME_STEP = 32


def speech_frames(wave: Array) -> int:
    return len(wave) // FRAME_SAMPLES + 1


def encoded_frames(speech: int, most: int) -> int:
    """How many frames are encoded: those of the ``speech``, and the silence that follows it."""
    steps = -(-(speech + _LEAST_SILENT_FRAMES) // _FRAME_STEP)
    return min(max(steps * _FRAME_STEP, _LEAST_FRAMES), most)


def pad(waves: Sequence[Array], frames: int) -> Array:
    """(clips, samples): each wave after its mirrored start, then silence to fill ``frames``.

    One frame more keeps the zero padding of Whisper's convolutions away from the last.
    """
    margin = _FFT_SIZE // 2
    padded = np.zeros((len(waves), (frames + 1) * FRAME_SAMPLES + 2 * _HOP), np.float32)
    for row, wave in zip(padded, waves, strict=True):
        row[margin : margin + len(wave)] = wave
    padded[:, :margin] = padded[:, 2 * margin : margin : -1]
    return padded


def log_mel(padded: DeviceArray, bins: int, xp: Any = np) -> DeviceArray:
    """(clips, bins, steps of 10 ms) of what `pad` gives, in the array API namespace ``xp``."""
    window, filters = (
        xp.asarray(each, device=padded.device) for each in (_window(), mel_filters(bins))
    )
    hops = xp.reshape(padded, (len(padded), -1, _HOP))
    pieces = xp.concat([hops[:, :-2], hops[:, 1:-1], hops[:, 2:, : _FFT_SIZE % _HOP]], axis=2)
    spectrum = xp.fft.rfft(pieces * window)
    power = spectrum.real**2 + spectrum.imag**2
    bels = xp.log10(filters @ power.mT + 1e-10)
    return (xp.maximum(bels, xp.max(bels, axis=(1, 2), keepdims=True) - 8) + 4) / 4


@cache
def _window() -> Array:
    return np.hanning(_FFT_SIZE + 1)[:-1].astype(np.float32)


@cache
def mel_filters(bins: int) -> Array:
    """(bins, 201) triangles of unit area on Slaney's mel scale: linear to 1 kHz, then log."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2000) / step, bins + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    hertz = np.fft.rfftfreq(_FFT_SIZE, 1 / SAMPLE_RATE)
    triangles = [np.interp(hertz, edges[i : i + 3], [0, 1, 0]) for i in range(bins)]
    return (triangles * (2 / (edges[2:] - edges[:-2]))[:, None]).astype(np.float32)
