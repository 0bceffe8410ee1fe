"""A pretrained speech encoder as a front end."""

import copy
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Self

from threadpoolctl import ThreadpoolController

from spoken_lid.audio import Speech
from spoken_lid.core.arrays import current_device
from spoken_lid.core.cache import Record
from spoken_lid.core.storage import Stored
from spoken_lid.errors import ModelError, ParameterError, SpokenLidError, import_extra
from spoken_lid.parameters.encoder import EncoderSettings
from spoken_lid.stages import FrontEnd
from spoken_lid.systems.encoder.checkpoint import Checkpoint, EncoderFiles, language_tokens
from spoken_lid.systems.encoder.languages import pack_codes

if TYPE_CHECKING:
    from spoken_lid.systems.encoder.network import Network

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

    def __init__(self, settings: EncoderSettings) -> None:
        import_extra("torch", extra="neural", purpose="encoder_vsm")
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
        self.precision = settings.precision

    def transform(self, batch: Sequence[Speech]) -> list[Record]:
        import_extra("torch", extra="neural", purpose="encoder_vsm")
        from spoken_lid.systems.encoder.network import SAMPLE_RATE

        device = "cuda" if current_device() == "cuda" else "cpu"
        with _threads_like_numpy():
            with _loading:
                network = _load(
                    self.checkpoint, self.family, self.depth, self.decoder, self.precision, device
                )
            records = network.encode([speech.at(SAMPLE_RATE) for speech in batch])
        codes = {"language_codes": pack_codes(self.codes)} if self.codes else {}
        return [record | codes for record in records]

    def for_identification(self, consumers: Sequence[Stored]) -> Self:
        """Stop at the last of the consumers' ``layers_``, unless the decoder needs them all."""
        layers = [layer for each in consumers for layer in getattr(each, "layers_", [])]
        if self.decoder or not layers:
            return self
        shallow = copy.copy(self)
        shallow.depth = max(layers) + 1
        return shallow


def _depth(files: EncoderFiles, family: str) -> int:
    key = "encoder_layers" if family == "whisper" else "num_hidden_layers"
    depth = files.json("config.json").get(key)
    if not isinstance(depth, int):
        raise ModelError(f"{files.name}: config.json lacks {key}; fetch the encoder again")
    return depth


@lru_cache(maxsize=2)
def _load(
    checkpoint: Checkpoint, family: str, depth: int, decoder: bool, precision: str, device: str
) -> "Network":
    """Once a process: a worker is sent the front end anew with every job."""
    from spoken_lid.systems.encoder.network import choose_dtype

    files, dtype = checkpoint.open(), choose_dtype(precision, device)
    try:
        if family == "whisper":
            from spoken_lid.systems.encoder.whisper import Whisper

            return Whisper(files, depth, decoder, dtype, device)
        import_extra("transformers", extra="neural", purpose=f"the encoder {checkpoint.name}")
        from spoken_lid.systems.encoder.wav2vec2 import Wav2Vec2

        return Wav2Vec2(files, depth, dtype, device)
    except SpokenLidError:
        raise
    except Exception as error:
        raise ModelError(
            f"{files.name}: the encoder cannot be loaded ({error!r:.160}); fetch it again"
        ) from error


@contextmanager
def _threads_like_numpy() -> Iterator[None]:
    """Give PyTorch the share of the cores that the caller has left to NumPy.

    Left alone, it would start a thread a core in each of the caller's own threads.
    """
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(min([before, *(each.num_threads for each in _blas().lib_controllers)]))
    try:
        yield
    finally:
        torch.set_num_threads(before)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
