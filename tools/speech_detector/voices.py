"""Synthetic sounds of the throat, of people and of animals. Only `babble` counts as speech."""

import numpy as np
from numpy.random import Generator

from spoken_lid.core.arrays import Array
from tools.speech_detector.signals import (
    RATE,
    curve,
    envelope,
    falling,
    log_uniform,
    noise,
    oscillator,
    repeated,
    resonate,
    samples_in,
    through_formants,
    unit,
    vibrato,
    wander,
)


def _vowel(rng: Generator, size: float = 1.0) -> Array:
    """The first formants of some vowel, in hertz. ``size`` is larger for a smaller mouth."""
    return size * rng.uniform([300, 900, 2300, 3300], [850, 2200, 3000, 3900])


def _open_vowel(rng: Generator) -> Array:
    return rng.uniform(0.9, 1.25) * rng.uniform([480, 1000, 2300, 3300], [900, 1750, 2900, 3900])


def _drifting(rng: Generator, vowel: Array, amount: float, points: int = 3) -> Array:
    return vowel * np.exp(amount * rng.standard_normal((points, len(vowel))) * [1, 0.8, 0.3, 0.2])


def _throat(
    rng: Generator, pitch: Array, formants: Array, breath: float | Array, rough: float = 0.01
) -> Array:
    """A voice that is ``breath`` parts noise, through (points, formants) resonances."""
    count = len(pitch)
    pitch = pitch * np.exp(rough * wander(rng, count, 120))
    source = oscillator(pitch, falling(rng.uniform(0.6, 1.5)))
    source *= 1 + 6 * rough * wander(rng, count, 80)
    source = (1 - breath) * source + 0.5 * breath * rng.standard_normal(count)
    width = rng.uniform(60, 160) + 200 * float(np.mean(breath))
    return _radiated(rng, through_formants(source, formants, width))


def _radiated(rng: Generator, samples: Array) -> Array:
    """The samples with their high frequencies raised more or less, as the lips do."""
    return unit(samples - rng.uniform(0, 0.95) * np.roll(samples, 1))


def babble(rng: Generator, seconds: float) -> Array:
    """Syllables whose vowels keep changing. It stops the network from rejecting all synthesis."""
    pitch, size, pace = log_uniform(rng, 90, 280), rng.uniform(0.9, 1.15), rng.uniform(0.15, 0.25)
    consonants, points, spread = rng.uniform(-0.3, 0.6), rng.integers(1, 4), rng.uniform(0, 0.4)

    def syllable() -> Array:
        count = samples_in(pace * np.exp(spread * rng.standard_normal()))
        tone = pitch * curve(rng.uniform(0.72, 1.3, 2), count)
        formants = np.array([_vowel(rng, size) for _ in range(points)])
        sound = _throat(rng, tone, formants, rng.uniform(0, 0.1), rng.uniform(0, 0.01))
        sound *= np.hanning(count) ** rng.uniform(0.2, 0.7)
        if rng.random() < consonants:
            hiss = resonate(rng.standard_normal(samples_in(rng.uniform(0.02, 0.1))), 3000, 1500)
            sound = np.append(rng.uniform(0.05, 0.3) * hiss, sound)
        return sound

    return repeated(seconds, syllable, lambda: rng.uniform(0, 0.08) * (rng.random() < consonants))


def laughter(rng: Generator, seconds: float) -> Array:
    """Bouts of one breathy syllable, falling in pitch and level."""
    pitch, vowel = log_uniform(rng, 130, 550), _open_vowel(rng)
    period, breath = rng.uniform(0.13, 0.28), rng.uniform(0.1, 0.8)

    def bout() -> Array:
        beats, parts = int(rng.integers(3, 11)), []
        top, fall, duty = pitch * rng.uniform(0.8, 1.4), rng.uniform(0, 0.5), rng.uniform(0.3, 0.7)
        for beat in range(beats):
            count = samples_in(period * rng.uniform(0.85, 1.2))
            tone = top * np.exp(
                -fall * beat / beats + curve(rng.normal([0, 0, -0.15], 0.08), count)
            )
            voiced = np.exp(-(((np.linspace(0, 1, count) - 0.4) / (duty / 2)) ** 2))
            formants = _drifting(rng, vowel, 0.04)
            sound = _throat(rng, tone, formants, 1 - voiced * (1 - breath), rng.uniform(0.01, 0.05))
            level = (voiced + 0.15 * breath) * np.exp(-beat / beats) * rng.uniform(0.6, 1.2)
            parts.append(sound * level * envelope(count, 0.01, 9))
        if rng.random() < 0.6:
            parts.append(rng.uniform(0.05, 0.5) * _breath(rng, _vowel(rng), rng.uniform(0.2, 0.5)))
        return np.concatenate(parts)

    return repeated(seconds, bout, lambda: rng.uniform(0, 0.7))


def coughs(rng: Generator, seconds: float) -> Array:
    """Coughs, sneezes and cleared throats: a blast of air, often with a short voiced tail."""
    pitch, vowel = log_uniform(rng, 100, 400), _open_vowel(rng)

    def cough() -> Array:
        count = samples_in(rng.uniform(0.15, 0.5))
        blast = _breath(rng, vowel, count / RATE, shaped=False) + rng.random() * noise(rng, count)
        sound = blast * (
            envelope(count, log_uniform(rng, 0.003, 0.03), rng.uniform(0.03, 0.15)) + 0.08
        )
        if rng.random() < 0.8:
            tone = pitch * rng.uniform(0.85, 1.2) * curve([1.2, 1, rng.uniform(0.6, 1)], count)
            formants = np.array([vowel, vowel * [rng.uniform(0.5, 1), rng.uniform(0.8, 1.1), 1, 1]])
            voice = _throat(rng, tone, formants, rng.uniform(0.1, 0.6), rng.uniform(0.02, 0.15))
            place = np.linspace(0, 1, count) - rng.choice([0.15, 0.5, 0.75])
            sound += rng.uniform(0.2, 1) * voice * np.exp(-((place / rng.uniform(0.1, 0.3)) ** 2))
        return sound * envelope(count, 0.002, 9) * rng.uniform(0.4, 1)

    return repeated(seconds, cough, lambda: rng.choice([0.03, 0.12, 1]) * rng.uniform(0.3, 1.5))


def _breath(rng: Generator, vowel: Array, seconds: float, shaped: bool = True) -> Array:
    count = samples_in(seconds)
    formants = _drifting(rng, vowel, 0.06)
    air = through_formants(rng.standard_normal(count), formants, rng.uniform(120, 500))
    air = _radiated(rng, air)
    return air * np.hanning(count) ** rng.uniform(0.4, 1.5) if shaped else air


def breathing(rng: Generator, seconds: float) -> Array:
    """Breathing, panting, sniffing and snoring."""
    vowels, length = [_vowel(rng), _open_vowel(rng)], log_uniform(rng, 0.15, 1.5)
    flutter = log_uniform(rng, 20, 110) * (rng.random() < 0.35)

    def breath() -> Array:
        vowels.reverse()
        air = _breath(rng, vowels[0], length * rng.uniform(0.7, 1.3))
        if flutter and rng.random() < 0.7:
            tone = flutter * np.exp(0.1 * wander(rng, len(air), 4))
            air += 2 * np.hanning(len(air)) * _throat(rng, tone, vowels[0][None] * 0.7, 0.2, 0.06)
        return air * rng.uniform(0.3, 1)

    return repeated(seconds, breath, lambda: length * rng.uniform(0, 0.7))


def sighs(rng: Generator, seconds: float) -> Array:
    """Sighs, yawns, groans and grunts: one vowel on one arch of pitch."""
    pitch, vowel = log_uniform(rng, 85, 350), _open_vowel(rng)
    length = log_uniform(rng, 0.2, 2)

    def sigh() -> Array:
        count = samples_in(length * rng.uniform(0.7, 1.3))
        tone = pitch * curve(rng.uniform([0.9, 1, 0.8, 0.55], [1.4, 1.4, 1.1, 1]), count)
        breath = curve(rng.uniform([0.2, 0, 0, 0.2], [1, 0.7, 0.9, 1]), count)
        sound = _throat(
            rng, tone, _drifting(rng, vowel, 0.08), breath, log_uniform(rng, 0.005, 0.1)
        )
        return sound * envelope(count, length * rng.uniform(0.03, 0.4), length, length / 3)

    return repeated(seconds, sigh, lambda: rng.uniform(0.25, 1.5))


def humming(rng: Generator, seconds: float) -> Array:
    """A tune that is hummed, whistled, or sung on one vowel."""
    count, notes = samples_in(seconds), max(int(seconds * rng.uniform(1, 4)), 2)
    steps = np.cumsum(rng.integers(-3, 4, notes)).clip(-7, 7)
    held = steps[np.sort(rng.uniform(0, count, notes - 1)).searchsorted(np.arange(count))]
    glide = samples_in(rng.uniform(0.03, 0.15))
    sums = np.cumsum(np.pad(held, (glide, 0), "edge"))
    tune = 2 ** ((sums[glide:] - sums[:-glide]) / glide / 12) * np.exp(0.01 * wander(rng, count, 6))
    tune *= vibrato(rng, count, rng.uniform(0, 0.03), rng.uniform(4.5, 7))
    kind = rng.random()
    if kind < 0.2:
        sound = oscillator(tune * rng.uniform(900, 2000), falling(5))
    else:
        closed = rng.uniform([220, 900, 2000, 3200], [350, 1500, 2800, 3800])
        formants = _drifting(rng, closed if kind < 0.7 else _vowel(rng), 0.03)
        sound = _throat(rng, tune * log_uniform(rng, 100, 350), formants, 0.03, 0.004)
        if kind < 0.7:
            sound = resonate(sound, closed[0], rng.uniform(100, 400))
    return sound * (1.2 + wander(rng, count, rng.uniform(1, 5))).clip(0, 1.5)


def cries(rng: Generator, seconds: float) -> Array:
    """Crying, screaming, mewing and crowing: long calls at a high pitch."""
    pitch, vowel = log_uniform(rng, 330, 1100), _open_vowel(rng) * rng.uniform(1, 1.5)
    length, rough = log_uniform(rng, 0.25, 1.6), log_uniform(rng, 0.003, 0.08)

    def cry() -> Array:
        count = samples_in(length * rng.uniform(0.4, 1.4))
        tone = pitch * curve(rng.normal([0.85, 1.05, 1.1, 1, 0.8], 0.08), count)
        tone *= vibrato(rng, count, rng.uniform(0, 0.04), rng.uniform(5, 12))
        sound = _throat(rng, tone, _drifting(rng, vowel, 0.18, 4), rng.uniform(0, 0.4), rough)
        return sound * envelope(count, rng.uniform(0.01, 0.15), 3, 0.1) * rng.uniform(0.4, 1)

    return repeated(seconds, cry, lambda: log_uniform(rng, 0.05, 0.9))


def calls(rng: Generator, seconds: float) -> Array:
    """An animal that barks, quacks, croaks, bleats or lows the same call again and again."""
    pitch, length = log_uniform(rng, 50, 900), log_uniform(rng, 0.07, 1.3)
    contour = np.exp(rng.normal([-0.1, 0.1, 0, -0.2], 0.15))
    formants = _drifting(rng, _vowel(rng, log_uniform(rng, 0.6, 1.9)), 0.2)
    breath, rough = rng.uniform(0, 0.6), log_uniform(rng, 0.005, 0.15)
    shake, hertz = rng.random() * (rng.random() < 0.4), log_uniform(rng, 7, 40)

    def call() -> Array:
        count = samples_in(length * rng.uniform(0.8, 1.25))
        tone = pitch * rng.uniform(0.92, 1.08) * curve(contour, count)
        sound = _throat(rng, tone, formants * rng.uniform(0.96, 1.04), breath, rough)
        sound *= vibrato(rng, count, shake, hertz)
        return sound * envelope(count, length * 0.15, length, length / 3) * rng.uniform(0.5, 1)

    return repeated(seconds, call, lambda: log_uniform(rng, 0.04, 0.9))


def birds(rng: Generator, seconds: float) -> Array:
    """Chirps, hoots, squeaks and drips."""
    pitch = log_uniform(rng, 350, 3200)
    shapes = [np.exp(rng.normal(0, 0.2, rng.integers(2, 7))) for _ in range(rng.integers(1, 6))]
    length, harmonics = log_uniform(rng, 0.03, 0.4), falling(rng.uniform(1, 5))

    def chirp() -> Array:
        count = samples_in(length * rng.uniform(0.6, 1.6))
        tone = (pitch * curve(shapes[rng.integers(len(shapes))], count)).clip(0, 3900)
        return unit(oscillator(tone, harmonics)) * np.hanning(count) * rng.uniform(0.3, 1)

    return repeated(seconds, chirp, lambda: log_uniform(rng, 0.01, 0.5))
