"""python -m tools.speech_detector REFERENCE: train the speech detector, on one core."""

from pathlib import Path

import click
import numpy as np
import torch

from spoken_lid.audio.network import WEIGHTS_PATH
from tools.speech_detector.clips import FOLDS, all_clips, fold_of
from tools.speech_detector.credits import write_credits
from tools.speech_detector.fitting import fit, passing, save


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
        held = clip.group and fold_of(clip.group) == fold
        (held_out if held else training).append(clip)
    weights = fit(training, steps, np.random.default_rng(1))
    if held_out:
        print(passing(held_out, weights, np.random.default_rng(2)))
    else:
        save(weights, WEIGHTS_PATH)
        write_credits(reference)


main()
