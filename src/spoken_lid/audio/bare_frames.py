"""Knowing MP3 and AAC by their frames, since a bare stream has no other header."""

import re
from collections.abc import Callable

FRAME_SYNC = re.compile(rb"\xff[\xe2\xe3\xf0-\xf3\xf8-\xfb]")
"""How a frame of MP3, or of AAC in ADTS, begins. It is often met by chance."""

_RUN_FRAMES = 5
_MPEG1_KILOBITS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_MPEG2_KILOBITS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
_MPEG1_RATES = (44_100, 48_000, 32_000)


def bare_format(read: Callable[[int, int], bytes], position: int) -> str | None:
    """The format of any run of frames that begins here. ``read`` takes a position and a count."""
    sync = read(position, 2)
    for _ in range(_RUN_FRAMES):
        head = read(position, 6)
        if not (len(head) == 6 and head.startswith(sync) and (length := _frame_bytes(head))):
            return None
        position += length
    return "MP3" if sync[1] & 2 else "AAC"


def _frame_bytes(head: bytes) -> int:
    """The length of the frame that begins with these six bytes, or 0 if none can."""
    if not FRAME_SYNC.match(head):
        return 0
    if not head[1] & 2:  # ADTS states it, after the code of its rate
        return int.from_bytes(head[3:]) >> 5 & 0x1FFF if head[2] >> 2 & 15 < 13 else 0
    version, bit_rate, rate, padding = head[1] >> 3 & 3, head[2] >> 4, head[2] >> 2 & 3, head[2] & 2
    kilobits = (_MPEG1_KILOBITS if version == 3 else _MPEG2_KILOBITS)[bit_rate]
    if not kilobits or rate == 3:
        return 0
    # MPEG-2 halves both the rate and the samples in a frame. MPEG-2.5 halves the rate again.
    return (144_000 if version else 288_000) * kilobits // _MPEG1_RATES[rate] + bool(padding)
