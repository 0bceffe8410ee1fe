"""Finding an MP3's frames and whether its stated length can be trusted.

libsndfile stops where it expects the end to be. That is a guess in a file with no Xing tag, and
wrong in files that were joined, so those are decoded as streams of unknown length.
"""

import re
from contextlib import AbstractContextManager
from typing import BinaryIO

from spoken_lid.audio.sndfile import open_plain, open_unsized
from spoken_lid.audio.stream import Stream, truncated

_SYNC = re.compile(rb"\xff(?=[\xe2\xe3\xf2\xf3\xfa\xfb])")  # MPEG 2.5, 2 and 1, layer III
_XING = re.compile(rb"(?:Xing|Info)...[\x03\x07\x0b\x0f]....(....)", re.DOTALL)
_MPEG1_KBPS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_MPEG2_KBPS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
_SEARCH_BYTES = 16_384
_CONFIRMING_FRAMES = 4
_TRAILING_TAG_BYTES = 1024


def first_frame(file: BinaryIO) -> int | None:
    """Where the audio starts, after any tags and junk; None if this is no MP3."""
    start = 0
    file.seek(0)
    while (tag := file.read(10)).startswith(b"ID3") and len(tag) == 10:
        start = file.seek(sum((byte & 127) << 7 * i for i, byte in enumerate(tag[:5:-1])), 1)
    file.seek(start)
    data = file.read(2 * _SEARCH_BYTES)
    for match in _SYNC.finditer(data, 0, _SEARCH_BYTES):
        at = match.start()
        for _ in range(_CONFIRMING_FRAMES):
            if not (length := _frame_bytes(data[at : at + 4])):
                break
            at += length
        else:
            return start + match.start()
    return None


def open_mp3(file: BinaryIO, start: int, size: int) -> AbstractContextManager[Stream]:
    """The MP3 whose first frame is at byte ``start``."""
    file.seek(start)
    frame = file.read(64)
    if tag := _XING.search(frame):
        claimed = int.from_bytes(tag[1])
        if claimed > size:  # some encoders count the tags in
            raise truncated(size - start, claimed, "bytes")
        if size - start <= claimed + _TRAILING_TAG_BYTES:
            return open_plain(file, start)
        start += _frame_bytes(frame)
    return open_unsized(file, start)


def _frame_bytes(header: bytes) -> int:
    """The length of the frame that has this header, or 0 if it is not one."""
    if len(header) < 4 or not _SYNC.match(header):
        return 0
    version = header[1] >> 3 & 3
    kbps = (_MPEG1_KBPS if version == 3 else _MPEG2_KBPS)[header[2] >> 4]
    rate = (44_100, 48_000, 32_000, 0)[header[2] >> 2 & 3]
    # MPEG 2 halves both the rate and the frame; MPEG 2.5 halves the rate again.
    return kbps and rate and (144_000 if version else 288_000) * kbps // rate + (header[2] >> 1 & 1)
