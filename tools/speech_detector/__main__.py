"""python -m tools.speech_detector REFERENCE: train the speech detector, on one core."""

import zlib
from pathlib import Path

import click
import numpy as np
import safetensors.numpy
import torch

from spoken_lid.audio.network import WEIGHTS_PATH
from tools.speech_detector.clips import all_clips
from tools.speech_detector.credits import write_credits
from tools.speech_detector.fitting import fit, passing

FOLDS = 4


@click.command()
@click.argument("reference", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--steps", default=8000, show_default=True, help="Batches to train on.")
@click.option(
    "--fold",
    type=click.IntRange(0, FOLDS - 1),
    help="Hold out this part of the speakers and pieces, print how it fares, and save nothing.",
)
def main(reference: Path, steps: int, fold: int | None) -> None:
    """Train on the training rows of REFERENCE's speech and sounds, and replace the weights."""
    torch.set_num_threads(1)
    training, held_out = [], []
    for clip in all_clips(reference, np.random.default_rng(0)):
        # Not the checksum's last bits, by which human.csv chose its test rows.
        held = clip.group and zlib.crc32(clip.group.encode()) // FOLDS % FOLDS == fold
        (held_out if held else training).append(clip)
    weights = fit(training, steps, np.random.default_rng(1))
    if held_out:
        print(passing(held_out, weights, np.random.default_rng(2)))
    else:
        halves = {name: values.astype(np.float16) for name, values in weights.items()}
        WEIGHTS_PATH.write_bytes(safetensors.numpy.save(halves))
        write_credits(reference)


main()
