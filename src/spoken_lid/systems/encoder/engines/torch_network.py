"""What the encoders on PyTorch share. No step loops over the clips of a batch."""

import threading
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from spoken_lid.core.arrays import Array, current_threads
from spoken_lid.systems.encoder.family import Family
from spoken_lid.systems.encoder.network import (
    FLOAT16_MAX,
    SAMPLE_RATE,
    STATISTICS,
    Job,
    Network,
    Pooling,
    peak_pieces,
    pooled_name,
)


def has_bfloat16(device: str) -> bool:
    """It is emulated, and slower than float32, on hardware without it."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # Only recent versions of PyTorch have this function.
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return bool(capabilities.get("avx512_bf16"))


class TorchNetwork(Network):
    def __init__(self, family: Family, job: Job, usual_precision: str) -> None:
        super().__init__(family, job)
        is_usual = job.precision in ("auto", "int8")
        self.dtype = getattr(torch, usual_precision if is_usual else job.precision)
        self.device = "cuda" if job.device == "cuda" else "cpu"
        self.batch_samples = (300 if job.device == "cuda" else 30) * SAMPLE_RATE
        self.batches_at_once = 2 if job.device == "cuda" else 1
        self.tensors = job.checkpoint.tensors(family)
        self._is_loaded, self._loading = False, threading.Lock()

    @abstractmethod
    def load(self) -> None:
        """Put the weights on the device."""

    @abstractmethod
    def run(self, waves: Sequence[Array], pooled: Pooling) -> dict[str, Array]:
        """`forward`, once PyTorch is set up for it."""

    def export(self, folder: Path) -> None:
        self.job.checkpoint.export_weights(self.family, folder)

    def forward(self, waves: Sequence[Array], pooled: Pooling) -> dict[str, Array]:
        # Left alone, PyTorch would start a thread a core in each of the caller's own threads.
        before = torch.get_num_threads()
        torch.set_num_threads(current_threads())
        try:
            with torch.inference_mode():
                with self._loading:
                    if not self._is_loaded:
                        self.load()
                        self._is_loaded = True
                return self.run(waves, pooled)
        finally:
            torch.set_num_threads(before)


class Pools:
    """Statistics over the speech of clips that are padded to one number of ``frames``."""

    def __init__(self, speech: Sequence[int], frames: int, pooled: Pooling, device: str) -> None:
        pieces, counts = peak_pieces(speech)
        pieces = pieces + frames * np.arange(len(speech))[:, None, None]
        self.pieces = torch.tensor(pieces, device=device)
        self.real_pieces = _Mask(counts, counts.max(), device)
        self.speech = _Mask(np.array(speech), frames, device)
        self.pooled = pooled
        self.results: dict[str, Tensor] = {}

    def add(self, layer: int, **sources: Tensor) -> None:
        """Pool what is wanted of a layer's (clips, frames, size) sources."""
        for statistic in (each for each, layers in self.pooled.items() if layer in layers):
            source, how = STATISTICS[statistic]
            values = sources[source]
            if how == "peaks":
                in_pieces = functional.embedding(self.pieces, values.flatten(0, 1))
                result = self.real_pieces.mean(in_pieces.amax(dim=2))
            else:
                result = (self.speech.mean if how == "mean" else self.speech.deviation)(values)
            self.results[pooled_name(statistic, layer)] = result

    def record(self) -> dict[str, Array]:
        """Each statistic as (clips, size) in float16, fetched from the device at once."""
        results = list(self.results.values())
        joined = torch.cat(results, dim=1).clamp(-FLOAT16_MAX, FLOAT16_MAX).half().cpu()
        parts = joined.split([each.shape[1] for each in results], dim=1)
        return {name: part.numpy() for name, part in zip(self.results, parts, strict=True)}


class _Mask:
    """Statistics of each clip's first ``counts`` rows in (clips, length, size), in float32."""

    def __init__(self, counts: Array, length: int, device: str) -> None:
        self.counts = torch.tensor(counts[:, None], dtype=torch.float32, device=device)
        self.real = (torch.arange(length, device=device) < self.counts)[:, :, None]

    def mean(self, values: Tensor) -> Tensor:
        return (values * self.real).sum(dim=1, dtype=torch.float32) / self.counts

    def deviation(self, values: Tensor) -> Tensor:
        kept = values * self.real
        sums = kept.sum(dim=1, dtype=torch.float32)
        squares = torch.linalg.vector_norm(kept, dim=1, dtype=torch.float32).square()
        return ((squares - sums.square() / self.counts) / self.counts).relu().sqrt()
