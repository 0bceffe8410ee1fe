"""Whisper on a GPU against transformers in batches, whose features are made beforehand."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import torch
import transformers

from spoken_lid.core.arrays import Array, chunks
from spoken_lid.systems.encoder.checkpoint import Checkpoint, EncoderFiles
from spoken_lid.systems.encoder.network import SAMPLE_RATE
from spoken_lid.systems.encoder.torch_whisper import TorchWhisper

if TYPE_CHECKING:
    from benchmarks.timing import Bench

_ENCODER = "openai/whisper-large-v3-turbo"
_TARGET = 3.0
_PEER_BATCH = 64
_CLIPS_A_CALL = 256  # about what `train` and `identify` hand over at once


def run(bench: "Bench") -> Iterator[dict]:
    """No rows without a GPU."""
    from faster_whisper import decode_audio

    if torch.cuda.is_available():
        waves = [decode_audio(path) for path in bench.test_clips()["path"]]
        yield from compare(Checkpoint.find(_ENCODER).open(), waves)


def compare(files: EncoderFiles, waves: Sequence[Array]) -> Iterator[dict]:
    """Wall time in float16. Ours includes the features, the pooling and the copies both ways."""
    depth = files.json("config.json")["encoder_layers"]
    network = TorchWhisper(files, depth, True, "float16", "cuda")
    peer = _fastest(_stock(files, waves))
    calls = [waves[part] for part in chunks(len(waves), _CLIPS_A_CALL)]
    for use, layers in {"identify": [2 * depth // 3], "train": range(depth)}.items():
        yield {
            "work": f"{files.name} on {len(waves)} clips, pooled as for {use}",
            "ours_seconds": _fastest(lambda x=layers: [network.encode(own, x) for own in calls]),
            "peer": f"transformers on {torch.cuda.get_device_name()}",
            "peer_seconds": peer,
            "target": _TARGET,
        }


def _stock(files: EncoderFiles, waves: Sequence[Array]) -> Callable[[], object]:
    model = transformers.WhisperForConditionalGeneration.from_pretrained(
        files.folder, dtype=torch.float16
    ).cuda()
    extract = transformers.WhisperFeatureExtractor(feature_size=model.config.num_mel_bins)
    features = [
        extract(waves[part], sampling_rate=SAMPLE_RATE, return_tensors="pt", device="cuda")
        .input_features.half()
        .cuda()
        for part in chunks(len(waves), _PEER_BATCH)
    ]
    start = torch.full((_PEER_BATCH, 1), model.config.decoder_start_token_id, device="cuda")
    return lambda: [
        model(each, decoder_input_ids=start[: len(each)], use_cache=False).logits.argmax(2).cpu()
        for each in features
    ]


@torch.inference_mode()
def _fastest(work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return min(seconds)
