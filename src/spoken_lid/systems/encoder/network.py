"""What the encoders share: which frames are pooled, and how sessions are cut and batched."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from spoken_lid.core.arrays import Array
from spoken_lid.core.cache import Record

if TYPE_CHECKING:
    from spoken_lid.systems.encoder.checkpoint import Checkpoint
    from spoken_lid.systems.encoder.family import Family

SAMPLE_RATE = 16_000
FRAME_SAMPLES = 320
STATISTICS = {
    "mean": ("output", "mean"),
    "deviation": ("output", "deviation"),
    "peaks": ("units", "peaks"),
    "spread": ("units", "deviation"),
    "attention": ("attended", "mean"),
}
"""What each statistic is taken of, and how, over time.

The sources are a layer's output, its last feed-forward block's hidden units, and its attention.
"""
Pooling = dict[str, list[int]]
"""The layers, counted from 1, in which each statistic is taken."""
# A maximum grows with the length of its input. Taken over pieces of one size, about 3 s, it means
# the same for a long session as for a short one.
_PEAK_FRAMES = 150
_SHORTEST_SAMPLES = 4 * SAMPLE_RATE  # a shorter wave takes about as much memory as this
FLOAT16_MAX = float(np.finfo(np.float16).max)


@dataclass(frozen=True)
class Job:
    """Which weights are to run, and how."""

    checkpoint: "Checkpoint"
    depth: int
    decoder: bool
    precision: str
    device: str


def pooled_name(statistic: str, layer: int) -> str:
    """Its name in a record."""
    return f"{statistic}_{layer}"


def peak_pieces(speech_frames: Sequence[int]) -> tuple[Array, Array]:
    """(clips, pieces, length) the frames in which each peak is taken, and (clips,) how many pieces.

    A clip's pieces are as equal as can be. To fill the array, a piece repeats its last frame and a
    clip its last piece.
    """
    speech = np.array(speech_frames, np.int64)[:, None]
    counts = np.maximum(1, np.rint(speech / _PEAK_FRAMES).astype(np.int64))
    size, longer = np.divmod(speech, counts)
    piece = np.minimum(np.arange(counts.max()), counts - 1)
    starts, lengths = piece * size + np.minimum(piece, longer), size + (piece < longer)
    offsets = np.minimum(np.arange(lengths.max()), lengths[..., None] - 1)
    return starts[..., None] + offsets, counts[:, 0]


class Network(ABC):
    """An encoder that is ready to run. Several threads may use it at once."""

    batch_samples = 0
    """The most samples in a batch, padding included. A batch has at least one wave."""
    batches_at_once = 1
    """With two, one is prepared or fetched while a GPU works on the other."""

    def __init__(self, family: "Family", job: Job) -> None:
        self.family, self.job = family, job

    @abstractmethod
    def forward(self, waves: Sequence[Array], pooled: Pooling) -> dict[str, Array]:
        """Named statistics, one row a wave, of (samples,) float32 waves of at most a window."""

    @abstractmethod
    def export(self, folder: Path) -> None:
        """Copy the weights that it runs on into another cache folder."""

    def encode(self, sessions: Sequence[Array], pooled: Pooling) -> list[Record]:
        """One float16 record for each (samples,) at 16 kHz: the mean over its equal windows."""
        longest = self.family.window_seconds * SAMPLE_RATE
        windows = [
            (owner, window.astype(np.float32, copy=False))
            for owner, samples in enumerate(sessions)
            for window in np.array_split(samples, max(1, -(-len(samples) // longest)))
        ]
        parts: list[list[Record]] = [[] for _ in sessions]

        def run(batch: list[tuple[int, Array]]) -> dict[str, Array]:
            return self.forward([wave for _, wave in batch], pooled)

        batches = list(self._batches(windows))
        with ThreadPoolExecutor(self.batches_at_once) as pool:
            results = (pool.map if self.batches_at_once > 1 else map)(run, batches)
            for batch, outputs in zip(batches, results, strict=True):
                for row, (owner, _) in enumerate(batch):
                    parts[owner].append({name: array[row] for name, array in outputs.items()})
        return [{name: _mean(own, name) for name in own[0]} for own in parts]

    def _batches(self, windows: list[tuple[int, Array]]) -> Iterator[list[tuple[int, Array]]]:
        batch: list[tuple[int, Array]] = []
        for window in sorted(windows, key=lambda window: len(window[1])):
            size = max(len(window[1]), _SHORTEST_SAMPLES)
            if batch and (len(batch) + 1) * size > self.batch_samples:
                yield batch
                batch = []
            batch.append(window)
        if batch:
            yield batch


def _mean(records: list[Record], name: str) -> Array:
    if len(records) == 1 and records[0][name].dtype == np.float16:
        return records[0][name]
    mean = np.mean([record[name] for record in records], axis=0, dtype=np.float32)
    return mean.clip(-FLOAT16_MAX, FLOAT16_MAX).astype(np.float16)
