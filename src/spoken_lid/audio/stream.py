"""What every decoder offers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

from spoken_lid.audio.samples import MAX_CHANNELS, checked_rate
from spoken_lid.core.arrays import Array
from spoken_lid.errors import AudioError

BLOCK_FRAMES = 1 << 16
MAX_HOURS = 100


def truncated(found: float, claimed: float, unit: str) -> AudioError:
    """The error for a file that holds less than its header says."""
    return AudioError(
        f"it is truncated ({found} of the {claimed} {unit} that its header claims); "
        "copy or export it again"
    )


@dataclass
class Stream:
    """An open recording whose header is believable."""

    sample_rate: int
    channels: int
    frames: int | None
    """The length, if the header gives it."""
    blocks: Callable[[int], Iterator[Array]]
    """Yields (frames, channels) blocks from the given frame on. It can be called once."""

    def __post_init__(self) -> None:
        self.sample_rate = checked_rate(self.sample_rate)
        if not 0 < self.channels <= MAX_CHANNELS:
            raise AudioError(f"it claims {self.channels} channels; the limit is {MAX_CHANNELS}")
        hours = (self.frames or 0) // self.sample_rate // 3600
        if not 0 <= hours < MAX_HOURS:
            raise AudioError(f"it claims to last {hours} hours; the limit is {MAX_HOURS}")

    @classmethod
    def of_array(cls, frames: Array, sample_rate: int) -> Self:
        """The stream of a (frames, channels) array."""

        def blocks(first: int) -> Iterator[Array]:
            return (
                frames[at : at + BLOCK_FRAMES] for at in range(first, len(frames), BLOCK_FRAMES)
            )

        return cls(sample_rate, frames.shape[1], len(frames), blocks)
