"""Identification by encoder_vsm against Whisper's own language detection in transformers."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import soundfile
import soxr
import torch
import transformers
from threadpoolctl import threadpool_limits

from benchmarks.timing import Bench
from spoken_lid import Recognizer
from spoken_lid.core.arrays import Array, chunks, log_softmax
from spoken_lid.systems.encoder.front_end import EncoderFrontEnd
from spoken_lid.systems.encoder.languages import whisper_code
from spoken_lid.systems.encoder.network import SAMPLE_RATE, choose_dtype

CLIPS = {"openai/whisper-base": 48, "openai/whisper-small": 32}
_CLIPS_A_ROUND = 16
_TARGET = 5.0


class StockWhisper:
    """The standard call: a window padded to 30 s, then the decoder's first step."""

    def __init__(self, model: str | Path, languages: Sequence[str], precision: str = "auto"):
        self.languages = list(languages)
        self.dtype = choose_dtype(precision, "cpu")
        transformers.logging.disable_progress_bar()
        self.features = transformers.WhisperFeatureExtractor.from_pretrained(model)
        self.model = transformers.WhisperForConditionalGeneration.from_pretrained(
            model, dtype=self.dtype, use_safetensors=True
        )
        tokens = self.model.generation_config.lang_to_id
        codes = [token.strip("<|>") for token in tokens]
        self.tokens = [tokens[f"<|{whisper_code(name, codes)}|>"] for name in languages]

    def log_probabilities(self, audio: str | Path | Array, sample_rate: int = SAMPLE_RATE) -> Array:
        """(languages,) for a file, or for (samples,) at ``sample_rate``."""
        if isinstance(audio, str | Path):
            audio, sample_rate = soundfile.read(audio, dtype="float32", always_2d=True)
            audio = audio.mean(axis=1)
        if sample_rate != SAMPLE_RATE:
            audio = soxr.resample(audio, sample_rate, SAMPLE_RATE)
        window = self.features(audio, sampling_rate=SAMPLE_RATE, return_tensors="pt").input_features
        start = torch.tensor([[self.model.config.decoder_start_token_id]])
        with torch.inference_mode():
            output = self.model(window.to(self.dtype), decoder_input_ids=start, use_cache=False)
        return log_softmax(output.logits[0, -1, self.tokens].float().numpy())

    def identify(self, audio: str | Path | Array, sample_rate: int = SAMPLE_RATE) -> str:
        return self.languages[self.log_probabilities(audio, sample_rate).argmax()]


def run(bench: Bench) -> Iterator[dict]:
    for name, clips in CLIPS.items():
        yield from _compare(bench, bench.model("encoder_vsm", **{"encoder.model": name}), clips)


def _compare(bench: Bench, model: Path, clips: int) -> list[dict]:
    """From files to languages on one thread, in CPU seconds, with both networks loaded."""
    recognizer = Recognizer.load(model)
    (encoder,) = [f for f in recognizer.model.front_ends.values() if isinstance(f, EncoderFrontEnd)]
    stock = StockWhisper(encoder.checkpoint.open().folder, recognizer.languages, encoder.precision)
    test = bench.test_clips(clips)
    paths = test["path"].tolist()
    ways: dict[str, Callable[[list[str]], list]] = {
        "stock": lambda files: [stock.identify(file) for file in files],
        "in batches": lambda files: [
            each.language for each in recognizer.identify_many(files, workers=1)
        ],
        "one at a time": lambda files: [recognizer.identify(file).language for file in files],
    }
    seconds, answers = dict.fromkeys(ways, 0.0), {name: [] for name in ways}
    with threadpool_limits(1):
        torch.set_num_threads(1)
        for way in ways.values():
            way(paths[:1])
        # In turns, so that a change in the machine's load falls on all alike.
        for part in chunks(len(paths), _CLIPS_A_ROUND):
            for name, way in ways.items():
                start = time.process_time()
                answers[name] += way(paths[part])
                seconds[name] += time.process_time() - start
    right = {name: int(np.sum(test["language"] == answers[name])) for name in ways}
    return [
        {
            "work": f"encoder_vsm on {clips} clips, {name}",
            "ours_seconds": seconds[name],
            "peer": f"transformers, {encoder.checkpoint.name}, {str(stock.dtype).split('.')[1]}",
            "peer_seconds": seconds["stock"],
            "target": _TARGET,
            "check": f"{right[name]} right, against {right['stock']}",
        }
        for name in ways
        if name != "stock"
    ]
