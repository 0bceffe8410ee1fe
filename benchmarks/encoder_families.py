"""What each weight of w2v-BERT costs, against each of whisper-small's encoder."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
import soundfile
import soxr

from benchmarks.timing import Bench, timed
from spoken_lid.core.arrays import use_threads
from spoken_lid.parameters.encoder import EncoderSettings
from spoken_lid.systems.encoder.front_end import EncoderFrontEnd
from spoken_lid.systems.encoder.network import SAMPLE_RATE

_ENCODERS = {"facebook/w2v-bert-2.0": None, "openai/whisper-small": 12}  # and the pooled layer
_SECONDS = 60
_MOST_TIME = 1.25


def run(bench: Bench) -> Iterator[dict]:
    """In 8 bits on one thread, with Whisper's time scaled to w2v-BERT's number of weights."""
    clips = (soundfile.read(path, dtype="float32") for path in bench.test_clips(30)["path"])
    speech = np.concatenate([soxr.resample(*clip, SAMPLE_RATE) for clip in clips])
    networks, weights = [], []
    for model, layer in _ENCODERS.items():
        front_end = EncoderFrontEnd(EncoderSettings(model=model, layer=layer, decoder=False))
        networks.append(partial(front_end.network().encode, pooled=front_end.pooled))
        tensors = front_end.checkpoint.tensors(front_end.checkpoint.open())
        weights.append(sum(math.prod(place.shape) for place in tensors.values()))
    for length in (5, 10, 30):
        waves = np.split(speech[: _SECONDS * SAMPLE_RATE], _SECONDS // length)
        with use_threads(1):
            ours, peer = (timed(partial(encode, waves), repeats=2) for encode in networks)
        yield ours.row(
            f"w2v-BERT on {_SECONDS} s, in clips of {length} s",
            peer=f"whisper-small's encoder, times {weights[0] / weights[1]:.2f}",
            peer_seconds=peer.seconds * weights[0] / weights[1],
            target=1 / _MOST_TIME,
        )
