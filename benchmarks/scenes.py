"""Simulated recordings that are hard for a speech detector. All are (samples,) at `RATE`."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy.signal import ShortTimeFFT, butter, sosfilt

from spoken_lid.audio import add_noise, resample
from spoken_lid.audio.augmentation import mix, reverberate
from spoken_lid.audio.speech import rms
from spoken_lid.core.arrays import Array

RATE = 16000
ALONE_SECONDS = 3
"""For which a fainter voice is heard alone, before and after the speaker."""


def under(sound: Array, speech: Array, decibels: float) -> Array:
    """The sound at a level this far under that of the speech."""
    return (sound * (rms(speech) / rms(sound) * 10 ** (-decibels / 20))).astype(np.float32)


def far_microphone(speech: Array, rng: Generator) -> Array:
    heard = reverberate(speech, RATE, decay_seconds=0.6, tail_db=6, seed=rng)
    return add_noise(heard, snr_db=10, slope=1, seed=rng)


def rumble(speech: Array, rng: Generator) -> Array:
    noise = sosfilt(butter(4, 150, fs=RATE, output="sos"), rng.standard_normal(len(speech)))
    return mix(speech, noise, snr_db=-10)


def clipped(speech: Array, _: Generator) -> Array:
    return (speech / np.abs(speech).max() * 10 ** (30 / 20)).clip(-1, 1)


def high_voice(speech: Array, _: Generator) -> Array:
    """Pitch and formants ten semitones up, at the same pace by a phase vocoder."""
    factor = 2 ** (10 / 12)
    stft = ShortTimeFFT.from_window("hann", RATE, 512, 384, phase_shift=None)
    spectra = stft.stft(speech)
    frames = np.arange(0, spectra.shape[1] - 1, 1 / factor).astype(int)
    phases = np.diff(np.angle(spectra))[:, frames].cumsum(axis=1)
    slow = stft.istft(np.abs(spectra[:, frames]) * np.exp(1j * phases))
    return resample(slow.astype(np.float32), from_rate=RATE * factor, to_rate=RATE)


CONDITIONS = (far_microphone, rumble, clipped, high_voice)


def across_a_room(speech: Array, rng: Generator) -> Array:
    return reverberate(speech, RATE, decay_seconds=0.4, tail_db=rng.uniform(0, 6), seed=rng)


def with_television(speech: Array, programme: Array, decibels: float, rng: Generator) -> Array:
    """The speech in the middle of a fainter programme that fills the room."""
    padded = np.pad(speech, ALONE_SECONDS * RATE)
    return padded + under(across_a_room(np.resize(programme, len(padded)), rng), speech, decibels)


def with_second_party(speech: Array, other: Array, decibels: float) -> Array:
    """The speech between two fainter turns of somebody else."""
    turns = under(np.resize(other, 2 * ALONE_SECONDS * RATE), speech, decibels)
    return np.insert(turns, ALONE_SECONDS * RATE, speech)


def film(sounds: Sequence[Array], seconds: float, rng: Generator) -> Array:
    """Sounds one after another, in a random order and at about the level of speech."""
    parts, left = [], round(seconds * RATE)
    for index in np.resize(rng.permutation(len(sounds)), 10 * len(sounds)):
        parts.append(sounds[index][:left] * np.float32(0.05 / rms(sounds[index])))
        if not (left := left - len(parts[-1])):
            break
    return np.concatenate(parts)
