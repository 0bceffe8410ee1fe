"""The clips that the network learns from, as spectra, each through some room and line."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.signal import fftconvolve

from spoken_lid.audio import read_samples, resample, telephone
from spoken_lid.audio.frames import (
    FRAME_RATE,
    HERTZ,
    bridge,
    grow,
    power_spectra,
    slide,
    without_short_runs,
)
from spoken_lid.core.arrays import Array
from spoken_lid.demo import speakers
from spoken_lid.demo.varieties import VARIETIES
from tools.speech_detector import things, voices
from tools.speech_detector.signals import RATE, envelope, log_uniform, noise, samples_in, unit

UNSURE = -1
"""The label of frames at the edges of speech, which the loss leaves out."""

_LONGEST_SECONDS = 10
_COPIES_OF_SOUNDS = {"music": 3, "other": 6, "animal": 12, "human": 12}
_SYNTHETIC_SECONDS = 6
SYNTHETIC = {
    "synthetic music": {things.music: 900},
    "synthetic voices": {
        voices.laughter: 250,
        voices.coughs: 250,
        voices.breathing: 120,
        voices.sighs: 200,
        voices.humming: 200,
        voices.cries: 150,
        voices.calls: 200,
        voices.birds: 80,
    },
    "synthetic things": {
        things.knocks: 150,
        things.applause: 100,
        things.rushing: 150,
        things.engine: 150,
        things.siren: 80,
        things.tones: 200,
    },
    "synthetic speech": {voices.babble: 150},
}
_POWERS = np.append(0, 10 ** ((np.arange(1, 256) - 200) / 20)).astype(np.float32)


class Clip(NamedTuple):
    kind: str
    group: str
    """The speaker or the piece, which is held out whole; "" for what is never held out."""
    codes: Array
    """(frames, bins) power in steps of 0.5 dB, a byte each, so that many hours fit in memory."""
    labels: Array
    """(frames,) 1 for speech, 0 for none, or `UNSURE`."""

    @classmethod
    def of(cls, kind: str, group: str, spectra: Array, labels: Array | None = None) -> Self:
        """The clip of (frames, bins) power spectra. Without labels, none of it is speech."""
        relative = spectra / (spectra.sum(axis=1).mean() + 1e-30)
        codes = np.rint(20 * np.log10(relative + 1e-20) + 200).clip(0, 255).astype(np.uint8)
        return cls(kind, group, codes, np.zeros(len(codes), np.int8) if labels is None else labels)

    def spectra(self, frames: slice = slice(None)) -> Array:
        """(frames, bins) power, whose mean over the frames of the whole clip is 1."""
        return _POWERS.take(self.codes[frames])


def all_clips(reference: Path, rng: Generator) -> Iterator[Clip]:
    """The clips of ``speech/world.csv``, of the training rows of ``sounds.csv``, and synthesis."""
    for row in pd.read_csv(reference / "speech" / "world.csv", keep_default_na=False).itertuples():
        path = reference / "speech" / row.path
        samples = read_samples(path, sample_rate=RATE, end=_LONGEST_SECONDS)
        # FLEURS has no speaker labels, so its languages are held out whole.
        group = row.language if row.collection == "fleurs" else row.speaker
        yield _speech_clip("speech", group, samples, rng)

    for variety in VARIETIES:
        scripts = [speakers.random_script(variety, each, 8, rng) for each in ["female", "male"] * 5]
        for samples, _ in speakers.speak(variety, scripts):
            narrow = resample(samples, from_rate=speakers.SAMPLE_RATE, to_rate=RATE)
            yield _speech_clip("synthetic speech", "", narrow, rng)

    sounds = pd.read_csv(reference / "sounds" / "sounds.csv").query("split == 'train'")
    for row in sounds.itertuples():
        samples = read_samples(reference / "sounds" / row.path, sample_rate=RATE)
        yield Clip.of(row.kind, row.piece, power_spectra(samples, RATE))
        for _ in range(_COPIES_OF_SOUNDS[row.kind]):
            pitch, pace = log_uniform(rng, 0.6, 1.5), log_uniform(rng, 0.7, 1.4)
            yield Clip.of(row.kind, row.piece, _altered(samples, pitch, pace, rng)[1])

    for kind, counts in SYNTHETIC.items():
        for make, count in counts.items():
            for _ in range(count):
                samples = make(rng, _SYNTHETIC_SECONDS).astype(np.float32)
                if kind == "synthetic speech":
                    yield _speech_clip(kind, "", samples, rng)
                else:
                    yield Clip.of(kind, "", _altered(samples, 1, 1, rng)[1])


def _speech_clip(kind: str, group: str, samples: Array, rng: Generator) -> Clip:
    """Half of the clips change their pitch and pace, as far as a child's and a slow reader's."""
    changed = rng.random() < 0.5
    pitch, pace = (rng.uniform(0.85, 1.45), rng.uniform(0.6, 1.25)) if changed else (1, 1)
    dry, heard = _altered(samples, pitch, pace, rng)
    return Clip.of(kind, group, heard, _speech_labels(dry))


def _altered(samples: Array, pitch: float, pace: float, rng: Generator) -> tuple[Array, Array]:
    """Spectra at another pitch and pace: before and after a random room, distortion and line."""
    samples = resample(samples, from_rate=RATE * pitch, to_rate=RATE)
    hop = min(round(RATE / FRAME_RATE * pace / pitch), 2 * RATE // FRAME_RATE)
    heard = samples = np.pad(samples, (0, max(RATE // 10 - len(samples), 0)))
    if rng.random() < 0.3:
        seconds = log_uniform(rng, 0.15, 1.5)
        room = noise(rng, samples_in(seconds)) * envelope(samples_in(seconds), 0.005, seconds / 7)
        room *= log_uniform(rng, 0.2, 2) / np.linalg.norm(room)
        heard = heard + fftconvolve(heard, room.astype(np.float32))[: len(heard)]
    if rng.random() < 0.08:
        heard = unit(heard).clip(-(limit := rng.uniform(0.5, 3)), limit)
    if rng.random() < 0.15:
        heard = telephone(heard, RATE)
    dry = power_spectra(samples, RATE, hop)
    return dry, dry if heard is samples else power_spectra(heard, RATE, hop)


def _speech_labels(spectra: Array) -> Array:
    """Vowels and what lies between them are speech. Weaker sounds may be breaths and clicks."""
    power = slide(np.add, spectra[:, (HERTZ >= 200) & (HERTZ < 2000)].sum(axis=1), 1)
    quiet, loud = np.percentile(power, [5, 95])
    vowels = without_short_runs(power > max(loud / 100, (quiet * loud) ** 0.5), 2)
    speech = grow(bridge(vowels, 20), 1)
    unsure = grow(speech, 8) | (power > max(loud / 1000, 4 * quiet))
    return np.where(speech, 1, np.where(unsure, UNSURE, 0)).astype(np.int8)
