"""What every decoder offers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Self

from spoken_lid.audio.samples import MAX_CHANNELS, checked_rate
from spoken_lid.core.arrays import Array
from spoken_lid.errors import AudioError

BLOCK_FRAMES = 1 << 16
MAX_HOURS = 100
NOT_AUDIO = (
    "it is not audio in a known format, or is too damaged to read; "
    "if it is headerless, give its rate and encoding"
)


@dataclass
class Stream:
    """One audio track of an open recording, whose header is within the limits."""

    sample_rate: int
    channels: int
    frames: int | None
    """The length, if the header gives it."""
    blocks: Callable[[int], Iterator[Array]]
    """Yields (frames, channels) blocks from the given frame on. It can be called once."""
    track_names: list[str] = field(default_factory=lambda: [""])
    """The language or title of each audio track in the file, or "" where it has neither."""
    track: int = 0
    seekable: bool = True
    """Whether a late stretch can be read without decoding all that comes before it."""
    count: Callable[[], int] | None = None
    """Measures the length without decoding, where ``frames`` is missing or may be wrong.

    It takes the place of a call of ``blocks``."""
    lost_seconds: float = 0.0
    """How much was found damaged or missing. It grows as the blocks are read."""

    def __post_init__(self) -> None:
        self.sample_rate = checked_rate(self.sample_rate)
        if not 0 < self.channels <= MAX_CHANNELS:
            raise AudioError(f"it claims {self.channels} channels; the limit is {MAX_CHANNELS}")
        hours = (self.frames or 0) // self.sample_rate // 3600
        if not 0 <= hours < MAX_HOURS:
            raise AudioError(f"it claims to last {hours} hours; the limit is {MAX_HOURS}")

    def known_frames(self) -> int | None:
        """The length, if it can be had without decoding."""
        return self.count() if self.count else self.frames

    @classmethod
    def of_array(cls, frames: Array, sample_rate: int) -> Self:
        """The stream of a (frames, channels) array."""

        def blocks(first: int) -> Iterator[Array]:
            return (
                frames[at : at + BLOCK_FRAMES] for at in range(first, len(frames), BLOCK_FRAMES)
            )

        return cls(sample_rate, frames.shape[1], len(frames), blocks)


def no_such_track(track: int, count: int) -> AudioError:
    return AudioError(f"no audio track {track}: it has {count}, counted from 0")
