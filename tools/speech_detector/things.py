"""Synthetic music, machines, signals and everyday noises."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.signal import fftconvolve

from spoken_lid.core.arrays import Array
from tools.speech_detector.signals import (
    RATE,
    add_at,
    curve,
    envelope,
    falling,
    log_uniform,
    noise,
    oscillator,
    repeated,
    samples_in,
    through_formants,
    unit,
    vibrato,
    wander,
)

_SCALES = ([0, 2, 4, 5, 7, 9, 11], [0, 2, 3, 5, 7, 8, 10], [0, 2, 4, 7, 9], [0, 3, 5, 6, 7, 10])
_DTMF = ([697, 770, 852, 941], [1209, 1336, 1477, 1633])


def _instrument(rng: Generator) -> Callable[[float, float], Array]:
    """A random instrument, which plays a note of some hertz for some seconds."""
    harmonics = falling(rng.uniform(0.3, 2.5)) * np.exp(rng.uniform(0, 1) * rng.normal(size=100))
    harmonics[1::2] *= rng.choice([1, 1, 0.1])
    attack, decay = log_uniform(rng, 0.002, 0.15), log_uniform(rng, 0.08, 8)
    depth, speed = rng.choice([0, 0, 0.01, 0.03]) * rng.random(), rng.uniform(4, 8)
    bend, air = rng.choice([0, 0, 0, 0.2]), rng.choice([0, 0, 0.2]) * rng.random()
    body = np.sort(rng.uniform(300, 3500, (1, 3))) if rng.random() < 0.35 else None
    sweep = np.array([[1], [log_uniform(rng, 0.4, 2.5) if rng.random() < 0.4 else 1]])
    chorus, plucked = rng.random() < 0.25, rng.random() < 0.4

    def play(hertz: float, seconds: float) -> Array:
        count = samples_in(seconds)
        pitch = hertz * vibrato(rng, count, depth, speed)
        pitch *= 1 + bend * rng.uniform(-1, 0.5) * np.exp(-np.arange(count) / (0.07 * RATE))
        note = oscillator(pitch, harmonics)
        if chorus:
            note += oscillator(pitch * 1.008, harmonics)
        if plucked:  # the high harmonics die first
            note = note * envelope(count, 1e-3, decay / 3) + oscillator(
                pitch, harmonics * falling(2)
            )
        if air:
            note += air * rng.standard_normal(count)
        if body is not None:
            note = through_formants(note, body * sweep, 250)
        return note * envelope(count, attack, decay, 0.03)

    return play


def _strike(rng: Generator) -> Array:
    """A drum, knock, step, clap or bell."""
    decay = log_uniform(rng, 0.004, 0.4)
    count = samples_in(min(5 * decay, 1.2))
    sound = log_uniform(rng, 0.03, 2) * noise(rng, count) * envelope(count, 5e-4, decay / 2)
    lowest, drop = log_uniform(rng, 50, 1500), rng.choice([0, 0, 1.5]) * rng.random()
    phase = np.cumsum(1 + drop * envelope(count, 1e-4, 0.04)) * 2 * np.pi / RATE
    for hertz in lowest * np.cumprod(rng.uniform(1.1, 2, rng.integers(6))):
        if hertz < RATE / 2:
            ring = envelope(count, 1e-3, decay * rng.uniform(0.3, 1))
            sound += rng.random() * np.sin(hertz * phase) * ring
    return unit(sound)


def music(rng: Generator, seconds: float) -> Array:
    """Up to four parts in one key, with or without drums."""
    beat, key = rng.uniform(0.22, 0.8), 110 * 2 ** rng.random()
    scale, mix = _SCALES[rng.integers(len(_SCALES))], np.zeros(samples_in(seconds))
    parts = rng.choice([0, 1, 1, 1, 2, 3, 4])
    for _ in range(parts):
        play, track, time = _instrument(rng), np.zeros_like(mix), 0.0
        centre = degree = rng.integers(-len(scale), 3 * len(scale))
        chord, hold = [0, 2, 4][: rng.choice([1, 1, 1, 2, 3])], log_uniform(rng, 0.5, 1.8)
        lengths = beat * rng.choice([0.25, 0.5, 0.5, 1, 1, 2, 4], 3)
        while time < seconds:
            length = rng.choice(lengths)
            degree = np.clip(degree + rng.integers(-3, 4), centre - 5, centre + 5)
            for step in chord if rng.random() < 0.88 else []:
                octave, place = divmod(degree + step, len(scale))
                hertz = min(key * 2 ** (octave + scale[place] / 12), 2500)
                add_at(track, time, rng.uniform(0.5, 1) * play(hertz, length * hold))
            time += length
        mix += unit(track) * log_uniform(rng, 0.3, 1)
    if not parts or rng.random() < 0.45:
        track = np.zeros_like(mix)
        for _ in range(rng.integers(2, 5)):
            drum = _strike(rng) * rng.uniform(0.2, 1)
            bar = rng.random(16) < rng.uniform(0.15, 0.6)
            for step in np.flatnonzero(np.resize(bar, int(4 * seconds / beat))):
                add_at(track, step * beat / 4, drum * rng.uniform(0.6, 1))
        mix += unit(track) * log_uniform(rng, 0.3, 1.2)
    return np.tanh(unit(mix) * rng.choice([0.1, 0.1, 0.1, 2]))


def knocks(rng: Generator, seconds: float) -> Array:
    """Steps, typing, hammering, clocks, dishes and doors."""
    kinds = [_strike(rng) for _ in range(rng.integers(1, 9))]
    period, disorder = log_uniform(rng, 0.07, 1), rng.random()
    track, time = np.zeros(samples_in(seconds)), 0.0
    while time < seconds:
        add_at(track, time, kinds[rng.integers(len(kinds))] * log_uniform(rng, 0.2, 1))
        time += period * np.exp(disorder * rng.standard_normal())
    return track


def applause(rng: Generator, seconds: float) -> Array:
    """Applause, rain, fire and clicks: many small impulses at random times."""
    count, density = samples_in(seconds), log_uniform(rng, 2, 300)
    track = np.zeros(count)
    for _ in range(rng.integers(1, 5)):
        impulses = (rng.random(count) < density / RATE) * rng.lognormal(0, 0.6, count)
        clap = noise(rng, 400) * envelope(400, 1e-4, log_uniform(rng, 2e-4, 0.015))
        track += fftconvolve(impulses, clap)[:count]
    return track * np.exp(0.4 * wander(rng, count, 1))


def rushing(rng: Generator, seconds: float) -> Array:
    """Wind, waves, traffic, rustling and scraping: noise whose level and colour change."""
    count, speed = samples_in(seconds), log_uniform(rng, 0.2, 12)
    sound = noise(rng, count)
    if rng.random() < 0.4:
        track = log_uniform(rng, 300, 2500) * np.exp(0.3 * rng.normal(size=(2 + int(seconds), 1)))
        sound = through_formants(sound, track, log_uniform(rng, 40, 600))
    if rng.random() < 0.25:
        return sound * (wander(rng, count, speed) > 0)
    return sound * np.exp(rng.uniform(0, 1.5) * wander(rng, count, speed))


def engine(rng: Generator, seconds: float) -> Array:
    """Motors, saws, insects, hum and creaking hinges."""
    count, change = samples_in(seconds), rng.choice([0, 0.02, 0.1, 0.35])
    pitch = log_uniform(rng, 20, 500) * np.exp(
        change * wander(rng, count, log_uniform(rng, 0.3, 5))
    )
    harmonics = falling(rng.uniform(0, 1.3)) * np.exp(rng.standard_normal(100))
    sound = oscillator(pitch.clip(0, 3000), harmonics)
    if rng.random() < 0.5:
        sound = through_formants(sound, np.sort(rng.uniform(200, 3500, (1, 3))), 200)
    sound += log_uniform(rng, 0.02, 2) * noise(rng, count)
    if rng.random() < 0.3:
        sound *= wander(rng, count, rng.uniform(1, 4)).clip(0, 1)
    return sound * vibrato(rng, count, rng.random() ** 3, log_uniform(rng, 2, 30))


def siren(rng: Generator, seconds: float) -> Array:
    """Sirens, alarms and the sweeps of games."""
    shape = np.exp(rng.normal(0, 0.35, rng.integers(2, 5))) * log_uniform(rng, 200, 1600)
    pitch = curve(shape, samples_in(log_uniform(rng, 0.08, 3))).clip(0, 3800)
    sweep = oscillator(pitch, falling(rng.uniform(0.5, 3)))
    pause = rng.choice([0, 1]) * log_uniform(rng, 0.03, 1)
    return repeated(seconds, lambda: sweep, lambda: pause)


def tones(rng: Generator, seconds: float) -> Array:
    """Dial, ring and busy tones, buzzers, beeps and the keys of a telephone."""
    kind, length = rng.integers(3), log_uniform(rng, 0.04, 2)
    pause, lowest = length * log_uniform(rng, 0.3, 6), log_uniform(rng, 300, 2000)
    chord = lowest + np.cumsum([0, *rng.uniform(15, 150, rng.integers(3))])
    harmonics = falling(rng.uniform(0, 1.5)) * np.resize([1, rng.integers(2)], 100)

    def tone() -> Array:
        time = np.arange(samples_in(min(length, 0.3) if kind == 0 else length)) / RATE
        if kind == 1:
            return oscillator(np.full(len(time), lowest / 3), harmonics)
        hertz = [rng.choice(keys) for keys in _DTMF] if kind == 0 else chord
        return np.sin(2 * np.pi * np.outer(hertz, time)).sum(axis=0)

    return repeated(seconds, tone, lambda: min(pause, 0.3 if kind == 0 else 2))
