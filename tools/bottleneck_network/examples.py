"""Training examples: speech as another voice, room or line might have given it.

The targets stay those of the clean speech, so the network learns to hear through the change.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from spoken_lid.core.arrays import Array
from spoken_lid.features.spectra import FRAME_SECONDS
from spoken_lid.systems.bottleneck.network import (
    BANDS,
    BANK,
    HERTZ,
    HOP,
    STRIDE,
    levels,
    mel_bank,
    mel_powers,
    patches,
)

ROWS, STEPS = 48, 64
"""A batch has this many rows of this many steps."""

_CLIPS_TO_SHUFFLE = 500
_PASS_BANDS = ((300, 3400), (0, 3800), (0, 3800), (0, 5500))  # Hz


class Clip(NamedTuple):
    samples: Array
    targets: Array
    """(steps, values)"""


def batches(clips: Sequence[Clip], rng: Generator) -> Iterator[tuple[Array, Array]]:
    """Endless (`ROWS`, `STEPS`, ...) inputs and targets, cut from clips that are joined up."""
    clips_at_once = min(len(clips), _CLIPS_TO_SHUFFLE)
    while True:
        for part in np.array_split(rng.permutation(len(clips)), len(clips) // clips_at_once):
            examples = (altered(clips[number], rng) for number in part)
            inputs, targets = map(np.concatenate, zip(*examples, strict=True))
            rows = np.arange(len(inputs) // STEPS * STEPS).reshape(-1, STEPS)
            count = max(1, len(rows) // ROWS)
            for chosen in np.split(rng.permutation(rows)[: count * ROWS], count):
                yield inputs[chosen], targets[chosen]


def altered(clip: Clip, rng: Generator) -> tuple[Array, Array]:
    """Inputs at a random pace and vocal tract length, and the targets at that pace."""
    hop, warp = round(HOP * np.exp(rng.uniform(-0.15, 0.15))), np.exp(rng.uniform(-0.13, 0.13))
    heard = levels(_degraded(mel_powers(clip.samples, hop=hop, bank=mel_bank(warp)), rng))
    heard += _curve(8, 0.08, rng)
    if rng.random() < 0.4:
        heard[:, (low := rng.integers(BANDS)) : low + rng.integers(1, 9)] = 0
    inputs = patches(heard)
    # Whisper's two frames in a step are centred on its first and third 10 ms.
    middles = (np.arange(len(inputs)) * STRIDE + 1.5) * hop / HOP
    places = ((middles - 1) / STRIDE).clip(0, len(clip.targets) - 1.001).astype(np.float32)
    before, share = places.astype(int), (places % 1)[:, None]
    targets = clip.targets.astype(np.float32)
    return inputs, targets[before] * (1 - share) + targets[before + 1] * share


def _degraded(powers: Array, rng: Generator) -> Array:
    """(frames, bands) powers, perhaps with an echo, with noise, and through a narrower band."""
    if rng.random() < 0.2:
        decay = 1e-6 ** (FRAME_SECONDS / rng.uniform(0.2, 0.9))  # 60 dB in that many seconds
        echo = lfilter([0, 1 - decay], [1, -decay], powers, axis=0)
        powers = powers + echo * 10 ** rng.uniform(-1.2, 0)
    if rng.random() < 0.35:
        colour = np.exp(_curve(6, 1, rng)) * powers.mean(axis=0) ** 0.7
        loudness = powers.mean() / colour.mean() * 10 ** (-rng.uniform(7, 30) / 10)
        powers = powers + loudness * colour * rng.triangular(0, 1, 2, powers.shape) ** 2
    if rng.random() < 0.25:
        low, high = rng.choice(_PASS_BANDS)
        powers = powers * (((low <= HERTZ) & (high >= HERTZ)) @ BANK / BANK.sum(axis=0))
    return powers.astype(np.float32)


def _curve(knots: int, spread: float, rng: Generator) -> Array:
    """(bands,) a random line with this many knots."""
    return np.interp(range(BANDS), np.linspace(0, BANDS - 1, knots), rng.normal(0, spread, knots))
