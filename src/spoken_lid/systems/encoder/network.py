"""What the encoders share: how a layer is pooled, and how sessions are batched."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from spoken_lid.core.arrays import Array
from spoken_lid.core.cache import Record

SAMPLE_RATE = 16_000
FRAME_SAMPLES = 320
# A maximum grows with the length of its input. Taken over pieces of one size, it means the same
# for a long session as for a short one.
_PEAK_FRAMES = 150
_WINDOW_SAMPLES = 29 * SAMPLE_RATE
_BATCH_SAMPLES = {"cpu": 30 * SAMPLE_RATE, "cuda": 600 * SAMPLE_RATE}
_FLOAT16_MAX = float(np.finfo(np.float16).max)


def pool_peaks(frames: Tensor) -> Tensor:
    """(units,) from (frames, units): each unit's maximum in about 3 s, averaged over time."""
    pieces = frames.tensor_split(max(1, round(len(frames) / _PEAK_FRAMES)))
    return torch.stack([piece.amax(dim=0) for piece in pieces]).float().mean(dim=0)


def pool_spread(frames: Tensor) -> Tensor:
    """(units,) standard deviations over time. `torch.std` takes ten times as long."""
    exact = frames.to(torch.float32, copy=True)
    exact -= exact.mean(dim=0)
    return exact.square_().mean(dim=0).sqrt()


def pool_mean(frames: Tensor) -> Tensor:
    return frames.float().mean(dim=0)


UNIT_POOLS = {"peaks": pool_peaks, "spread": pool_spread}


def choose_dtype(precision: str, device: str) -> torch.dtype:
    """bfloat16 is emulated, and slower than float32, on hardware without it."""
    if precision != "auto":
        return getattr(torch, precision)
    if device == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


class Network(ABC):
    """A loaded encoder. Several threads may use it at once."""

    def __init__(self, dtype: torch.dtype, device: str) -> None:
        self.dtype, self.device = dtype, device

    @abstractmethod
    def forward(self, waves: Sequence[Tensor]) -> dict[str, Tensor]:
        """Named statistics, one row a wave, of (samples,) float32 waves of at most 29 s."""

    def encode(self, sessions: Sequence[Array]) -> list[Record]:
        """One float16 record for each (samples,) at 16 kHz.

        A longer session than Whisper can hear is the mean of equal windows.
        """
        windows = [
            (owner, window)
            for owner, samples in enumerate(sessions)
            for window in np.array_split(samples, max(1, -(-len(samples) // _WINDOW_SAMPLES)))
        ]
        parts: list[list[Record]] = [[] for _ in sessions]
        with torch.inference_mode():
            for batch in self._batches(windows):
                waves = [torch.tensor(wave, dtype=torch.float32) for _, wave in batch]
                outputs = self.forward([wave.to(self.device) for wave in waves])
                arrays = {name: value.float().cpu().numpy() for name, value in outputs.items()}
                for row, (owner, _) in enumerate(batch):
                    parts[owner].append({name: array[row] for name, array in arrays.items()})
        return [{name: _mean(own, name) for name in own[0]} for own in parts]

    def _batches(self, windows: list[tuple[int, Array]]) -> Iterator[list[tuple[int, Array]]]:
        batch: list[tuple[int, Array]] = []
        for window in sorted(windows, key=lambda window: len(window[1])):
            size = max(len(window[1]), 2 * SAMPLE_RATE)
            if batch and (len(batch) + 1) * size > _BATCH_SAMPLES[self.device]:
                yield batch
                batch = []
            batch.append(window)
        if batch:
            yield batch


def _mean(records: list[Record], name: str) -> Array:
    mean = np.mean([record[name] for record in records], axis=0)
    return mean.clip(-_FLOAT16_MAX, _FLOAT16_MAX).astype(np.float16)
