"""What the encoders on PyTorch share. No step loops over the clips of a batch."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from spoken_lid.core.arrays import Array, current_threads
from spoken_lid.systems.encoder.network import SAMPLE_RATE, STATISTICS, Network, peak_pieces


def has_bfloat16(device: str) -> bool:
    """It is emulated, and slower than float32, on hardware without it."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = getattr(torch.cpu, "get_capabilities", dict)()  # only in recent versions
    return bool(capabilities.get("avx512_bf16"))


class TorchNetwork(Network):
    def __init__(self, precision: str, device: str) -> None:
        self.dtype = getattr(torch, precision)
        self.device = "cuda" if device == "cuda" else "cpu"
        self.batch_samples = (600 if device == "cuda" else 30) * SAMPLE_RATE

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
        self.piece_shares = torch.tensor(_shares(counts, counts.max()), device=device)
        self.shares = torch.tensor(_shares(np.array(speech), frames), device=device)
        self.layers = layers
        self.pooled: list[list[Tensor]] = []

    def add(self, layer: int, attended: Tensor, units: Tensor) -> None:
        """Pool the next layer's (clips, frames, width) and (clips, frames, units)."""
        if layer not in self.layers:
            zeros = [self.shares.new_zeros(len(x), 1, x.shape[2]) for x in (units, units, attended)]
            self.pooled.append(zeros)
            return
        peaks = self.piece_shares @ units.flatten(0, 1)[self.pieces].amax(dim=2).float()
        exact = units.float()
        spread = (self.shares @ (exact - self.shares @ exact).square_()).sqrt()
        self.pooled.append([peaks, spread, self.shares @ attended.float()])

    def record(self) -> dict[str, Array]:
        """Each of `STATISTICS` as (clips, layers, size)."""
        by_name = zip(STATISTICS, zip(*self.pooled, strict=True), strict=True)
        return {name: torch.cat(layers, dim=1).cpu().numpy() for name, layers in by_name}


def _shares(counts: Array, length: int) -> Array:
    """(clips, 1, length) weights that take the mean of each clip's first ``counts``."""
    return ((np.arange(length) < counts[:, None]) / counts[:, None])[:, None].astype(np.float32)
