"""The clips that the network learns from, as spectra, each through some room and line."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.ndimage import uniform_filter1d
from scipy.signal import fftconvolve

from spoken_lid.audio import read_samples, resample, telephone
from spoken_lid.audio.frames import (
    FRAME_RATE,
    HERTZ,
    bridge,
    grow,
    power_spectra,
    runs,
    slide,
    without_short_runs,
)
from spoken_lid.core.arrays import Array
from spoken_lid.demo import speakers
from spoken_lid.demo.varieties import VARIETIES
from tools.speech_detector import singing, things, voices
from tools.speech_detector.signals import RATE, envelope, log_uniform, noise, samples_in, unit

UNSURE = -1
"""The label of frames that the loss leaves out, such as those at the edges of speech."""

FOLDS = 4
_SPEECH_MANIFESTS = ("world", "more", "others", "accents")
_LONGEST_SECONDS = 10
_LONGEST_WORD_SECONDS = 0.9
_COPIES_OF_WORDS = 6
_ROOM_SHARE = 0.3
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
    """(frames,) 1 for words, spoken or sung, 0 for none, or `UNSURE`."""
    distant: int = 0
    """1 if it was given a room's reverberation, 0 if not, and `UNSURE` if only a little."""

    @classmethod
    def of(
        cls, kind: str, group: str, spectra: Array, labels: Array | None = None, distant: int = 0
    ) -> Self:
        """The clip of (frames, bins) power spectra. Without labels, none of it is speech."""
        relative = spectra / (spectra.sum(axis=1).mean() + 1e-30)
        codes = np.rint(20 * np.log10(relative + 1e-20) + 200).clip(0, 255).astype(np.uint8)
        labels = np.zeros(len(codes), np.int8) if labels is None else labels
        return cls(kind, group, codes, labels, distant)

    def spectra(self, frames: slice = slice(None)) -> Array:
        """(frames, bins) power, whose mean over the frames of the whole clip is 1."""
        return _POWERS.take(self.codes[frames])


def training_rows(folder: Path, *names: str) -> pd.DataFrame:
    """The training rows of these manifests, with whole paths."""
    tables = [pd.read_csv(folder / f"{name}.csv", keep_default_na=False) for name in names]
    rows = pd.concat(tables).query("split == 'train'")
    return rows.assign(path=[folder / path for path in rows["path"]])


def speech_rows(reference: Path) -> pd.DataFrame:
    """The training rows of ``speech``, each with its `Clip.group`."""
    rows = training_rows(reference / "speech", *_SPEECH_MANIFESTS)
    # FLEURS has no speaker labels, so its languages are held out whole.
    return rows.assign(group=np.where(rows.collection == "fleurs", rows.language, rows.speaker))


def fold_of(group: str) -> int:
    # Not the checksum's last bits, by which human.csv chose its test rows.
    return zlib.crc32(group.encode()) // FOLDS % FOLDS


def all_clips(reference: Path, rng: Generator) -> Iterator[Clip]:
    """The clips of the training rows of ``speech`` and ``sounds``, and synthesis."""
    for row in speech_rows(reference).itertuples():
        samples = read_samples(row.path, sample_rate=RATE, end=_LONGEST_SECONDS)
        yield from _clips_of_speech(row.group, samples, rng)

    for variety in VARIETIES:
        scripts = [speakers.random_script(variety, each, 8, rng) for each in ["female", "male"] * 8]
        for samples, _ in speakers.speak(variety, scripts):
            narrow = resample(samples, from_rate=speakers.SAMPLE_RATE, to_rate=RATE)
            yield _voice("synthetic speech", "", narrow, rng)
            for _ in range(3):  # as in the worst recordings of the demo
                far = telephone(in_a_room(narrow, rng.uniform(0.5, 1.3), 2.5, rng), RATE)
                labels = speech_labels(power_spectra(narrow, RATE))
                yield Clip.of("synthetic speech", "", power_spectra(far, RATE), labels, distant=1)

    for row in training_rows(reference / "sounds", "sounds", "human").itertuples():
        samples = read_samples(row.path, sample_rate=RATE)
        kind = row.kind if row.kind in _COPIES_OF_SOUNDS else "human"
        yield Clip.of(kind, row.piece, power_spectra(samples, RATE))
        for _ in range(_COPIES_OF_SOUNDS[kind]):
            pitch, pace = log_uniform(rng, 0.6, 1.5), log_uniform(rng, 0.7, 1.4)
            yield Clip.of(kind, row.piece, _altered(samples, pitch, pace, rng)[1])

    for kind, counts in SYNTHETIC.items():
        for make, count in counts.items():
            for _ in range(count):
                samples = make(rng, _SYNTHETIC_SECONDS).astype(np.float32)
                if kind == "synthetic speech":
                    yield _voice(kind, "", samples, rng, *_pitch_and_pace(rng))
                else:
                    yield Clip.of(kind, "", _altered(samples, 1, 1, rng)[1])


def _clips_of_speech(group: str, samples: Array, rng: Generator) -> Iterator[Clip]:
    """Two versions of a recording, a word of it alone, and now and then the same words sung."""
    yield (plain := _voice("speech", group, samples, rng, room=0.25))
    yield _voice("speech", group, samples, rng, *_pitch_and_pace(rng))
    phrases = runs(plain.labels == 1) * (RATE // FRAME_RATE)
    if not len(phrases):
        return
    if len(phrases) == 1 and np.ptp(phrases) <= _LONGEST_WORD_SECONDS * RATE:
        for _ in range(_COPIES_OF_WORDS):
            yield _voice("word", group, samples, rng, *_pitch_and_pace(rng))
    elif rng.random() < 0.8:
        word = _word(samples, *phrases[rng.integers(len(phrases))], rng)
        yield _voice("word", group, word, rng, rng.uniform(0.9, 1.3), rng.uniform(0.5, 1))
    if rng.random() < 0.2:
        words = samples[phrases[0, 0] :][: 4 * RATE]
        yield _voice("singing", group, singing.sung(rng, words), rng, room=0.5)
        if rng.random() < 0.4:
            yield _voice("synthetic speech", "", singing.spoken(rng, words), rng)


def _word(samples: Array, start: int, end: int, rng: Generator) -> Array:
    """The first or last few syllables of a phrase, cut at a quiet moment, amid silence."""
    direction = rng.choice([1, -1])
    phrase = samples[max(start - RATE // 10, 0) : end + RATE // 10][::direction]
    shortest, longest = samples_in(0.35), samples_in(rng.uniform(0.5, _LONGEST_WORD_SECONDS))
    if len(phrase) > longest:
        power = uniform_filter1d(phrase**2, samples_in(0.03))
        phrase = phrase[: shortest + power[shortest:longest].argmin()]
    faded = phrase * envelope(len(phrase), 0.03, np.inf, 0.04).astype(np.float32)
    return np.pad(faded[::direction], rng.integers(RATE, size=2) * rng.integers(2))


def _pitch_and_pace(rng: Generator) -> tuple[float, float]:
    """As far as a small child's or a cartoon's, and a slow reader's or a fast playback's."""
    pitch = log_uniform(rng, 0.8, 2)
    return pitch, rng.uniform(0.6, max(1.25, pitch))


def _voice(
    kind: str,
    group: str,
    samples: Array,
    rng: Generator,
    pitch: float = 1,
    pace: float = 1,
    room: float = _ROOM_SHARE,
) -> Clip:
    dry, heard, distant = _altered(samples, pitch, pace, rng, room)
    return Clip.of(kind, group, heard, speech_labels(dry), distant)


def _altered(
    samples: Array, pitch: float, pace: float, rng: Generator, room: float = _ROOM_SHARE
) -> tuple[Array, Array, int]:
    """Spectra at another pitch and pace, before and after a random room, distortion and line.

    ``room`` is the chance of a room. The last value is `Clip.distant`.
    """
    samples = resample(samples, from_rate=RATE * pitch, to_rate=RATE)
    hop = min(round(RATE / FRAME_RATE * pace / pitch), 2 * RATE // FRAME_RATE)
    heard = samples = np.pad(samples, (0, max(RATE // 10 - len(samples), 0)))
    distant = 0
    if rng.random() < room:
        seconds, strength = log_uniform(rng, 0.2, 1.5), log_uniform(rng, 0.3, 4)
        heard = in_a_room(heard, seconds, strength, rng)
        distant = 1 if seconds > 0.25 and strength > 0.5 else UNSURE
    if rng.random() < 0.13:
        heard = unit(heard).clip(-(limit := log_uniform(rng, 0.08, 2.5)), limit)
    if rng.random() < 0.15:
        heard = telephone(heard, RATE)
    dry = power_spectra(samples, RATE, hop)
    return dry, dry if heard is samples else power_spectra(heard, RATE, hop), distant


def in_a_room(samples: Array, seconds: float, strength: float, rng: Generator) -> Array:
    """With a reverberation that lasts this long, and has ``strength`` times their amplitude."""
    count = samples_in(seconds)
    tail = noise(rng, count) if rng.random() < 0.5 else rng.standard_normal(count)
    tail *= envelope(count, 0.005, seconds / 7)
    tail *= strength / np.linalg.norm(tail)
    return samples + fftconvolve(samples, tail.astype(np.float32))[: len(samples)]


def speech_labels(spectra: Array) -> Array:
    """Vowels and what lies between them are speech. Weaker sounds may be breaths and clicks."""
    power = slide(np.add, spectra[:, (HERTZ >= 200) & (HERTZ < 2000)].sum(axis=1), 1)
    quiet, loud = np.percentile(power, [5, 95])
    vowels = without_short_runs(power > max(loud / 100, (quiet * loud) ** 0.5), 2)
    speech = grow(bridge(vowels, 20), 1)
    unsure = grow(speech, 8) | (power > max(loud / 1000, 4 * quiet))
    return np.where(speech, 1, np.where(unsure, UNSURE, 0)).astype(np.int8)
