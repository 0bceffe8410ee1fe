"""Singing made of speech: a vocoder holds each vowel for a note of some tune."""

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d, uniform_filter1d
from scipy.signal import ShortTimeFFT, find_peaks

from spoken_lid.core.arrays import Array
from tools.speech_detector.signals import (
    RATE,
    curve,
    falling,
    log_uniform,
    oscillator,
    vibrato,
    wander,
)

_STFT = ShortTimeFFT.from_window("hann", RATE, 256, 128)


def sung(rng: Generator, samples: Array) -> Array:
    """The words of this speech, with a note for each syllable."""
    shapes, voiced = _analysed(samples)
    loudness = gaussian_filter1d((shapes.sum(axis=0) * voiced) ** 0.5, 1.5)
    vowels, _ = find_peaks(loudness, height=0.2 * loudness.max(), distance=8)
    if len(vowels) < 2:
        return np.zeros(RATE, np.float32)
    syllable = ((vowels[1:] + vowels[:-1]) / 2).searchsorted(np.arange(len(loudness)))
    # Consonants keep their length, and the middle of the vowel fills the rest of the note.
    notes = rng.uniform(0.16, 0.4) * rng.choice([1, 1, 1, 1, 2, 2, 3, 4], len(vowels))
    spare = (notes / _STFT.delta_t - np.bincount(syllable)).clip(0)
    lengths = 1 + gaussian_filter1d(np.bincount(vowels, spare, len(loudness)), 1.2)
    order = np.cumsum(lengths).searchsorted(np.arange(int(lengths.sum()) - 1))
    steps = np.cumsum(rng.choice([-5, -3, -2, -2, -1, 0, 0, 0, 1, 2, 2, 3, 5], len(vowels)))
    tune = np.repeat((steps - np.median(steps)).clip(-7, 7)[syllable[order]], _STFT.hop)
    tune = uniform_filter1d(tune, round(RATE * rng.uniform(0.03, 0.15)))
    count = len(tune)
    tune += rng.uniform(0, 0.4) * wander(rng, count, rng.uniform(3, 10))
    pitch = log_uniform(rng, 130, 450) * 2 ** (tune / 12)
    pitch *= vibrato(rng, count, 0.05 * rng.random() ** 2, rng.uniform(4.5, 7))
    # A singer's syllables are more even in level than a speaker's.
    evened = shapes / (loudness[vowels][syllable] ** 2) ** rng.random()
    return _voiced(rng, evened[:, order], voiced[order], pitch)


def spoken(rng: Generator, samples: Array) -> Array:
    """The speech through the same vocoder, so that its sound alone does not mean singing."""
    shapes, voiced = _analysed(samples)
    count = len(voiced) * _STFT.hop
    tune = rng.uniform(0.08, 0.2) * wander(rng, count, rng.uniform(4, 9))
    return _voiced(rng, shapes, voiced, log_uniform(rng, 90, 300) * np.exp(tune))


def _analysed(samples: Array) -> tuple[Array, Array]:
    """(bins, frames) power without the harmonics, and (frames,) how voiced it is, from 0 to 1."""
    power = _STFT.spectrogram(samples) + 1e-12
    shapes = gaussian_filter1d(power**0.5, 3.5, axis=0) ** 2
    return shapes, (1.5 * power[_STFT.f < 1500].sum(axis=0) / power.sum(axis=0)).clip(0, 1)


def _voiced(rng: Generator, shapes: Array, voiced: Array, pitch: Array) -> Array:
    """A voice at this (samples,) pitch, through these spectral shapes."""
    count = len(pitch)
    pitch = pitch * np.exp(rng.uniform(0, 0.012) * wander(rng, count, 100))
    buzz = curve(voiced, count) * rng.uniform(0.7, 1)
    source = buzz * oscillator(pitch, falling(0)) + (1 - buzz) * rng.standard_normal(count)
    spectra = _STFT.stft(source, p1=len(voiced))
    return _STFT.istft(spectra * shapes**0.5).astype(np.float32)
