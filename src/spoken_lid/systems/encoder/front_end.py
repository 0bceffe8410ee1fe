"""A pretrained speech encoder as a front end."""

import copy
import logging
import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Self

from spoken_lid.audio import Speech
from spoken_lid.core.arrays import current_device
from spoken_lid.core.cache import Record
from spoken_lid.core.storage import Stored
from spoken_lid.errors import ModelError, ParameterError, SpokenLidError, import_extra
from spoken_lid.parameters.encoder import EncoderSettings
from spoken_lid.stages import FrontEnd
from spoken_lid.systems.encoder.checkpoint import (
    Checkpoint,
    EncoderFiles,
    is_multilingual,
    language_tokens,
)
from spoken_lid.systems.encoder.languages import pack_codes
from spoken_lid.systems.encoder.network import SAMPLE_RATE, Network

logger = logging.getLogger(__name__)

_FAMILIES = ("whisper", "wav2vec2", "hubert", "wavlm")
_loading = threading.Lock()


class EncoderFrontEnd(FrontEnd, tag="encoder_front_end"):
    """Statistics of every layer. Nothing is learnt, so a record serves any corpus and labels.

    A record holds, in float16, the ``peaks`` and ``spread`` (layers, units) of the feed-forward
    blocks and the mean ``attention`` (layers, width). Whisper's decoder adds ``decoder``
    (layers + 1, width), its cross-attention outputs and last state, and the log-probabilities
    ``languages`` of the ``language_codes``.
    """

    checkpoint: Checkpoint
    family: str
    depth: int
    decoder: bool
    codes: list[str]
    precision: str
    """Whisper's ``auto`` is stored as ``int8``. Models that say ``auto`` were trained without."""
    pooled: list[int] | None
    """The layers, from 0, whose statistics are wanted; the others' are 0. None is all."""

    def __init__(self, settings: EncoderSettings) -> None:
        self.checkpoint = Checkpoint.find(settings.model, settings.revision)
        files = self.checkpoint.open()
        config = files.json("config.json")
        self.family = config.get("model_type", "")
        if self.family not in _FAMILIES:
            raise ModelError(
                f"{settings.model}: a model of type {self.family!r} is not a speech encoder that "
                f"spoken-lid can run; set encoder.model to one of type {', '.join(_FAMILIES)}"
            )
        self.depth = _depth(files, self.family)
        if (settings.layer or 0) > self.depth:
            raise ParameterError(
                f"encoder.layer={settings.layer}, but {settings.model} has {self.depth} layers"
            )
        has_decoder = "WhisperForAudioClassification" not in (config.get("architectures") or [])
        self.decoder = settings.decoder and self.family == "whisper" and has_decoder
        self.codes = list(language_tokens(files)) if self.decoder else []
        if self.decoder and is_multilingual(files) and not self.codes:
            logger.warning(
                "%s names no language tokens, so Whisper's own language scores are not used; "
                "put its tokenizer.json beside its weights",
                settings.model,
            )
        int8 = self.family == "whisper" and settings.precision == "auto"
        self.precision = "int8" if int8 else settings.precision
        self.pooled = None
        if self.family != "whisper":
            _need_neural_extra(settings.model)

    @property
    def owns_gpu(self) -> bool:
        """Whether `transform` belongs in the one process that uses the GPU."""
        return current_device() != "cpu"

    def transform(self, batch: Sequence[Speech]) -> list[Record]:
        shape = self.family, self.depth, self.decoder, tuple(self.codes)
        with _loading:
            network = _load(self.checkpoint, *shape, *self._engine())
        layers = range(self.depth) if self.pooled is None else self.pooled
        records = network.encode([speech.at(SAMPLE_RATE) for speech in batch], layers)
        codes = {"language_codes": pack_codes(self.codes)} if self.codes else {}
        return [record | codes for record in records]

    def cache_inputs(self) -> list[object]:
        """What the records depend on besides the fields: precision, device and JSON files."""
        return [*self._engine(), self.checkpoint.open().settings_digest()]

    def for_identification(self, consumers: Sequence[Stored]) -> Self:
        """Pool only the ``layers_`` of the consumers and of their own vectorizers.

        Without the decoder, which needs them all, stop at the last of those.
        """
        readers = [*consumers, *(getattr(each, "vectorizer", None) for each in consumers)]
        layers = sorted({layer for each in readers for layer in getattr(each, "layers_", [])})
        if not layers:
            return self
        lean = copy.copy(self)
        lean.pooled, lean.depth = layers, self.depth if self.decoder else layers[-1] + 1
        return lean

    def _engine(self) -> tuple[str, str]:
        """The number format that is really used, and the device."""
        device = current_device()
        if self.family == "whisper" and device == "cpu":
            return "int8" if self.precision == "int8" else "float32", device
        if self.precision not in ("auto", "int8"):
            return self.precision, device
        if self.family == "whisper":  # which was trained in float16
            return "float16" if device == "cuda" else "float32", device
        _need_neural_extra(self.checkpoint.name)
        from spoken_lid.systems.encoder.torch_network import has_bfloat16

        return "bfloat16" if has_bfloat16(device) else "float32", device


def _need_neural_extra(encoder: str) -> None:
    for module in ("torch", "transformers"):
        import_extra(module, extra="neural", purpose=f"the encoder {encoder}")


def _depth(files: EncoderFiles, family: str) -> int:
    key = "encoder_layers" if family == "whisper" else "num_hidden_layers"
    depth = files.json("config.json").get(key)
    if not isinstance(depth, int):
        raise ModelError(f"{files.name}: config.json lacks {key}; fetch the encoder again")
    return depth


@lru_cache(maxsize=3)
def _load(
    checkpoint: Checkpoint,
    family: str,
    depth: int,
    decoder: bool,
    codes: tuple[str, ...],
    precision: str,
    device: str,
) -> Network:
    """Once a process: a worker is sent the front end anew with every job."""
    files = checkpoint.open()
    if codes and codes != tuple(language_tokens(files)):
        raise ModelError(
            f"{files.name}: lists other languages than it did in training; put the original "
            "generation_config.json and tokenizer.json beside its weights"
        )
    try:
        if family != "whisper":
            _need_neural_extra(checkpoint.name)
            from spoken_lid.systems.encoder.wav2vec2 import Wav2Vec2

            return Wav2Vec2(files, depth, precision, device)
        if device == "cpu":
            from spoken_lid.systems.encoder.onnx_whisper import OnnxWhisper

            return OnnxWhisper(files, checkpoint.digest, depth, decoder, precision == "int8")
        from spoken_lid.systems.encoder.torch_whisper import TorchWhisper

        return TorchWhisper(files, depth, decoder, precision, device)
    except SpokenLidError:
        raise
    except Exception as error:
        raise ModelError(
            f"{files.name}: the encoder cannot be loaded ({error!r:.160}); fetch it again"
        ) from error
