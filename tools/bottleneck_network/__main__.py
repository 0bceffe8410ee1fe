"""python -m tools.bottleneck_network CORPUS: train the network, on one core."""

from pathlib import Path

import click
import numpy as np
import safetensors.numpy
import torch

from spoken_lid.audio import Recording
from spoken_lid.core.files import atomic_path, check_destination
from spoken_lid.corpora import read_corpus
from spoken_lid.parameters.audio import AudioSettings
from spoken_lid.systems.bottleneck.network import SAMPLE_RATE, WEIGHTS_PATH
from spoken_lid.systems.encoder.engines.torch_network import has_bfloat16
from tools.bottleneck_network.examples import Clip
from tools.bottleneck_network.fitting import fit
from tools.bottleneck_network.teacher import targets

_SESSIONS = AudioSettings(session_seconds=18)  # so that the longest fits Whisper's window
_LEAST_SECONDS = 0.5


@click.command()
@click.argument("corpus", type=click.Path(exists=True))
@click.option("--without", multiple=True, help="A corpus whose speakers it must not hear.")
@click.option("--epochs", default=32.0, show_default=True, help="Passes over the speech.")
@click.option("--out", type=Path, default=WEIGHTS_PATH, help="In place of the shipped weights.")
def main(corpus: str, without: tuple[str, ...], epochs: float, out: Path) -> None:
    """Train on the training rows of CORPUS. Their languages are not used."""
    check_destination(out, replaceable=lambda path: path.suffix == WEIGHTS_PATH.suffix)
    torch.set_num_threads(1)
    unheard = {speaker for each in without for speaker in read_corpus(each)["speaker"]} - {""}
    rows = read_corpus(corpus).query("split == 'train'")
    waves = [
        speech.at(SAMPLE_RATE)
        for recording in Recording.from_manifest(rows[~rows["speaker"].isin(unheard)])
        for speech in recording.sessions(_SESSIONS)
        if speech.seconds >= _LEAST_SECONDS
    ]
    print(f"{sum(map(len, waves)) / SAMPLE_RATE / 60:.0f} minutes of speech", flush=True)
    dtype = torch.bfloat16 if has_bfloat16("cpu") else torch.float32
    clips = list(map(Clip, waves, targets(waves, dtype)))
    weights = fit(clips, epochs, dtype, np.random.default_rng(0))
    halves = {name: values.astype(np.float16) for name, values in weights.items()}
    with atomic_path(out) as scratch:
        scratch.write_bytes(safetensors.numpy.save(halves))


if __name__ == "__main__":
    main()
