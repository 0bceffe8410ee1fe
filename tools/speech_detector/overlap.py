"""python -m tools.speech_detector.overlap REFERENCE: train the weights that hear a television.

Each scene has a speaker, and a fainter voice that is also heard alone. In half of the scenes it
talks on under the speaker. They are mixed as samples: a sum of power spectra is smoother than a
real mixture's, and the network would learn that instead.
"""

from pathlib import Path

import click
import numpy as np
import torch
from numpy.random import Generator
from scipy.ndimage import uniform_filter1d
from scipy.signal import lfilter

from spoken_lid.audio import add_noise, read_samples
from spoken_lid.audio.frames import FRAME_RATE, HERTZ, grow, power_spectra
from spoken_lid.audio.network import OVERLAP_PATH, overlap_patches
from spoken_lid.core.arrays import Array
from tools.speech_detector.clips import (
    fold_of,
    in_a_room,
    speech_labels,
    speech_rows,
    training_rows,
)
from tools.speech_detector.fitting import initial_weights, optimise, save
from tools.speech_detector.signals import RATE, log_uniform, samples_in, unit

HELD_OUT_FOLD = 0
"""These speakers are left for choosing the detector's limits."""

_HOP = RATE // FRAME_RATE
_LEAST_SECONDS = 4


class Overlaps:
    """Draws random scenes from recordings of speech and of other sounds, all at `RATE`."""

    def __init__(self, speech: list[Array], sounds: list[Array], rng: Generator) -> None:
        self._rng, self._sounds = rng, [unit(sound) for sound in sounds]
        self._noises = [
            unit(add_noise(np.ones(20 * RATE, np.float32), snr_db=0, slope=slope, seed=rng) - 1)
            for slope in np.linspace(0, 2, 20)
        ]
        fluent = [each for each in map(self._fluent, speech) if len(each) > _LEAST_SECONDS * RATE]
        self._near = [self._placed(each, 0.35, 0.1, 1.2) for each in fluent]
        self._far = [self._placed(each, 0.85, 0.6, 3) for each in fluent]

    def draw(self, frames: int) -> tuple[Array, Array]:
        """The network's input, and (steps, 1) labels: whether the faint voice talks on."""
        rng, count = self._rng, frames * _HOP
        alone = _HOP * rng.integers(75, 200)
        gain = 10 ** (-rng.uniform(8, 28) / 20)
        faint = gain * self._with_background(self._part(self._far, alone + count))
        heard = np.pad(self._with_background(self._part(self._near, count)), (alone, 0))
        talks_on = rng.random() < 0.5
        heard[:alone] = faint[:alone]
        if talks_on:  # now and then, somebody else in the programme has taken over
            heard[alone:] += (
                faint[alone:] if rng.random() < 0.8 else gain * self._part(self._far, count)
            )
        if rng.random() < 0.4:  # the room's own noise
            heard += gain * 10 ** (-rng.uniform(5, 30) / 20) * self._part(self._noises, len(heard))
        spectra = power_spectra(heard, RATE)
        if rng.random() < 0.15:  # a telephone
            spectra /= (1 + (300 / HERTZ) ** 12 + (HERTZ / 3400) ** 60).astype(np.float32)
        inputs = overlap_patches(spectra[-frames:], spectra[:-frames])
        return inputs, np.full((len(inputs), 1), talks_on, np.int8)

    def _fluent(self, samples: Array) -> Array:
        """With shorter pauses, as a reader makes more of them than a broadcaster."""
        spoken = speech_labels(power_spectra(samples, RATE)) == 1
        return samples[grow(spoken, self._rng.choice([2, 5, 10, 20])).repeat(_HOP)[: len(samples)]]

    def _placed(self, samples: Array, room: float, weakest: float, strongest: float) -> Array:
        """Through some microphone, and by the chance ``room`` with echoes of such a strength."""
        rng = self._rng
        samples = unit(lfilter([1, rng.uniform(-0.7, 0.7)], [1], samples))
        if rng.random() < 0.25:  # a compressor
            samples /= (uniform_filter1d(samples**2, samples_in(0.15)) + 0.01) ** 0.25
        if rng.random() < room:
            strength = log_uniform(rng, weakest, strongest)
            samples = in_a_room(samples, log_uniform(rng, 0.2, 0.9), strength, rng)
        return unit(samples).astype(np.float32)

    def _with_background(self, voice: Array) -> Array:
        """Music or noise under a voice is not another voice."""
        for sounds, least_db in (self._sounds, 8), (self._noises, 12):
            if self._rng.random() < 0.25:
                gain = 10 ** (-self._rng.uniform(least_db, 35) / 20)
                voice = voice + gain * self._part(sounds, len(voice))
        return voice

    def _part(self, recordings: list[Array], count: int) -> Array:
        """This many samples from anywhere in one of the recordings, which repeats if need be."""
        samples = recordings[self._rng.integers(len(recordings))]
        start = self._rng.integers(len(samples))
        return np.resize(samples, start + count)[start:]


@click.command()
@click.argument("reference", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--steps", default=2500, show_default=True, help="Batches to train on.")
def main(reference: Path, steps: int) -> None:
    """Train on the training rows of REFERENCE's speech and sounds, and replace the weights."""
    torch.set_num_threads(1)
    rows, rng = speech_rows(reference), np.random.default_rng(0)
    rows = rows[(rows["group"].map(fold_of) != HELD_OUT_FOLD) & (rows["seconds"] > 6)]
    others = training_rows(reference / "sounds", "sounds").query("kind in ('music', 'other')")
    speech, sounds = (
        [read_samples(path, sample_rate=RATE, end=12) for path in each["path"]]
        for each in (rows, others)
    )
    scenes = Overlaps(speech, sounds, rng)
    save(optimise(initial_weights(1, rng), scenes.draw, [1.0], steps, rng), OVERLAP_PATH)


if __name__ == "__main__":
    main()
