"""Identification by encoder_vsm against Whisper's own language detection in faster-whisper."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import ctranslate2
import faster_whisper
import numpy as np
import soundfile
import soxr
import torch
import transformers
from huggingface_hub import snapshot_download
from threadpoolctl import threadpool_limits

from benchmarks.timing import Bench
from spoken_lid import Recognizer
from spoken_lid.core.arrays import Array, chunks, log_softmax
from spoken_lid.systems.encoder.engines.torch_network import has_bfloat16
from spoken_lid.systems.encoder.languages import find_code
from spoken_lid.systems.encoder.network import SAMPLE_RATE

CLIPS = {"openai/whisper-base": 48, "openai/whisper-small": 32}
_CLIPS_A_ROUND = 8
_TARGET = 10.0


class StockWhisper:
    """The standard call in transformers: a window padded to 30 s, then the decoder's first step."""

    def __init__(self, model: str | Path, languages: Sequence[str]):
        self.languages = list(languages)
        self.dtype = torch.bfloat16 if has_bfloat16("cpu") else torch.float32
        transformers.logging.disable_progress_bar()
        self.features = transformers.WhisperFeatureExtractor.from_pretrained(model)
        self.model = transformers.WhisperForConditionalGeneration.from_pretrained(
            model, dtype=self.dtype, use_safetensors=True
        )
        tokens = self.model.generation_config.lang_to_id
        codes = [token.strip("<|>") for token in tokens]
        self.tokens = [tokens[f"<|{find_code(name, codes)}|>"] for name in languages]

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


def faster_whisper_folder(bench: Bench, encoder: str) -> Path:
    """The same weights as ours, converted to CTranslate2's int8 the first time."""
    folder = bench.folder / "ctranslate2" / encoder
    if not (folder / "tokenizer.json").is_file():
        source = Path(snapshot_download(encoder, allow_patterns=["*.json", "model.safetensors"]))
        files = ["preprocessor_config.json", "tokenizer.json"]
        converter = ctranslate2.converters.TransformersConverter(
            encoder, copy_files=files, revision=source.name
        )
        converter.convert(str(folder), quantization="int8", force=True)
    return folder


def run(bench: Bench) -> Iterator[dict]:
    for encoder, clips in CLIPS.items():
        model = bench.model("encoder_vsm", **{"encoder.model": encoder})
        yield compare(bench, Recognizer.load(model), encoder, clips)


def compare(
    bench: Bench, recognizer: Recognizer, encoder: str, clips: int, corpus: str = "main15"
) -> dict:
    """From files to languages on one thread, in CPU seconds, with both networks loaded."""
    folder = str(faster_whisper_folder(bench, encoder))
    peer = faster_whisper.WhisperModel(folder, "cpu", compute_type="int8", cpu_threads=1)
    labels = {find_code(name, peer.supported_languages): name for name in recognizer.languages}

    def theirs(path: str) -> str:
        ranking = peer.detect_language(faster_whisper.decode_audio(path))[2]
        return next(labels[code] for code, _ in ranking if code in labels)

    ways: dict[str, Callable[[list[str]], list]] = {
        "peer": lambda paths: [theirs(path) for path in paths],
        "ours": lambda paths: [each.closest for each in recognizer.identify_many(paths, workers=1)],
    }
    test = bench.test_clips(clips, corpus)
    paths = test["path"].tolist()
    seconds, answers = dict.fromkeys(ways, 0.0), {name: [] for name in ways}
    with threadpool_limits(1):
        for way in ways.values():
            way(paths[:1])
        # In turns, so that a change in the machine's load falls on both alike.
        for part in chunks(len(paths), _CLIPS_A_ROUND):
            for name, way in ways.items():
                start = time.process_time()
                answers[name] += way(paths[part])
                seconds[name] += time.process_time() - start
    right = {name: int(np.sum(test["language"] == answers[name])) for name in ways}
    return {
        "work": f"{clips} clips of {corpus}",
        "ours_seconds": seconds["ours"],
        "peer": f"faster-whisper int8, {encoder}",
        "peer_seconds": seconds["peer"],
        "target": _TARGET,
        "check": f"{right['ours']} right, against {right['peer']}",
    }
