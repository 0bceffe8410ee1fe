"""What the encoders on PyTorch share. No step loops over the clips of a batch."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from spoken_lid.core.arrays import Array, current_threads
from spoken_lid.systems.encoder.network import (
    FLOAT16_MAX,
    SAMPLE_RATE,
    STATISTICS,
    Network,
    peak_pieces,
)


def has_bfloat16(device: str) -> bool:
    """It is emulated, and slower than float32, on hardware without it."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # Only recent versions of PyTorch have this function.
    capabilities: dict[str, object] = getattr(torch.cpu, "get_capabilities", dict)()
    return bool(capabilities.get("avx512_bf16"))


class TorchNetwork(Network):
    def __init__(self, precision: str, device: str) -> None:
        self.dtype = getattr(torch, precision)
        self.device = "cuda" if device == "cuda" else "cpu"
        self.batch_samples = (300 if device == "cuda" else 30) * SAMPLE_RATE
        self.batches_at_once = 2 if device == "cuda" else 1

    @abstractmethod
    def run(self, waves: Sequence[Array], layers: Sequence[int]) -> dict[str, Array]:
        """`forward`, once PyTorch is set up for it."""

    def forward(self, waves: Sequence[Array], layers: Sequence[int]) -> dict[str, Array]:
        # Left alone, PyTorch would start a thread a core in each of the caller's own threads.
        before = torch.get_num_threads()
        torch.set_num_threads(current_threads())
        try:
            with torch.inference_mode():
                return self.run(waves, layers)
        finally:
            torch.set_num_threads(before)


class Pools:
    """Statistics over the speech of clips that are padded to one number of ``frames``."""

    def __init__(
        self, speech: Sequence[int], frames: int, layers: Sequence[int], device: str
    ) -> None:
        pieces, counts = peak_pieces(speech)
        pieces = pieces + frames * np.arange(len(speech))[:, None, None]
        self.pieces = torch.tensor(pieces, device=device)
        self.real_pieces = _Mask(counts, counts.max(), device)
        self.speech = _Mask(np.array(speech), frames, device)
        self.layers = layers
        self.pooled: list[list[Tensor]] = []

    def add(self, layer: int, attended: Tensor, units: Tensor) -> None:
        """Pool the next layer's (clips, frames, width) and (clips, frames, units)."""
        if layer not in self.layers:
            sizes = [(len(each), each.shape[2]) for each in (units, units, attended)]
            self.pooled.append([self.speech.counts.new_zeros(size) for size in sizes])
            return
        in_pieces = functional.embedding(self.pieces, units.flatten(0, 1))
        peaks = self.real_pieces.mean(in_pieces.amax(dim=2))
        self.pooled.append([peaks, self.speech.spread(units), self.speech.mean(attended)])

    def record(self) -> dict[str, Array]:
        """Each of `STATISTICS` as (clips, layers, size), in float16."""
        return {
            name: torch.stack(layers, dim=1).clamp(-FLOAT16_MAX, FLOAT16_MAX).half().cpu().numpy()
            for name, layers in zip(STATISTICS, zip(*self.pooled, strict=True), strict=True)
        }


class _Mask:
    """Statistics of each clip's first ``counts`` rows in (clips, length, size), in float32."""

    def __init__(self, counts: Array, length: int, device: str) -> None:
        self.counts = torch.tensor(counts[:, None], dtype=torch.float32, device=device)
        self.real = (torch.arange(length, device=device) < self.counts)[:, :, None]

    def mean(self, values: Tensor) -> Tensor:
        return (values * self.real).sum(dim=1, dtype=torch.float32) / self.counts

    def spread(self, values: Tensor) -> Tensor:
        kept = values * self.real
        sums = kept.sum(dim=1, dtype=torch.float32)
        squares = torch.linalg.vector_norm(kept, dim=1, dtype=torch.float32).square()
        return ((squares - sums.square() / self.counts) / self.counts).relu().sqrt()
