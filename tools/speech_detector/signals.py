"""The parts that synthetic sounds are made of. Everything is at `RATE`."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from spoken_lid.core.arrays import Array

RATE = 8000
_BLOCK = 128  # samples in a frame of the moving filter
_BLOCK_HERTZ = np.fft.rfftfreq(2 * _BLOCK, 1 / RATE)


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def samples_in(seconds: float) -> int:
    return max(round(seconds * RATE), 16)


def unit(samples: Array) -> Array:
    """The samples at a root mean square of 1."""
    return samples / (samples.std() + 1e-12)


def curve(points: Array | list[float], count: int) -> Array:
    """(count,) values that pass through evenly spaced points."""
    return np.interp(np.linspace(0, len(points) - 1, count), np.arange(len(points)), points)


def wander(rng: Generator, count: int, hertz: float) -> Array:
    """(count,) random values of about unit size that change this many times a second."""
    return curve(rng.standard_normal(2 + int(count * hertz / RATE)), count)


def vibrato(rng: Generator, count: int, depth: float, hertz: float) -> Array:
    """(count,) factors of pitch."""
    return 1 + depth * np.sin(2 * np.pi * hertz / RATE * np.arange(count) + rng.uniform(0, 6))


def envelope(count: int, attack: float, decay: float, release: float = 0.02) -> Array:
    """(count,) gains that rise, die away exponentially and are released, all in seconds."""
    time = np.arange(count) / RATE
    return np.minimum(time / attack, 1) * np.exp(-time / decay) * (time[::-1] / release).clip(0, 1)


def oscillator(pitch: Array, harmonics: Array) -> Array:
    """A wave with this (samples,) pitch in hertz and these amplitudes of its harmonics."""
    audible = harmonics[: max(int(RATE / 2 / pitch.max()), 1)]
    table = np.fft.irfft(np.append(0, audible), 4096)
    return unit(table)[(np.cumsum(pitch) * (4096 / RATE)).astype(int) % 4096]


def falling(slope: float) -> Array:
    """Amplitudes of harmonics that fall by 6 dB an octave for each unit of slope."""
    return np.arange(1, 101) ** -float(slope)


def resonate(samples: Array, hertz: float, width: float) -> Array:
    """The samples through one resonance."""
    radius = np.exp(-np.pi * width / RATE)
    poles = [1, -2 * radius * np.cos(2 * np.pi * min(hertz, 3900) / RATE), radius**2]
    return unit(lfilter([1, 0, -1], poles, samples))


def through_formants(samples: Array, formants: Array, width: float) -> Array:
    """The samples through resonances that move along (points, formants) frequencies."""
    padded = np.pad(samples, (_BLOCK, _BLOCK + -len(samples) % _BLOCK)).reshape(-1, _BLOCK)
    frames = np.hstack([padded[:-1], padded[1:]]) * np.hanning(2 * _BLOCK + 1)[:-1]
    spectra = np.fft.rfft(frames)
    for track in np.transpose(formants):
        centre = curve(track, len(frames))[:, None]
        spectra *= centre**2 / (centre**2 - _BLOCK_HERTZ**2 + 1j * width * _BLOCK_HERTZ)
    frames = np.fft.irfft(spectra)
    return unit((frames[:-1, _BLOCK:] + frames[1:, :_BLOCK]).ravel()[: len(samples)])


def noise(rng: Generator, count: int) -> Array:
    """Noise of a random colour, with up to three resonances."""
    samples = unit(lfilter([1], [1, -rng.uniform(-0.3, 0.99)], rng.standard_normal(count)))
    for _ in range(rng.integers(4)):
        peak = resonate(samples, log_uniform(rng, 150, 3800), log_uniform(rng, 30, 1000))
        samples = samples + log_uniform(rng, 0.3, 5) * peak
    return unit(samples)


def add_at(track: Array, start: float, samples: Array) -> None:
    """Add samples to a track from this second on, as far as they fit."""
    room = track[round(start * RATE) :]
    room[: len(samples)] += samples[: len(room)]


def repeated(seconds: float, event: Callable[[], Array], pause: Callable[[], float]) -> Array:
    """One event after another. A negative pause makes them overlap."""
    track, time = np.zeros(samples_in(seconds)), 0.0
    while time < seconds:
        add_at(track, time, samples := event())
        time += max(len(samples) / RATE + pause(), 0.02)
    return track
