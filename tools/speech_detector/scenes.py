"""Mixing clips into training examples. The powers of independent sounds add, so spectra serve."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.random import Generator

from spoken_lid.audio.frames import HERTZ, power_spectra
from spoken_lid.audio.network import LogOdds
from spoken_lid.core.arrays import Array
from tools.speech_detector.clips import UNSURE, Clip
from tools.speech_detector.signals import RATE, curve, log_uniform

# How often each kind of clip is drawn.
SPEECH = {"speech": 0.72, "word": 0.15, "synthetic speech": 0.13}
SOUNDS = {
    "music": 0.15,
    "human": 0.3,
    "animal": 0.1,
    "other": 0.07,
    "singing": 0.1,
    "synthetic music": 0.09,
    "synthetic voices": 0.12,
    "synthetic things": 0.07,
}
BACKGROUNDS = {"music": 0.45, "other": 0.15, "synthetic music": 0.2, "synthetic things": 0.2}
_SHORTEST_SPEECH_FRAMES = 12
_SPEECH, _SINGING, _DISTANT = range(len(LogOdds._fields))


class Scenes:
    """Draws random scenes: speech or other sounds in turn, over a background, through a filter."""

    def __init__(self, clips: Iterable[Clip], rng: Generator) -> None:
        self._rng = rng
        self._clips = defaultdict(list)
        for clip in clips:
            self._clips[clip.kind].append(clip)
        hiss = power_spectra(rng.standard_normal(100 * RATE, np.float32), RATE)
        self._hiss = hiss / hiss.mean()

    def draw(self, frames: int) -> tuple[Array, Array]:
        """(frames, bins) power spectra, and (frames, outputs) labels in the order of `LogOdds`."""
        rng = self._rng
        speech_share = rng.choice([0, 0, 0.5, 1, 1])
        spectra, labels = self._track(frames, speech_share)
        if speech_share == 1 and rng.random() < 0.1:  # a television, or the next table
            voice, its_labels = self._track(frames, 0, {"speech": 1})
            spectra += voice * np.float32(10 ** -rng.uniform(0.7, 2.4))
            labels[(labels[:, _SPEECH] == 0) & (its_labels[:, _SPEECH] != 0), _SPEECH] = UNSURE
        if rng.random() < (0.75 if (labels[:, _SINGING] == 1).any() else 0.35):
            background, _ = self._track(frames, 0, BACKGROUNDS)
            spectra += background * np.float32(10 ** -rng.uniform(0, 2.2))
        # A far microphone hears more noise too.
        if (far := (labels[:, _DISTANT] == 1).any() and rng.random() < 0.4) or rng.random() < 0.55:
            colour = self._colour(rng.uniform(0, 10)) * HERTZ ** -rng.uniform(0, 2)
            least = 1.2 if far or rng.random() < 0.15 else 4.5
            spectra += self._noise(frames, colour, 10 ** -rng.uniform(-0.3, least))
        if rng.random() < 0.2:  # an engine's rumble, or breath or wind on the microphone
            gusts = curve(rng.random(frames // 3) ** rng.choice([0, 12]), frames).astype(np.float32)
            rumble = 1 / (1 + (HERTZ / log_uniform(rng, 90, 350)) ** log_uniform(rng, 4, 16))
            power = log_uniform(rng, 1, 100 if gusts.min() < 1 else 30)
            spectra += gusts[:, None] * self._noise(frames, rumble, power)
        response = self._colour(rng.uniform(0, 7))
        if rng.random() < 0.25:
            response /= 1 + (log_uniform(rng, 100, 500) / HERTZ) ** rng.uniform(4, 16)
        if rng.random() < 0.2:
            response /= 1 + (HERTZ / log_uniform(rng, 1500, 3800)) ** rng.uniform(4, 40)
        return spectra * response.astype(np.float32), labels

    def _track(
        self, frames: int, speech_share: float, sounds: dict[str, float] = SOUNDS
    ) -> tuple[Array, Array]:
        """Stretches of clips one after another, some with silence between."""
        rng = self._rng
        spectra = np.zeros((frames, len(HERTZ)), np.float32)
        labels = np.tile(np.array([0, 0, UNSURE], np.int8), (frames, 1))
        at = rng.integers(frames // 2) if rng.random() < 0.15 else 0
        while at < frames:
            shares = SPEECH if rng.random() < speech_share else sounds
            clips = self._clips[rng.choice(list(shares), p=list(shares.values()))]
            clip = clips[rng.integers(len(clips))]
            length = min(len(clip.labels), frames - at)
            if 0 < speech_share < 1 or rng.random() < 0.1:
                length = min(length, rng.integers(30, 150))
            start = rng.integers(len(clip.labels) - length + 1)
            part, place = slice(start, start + length), slice(at, at + length)
            spectra[place] = clip.spectra(part) * np.float32(log_uniform(rng, 0.5, 2))
            words = clip.labels[part]
            if 0 < (words == 1).sum() < _SHORTEST_SPEECH_FRAMES:  # it could be a grunt
                labels[place] = UNSURE
            elif clip.kind == "singing":
                labels[place, _SINGING] = words
            else:
                labels[place, _SPEECH] = words
                labels[place][words == 1, _DISTANT] = clip.distant
            at += length + (rng.integers(100) if rng.random() < 0.4 else 0)
        return spectra, labels

    def _noise(self, frames: int, colour: Array, power: float) -> Array:
        """(frames, bins) spectra of steady noise whose mean spectrum has this shape."""
        hiss = self._hiss[self._rng.integers(len(self._hiss) - frames) :][:frames]
        return hiss * (colour * power / colour.sum()).astype(np.float32)

    def _colour(self, decibels: float) -> Array:
        """(bins,) gains of power that vary smoothly by about this much."""
        points = self._rng.normal(0, decibels, self._rng.integers(2, 9))
        return 10 ** (curve(points, len(HERTZ)) / 10)
