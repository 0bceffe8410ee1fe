"""Programmes in several languages, joined from labelled clips."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from spoken_lid.audio import read_samples
from spoken_lid.audio.speech import LEVEL, rms

RATE = 16000
_FRAME = RATE // 50


class Programme(NamedTuple):
    samples: np.ndarray
    turns: list[tuple[float, float, str]]
    """Each one's start, end and language."""


def make_programme(
    clips: pd.DataFrame,
    music: list[str],
    seed: int,
    seconds: float = 300.0,
    turn_seconds: tuple[float, float] = (5.0, 60.0),
) -> Programme:
    """Turns in two to four languages, each in another language than the last.

    A turn is any speakers' clips one after another, cut off at its length. Half of the turns follow
    the last directly, a quarter after a pause and a quarter after music.
    """
    random = np.random.default_rng(seed)
    amounts = clips.groupby("language")["seconds"].sum()
    languages = random.choice(amounts.index[amounts >= seconds], random.integers(2, 5), False)
    unused = {
        language: list(random.permutation(clips["path"][clips["language"] == language]))
        for language in languages.tolist()
    }
    parts, turns, language = [], [], None
    while sum(map(len, parts)) < seconds * RATE:
        if turns:
            parts.append(_interlude(music, random))
        language = str(random.choice([each for each in unused if each != language]))
        count, turn = round(random.uniform(*turn_seconds) * RATE), np.empty(0, np.float32)
        while len(turn) < count:
            unused[language].append(path := unused[language].pop(0))
            turn = np.append(turn, _trimmed(path))
        start = sum(map(len, parts)) / RATE
        turns.append((start, start + count / RATE, language))
        parts.append(turn[:count])
    return Programme(np.concatenate(parts), turns)


def _interlude(music: list[str], random: np.random.Generator) -> np.ndarray:
    kind = random.choice(["none", "pause", "music"], p=[0.5, 0.25, 0.25])
    if kind == "music":
        return _trimmed(random.choice(music))
    count = round(random.uniform(0.5, 3) * RATE) if kind == "pause" else 0
    return random.standard_normal(count, np.float32) * (LEVEL / 100)


def _trimmed(path: str) -> np.ndarray:
    """A clip at the standard level, without the ends that are 25 dB under its loudest 20 ms."""
    samples = read_samples(path, sample_rate=RATE)
    power = samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME).var(axis=1)
    first, last = np.flatnonzero(power > power.max() * 10**-2.5)[[0, -1]]
    samples = samples[first * _FRAME : (last + 1) * _FRAME]
    return samples * (LEVEL / rms(samples))
