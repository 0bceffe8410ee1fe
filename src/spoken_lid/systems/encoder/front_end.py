"""A pretrained speech encoder as a front end."""

import copy
import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Self

from spoken_lid.audio import Speech
from spoken_lid.core.arrays import current_device
from spoken_lid.core.cache import Record
from spoken_lid.core.storage import Stored
from spoken_lid.errors import ModelError, ParameterError, SpokenLidError
from spoken_lid.parameters.encoder import EncoderSettings
from spoken_lid.stages import FrontEnd
from spoken_lid.systems.encoder.checkpoint import Checkpoint, find_family
from spoken_lid.systems.encoder.hub import first_line
from spoken_lid.systems.encoder.languages import pack_codes
from spoken_lid.systems.encoder.network import SAMPLE_RATE, Job, Network, Pooling

logger = logging.getLogger(__name__)

_loading = threading.Lock()


class EncoderFrontEnd(FrontEnd, tag="encoder_front_end"):
    """Statistics of an encoder's layers. Nothing is learnt, so a record serves any labels.

    A record holds a float16 vector for each ``pooled`` statistic and layer, named as ``peaks_10``.
    A decoder adds its states as ``decoder``, and the log-probabilities ``languages`` of the
    ``language_codes``.
    """

    cache_version = 1
    checkpoint: Checkpoint
    depth: int
    decoder: bool
    codes: list[str]
    precision: str
    pooled: Pooling

    def __init__(self, settings: EncoderSettings, pooled: Pooling | None = None) -> None:
        """Without ``pooled`` or ``settings.layer``, the encoder's family chooses what to pool."""
        family = find_family(settings.model, settings.revision)
        for key in ("depth", "layer"):
            if (value := getattr(settings, key) or 0) > family.layers:
                raise ParameterError(
                    f"encoder.{key}={value}, but {settings.model} has {family.layers} layers"
                )
        depth = settings.depth or min(family.default_depth or family.layers, family.layers)
        self.pooled = pooled or family.default_pooling(depth)
        if settings.layer and not pooled:
            self.pooled = {statistic: [settings.layer] for statistic in self.pooled}
        deepest = max(map(max, self.pooled.values()))
        if settings.depth and deepest > depth:
            raise ParameterError(f"layer {deepest} cannot be pooled with encoder.depth={depth}")
        self.decoder = settings.decoder and family.has_decoder and depth == family.layers
        self.depth = depth if self.decoder else deepest
        self.codes = list(family.languages) if self.decoder else []
        if self.decoder and family.lacks_settings():
            logger.warning(
                "%s names no language tokens, so its own language scores are not used; "
                "put its tokenizer.json beside its weights",
                settings.model,
            )
        is_auto = settings.precision == "auto"
        self.precision = family.default_precision if is_auto else settings.precision
        self.checkpoint = Checkpoint.pin(family, family.parts(self.depth, self.decoder))
        self.prepare()  # here, where the user sees the progress, and not in a worker

    @property
    def owns_gpu(self) -> bool:
        return current_device() != "cpu"

    def prepare(self, folder: Path | None = None) -> None:
        network = self.network()
        if folder:
            self.checkpoint.export_settings(network.family, folder)
            network.export(folder)

    def transform(self, batch: Sequence[Speech]) -> list[Record]:
        network, waves = self.network(), [speech.at(SAMPLE_RATE) for speech in batch]
        with self._explaining():
            records = network.encode(waves, self.pooled)
        codes = {"language_codes": pack_codes(self.codes)} if self.codes else {}
        return [record | codes for record in records]

    def cache_inputs(self) -> list[object]:
        family = self.checkpoint.open()
        weights = [self.checkpoint.digests, family.settings(), family.window_seconds]
        return [*weights, sorted(self.pooled.items()), self.decoder, self.precision]

    def for_identification(self, consumers: Sequence[Stored]) -> Self:
        """Pool only what the consumers read.

        Without a decoder, which needs every layer, stop at the last of those.
        """
        pooled: Pooling = {}
        for reader in consumers:
            for statistic, layers in getattr(reader, "pooled_", {}).items():
                pooled[statistic] = sorted({*pooled.get(statistic, []), *layers})
        if not pooled:
            return self
        lean = copy.copy(self)
        lean.pooled = pooled
        if not self.decoder:
            lean.depth = max(map(max, pooled.values()))
            parts = self.checkpoint.open().parts(lean.depth, False)
            lean.checkpoint = self.checkpoint.only(parts)
        return lean

    def network(self) -> Network:
        """The encoder on the current device. Its weights are loaded when it first runs."""
        job = Job(self.checkpoint, self.depth, self.decoder, self.precision, current_device())
        with _loading, self._explaining():
            return _load(job, tuple(self.codes))

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except (SpokenLidError, MemoryError):
            raise
        except Exception as error:  # each engine has its own errors for wrong weights
            raise ModelError(
                f"{self.checkpoint.name}: the encoder cannot be run ({first_line(error)}); "
                "if its files are damaged, fetch them again"
            ) from error


@lru_cache(maxsize=8)
def _load(job: Job, codes: tuple[str, ...]) -> Network:
    """Once a process: a worker is sent the front end anew with every batch."""
    family = job.checkpoint.open()
    if codes and codes != tuple(family.languages):
        raise ModelError(
            f"{family.files.name}: lists other languages than it did in training; put the "
            f"original {', '.join(family.settings_files)} beside its weights"
        )
    return family.load(job)
