"""Whisper on a GPU against transformers in batches, whose features are made beforehand."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import torch
import transformers

from spoken_lid.core.arrays import Array, chunks, use_device
from spoken_lid.parameters.encoder import EncoderSettings
from spoken_lid.systems.encoder.front_end import EncoderFrontEnd
from spoken_lid.systems.encoder.network import SAMPLE_RATE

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
        yield from compare(_ENCODER, waves)


def compare(encoder: str, waves: Sequence[Array]) -> Iterator[dict]:
    """Wall time in float16. Ours includes the features, the pooling and the copies both ways."""
    with use_device("cuda"):
        front_end = EncoderFrontEnd(EncoderSettings(model=encoder))
        network, every = front_end.network(), front_end.pooled
    one = {statistic: [2 * front_end.depth // 3] for statistic in every}
    peer = _fastest(_stock(encoder, waves))
    calls = [waves[part] for part in chunks(len(waves), _CLIPS_A_CALL)]
    for use, pooled in {"identify": one, "train": every}.items():
        yield {
            "work": f"{encoder} on {len(waves)} clips, pooled as for {use}",
            "ours_seconds": _fastest(lambda x=pooled: [network.encode(own, x) for own in calls]),
            "peer": f"transformers on {torch.cuda.get_device_name()}",
            "peer_seconds": peer,
            "target": _TARGET,
        }


def _stock(encoder: str, waves: Sequence[Array]) -> Callable[[], object]:
    model = transformers.WhisperForConditionalGeneration.from_pretrained(
        encoder, dtype=torch.float16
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
