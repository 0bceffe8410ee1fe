"""Finding the audio that lies past the end that a file's header states.

Files that were joined with ``cat`` have some, and so has a file whose recorder stopped before it
could mend the header. Decoders would leave it out without a word.
"""

import io
import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import partial, reduce
from itertools import dropwhile, islice, pairwise
from typing import Any, BinaryIO, Literal

from spoken_lid.audio.bare_frames import FRAME_SYNC, bare_format
from spoken_lid.audio.signatures import HEAD_BYTES, SIGNATURES, header_format

_Order = Literal["little", "big"]

# Formats in which any bytes that follow the stated samples can be read as more of them.
# libsndfile does so unasked in Wave64.
_SAMPLES_LAST = ("WAV", "RIFX", "RF64", "AIFF", "AU", "CAF", "SPHERE")
_BARE = ("MP3", "AAC")
_TRAILING_TAG = re.compile(rb"\0?(ID3|id3 |LIST|APET)")
_LENGTH_FIELDS = re.compile(
    rb"\.snd....(....)|FORM(....).*?SSND(....)|caff.*?data(.{8})", re.DOTALL
)
_CHUNK_NAME = re.compile(rb"[ -~]{4}")
_OGG_PAGE = re.compile(rb"OggS\0.{9}(?P<serial>....)(?P<number>....)", re.DOTALL)

_WINDOW_BYTES = 1 << 16  # holds a whole Ogg page, and all but the largest FLAC frames
_SEARCHED_BYTES = 1 << 20  # a file no larger is searched for headers, which is then the quickest


class Part(io.RawIOBase):
    """The bytes of a file from ``start`` to ``stop``, as a file of their own."""

    def __init__(self, file: BinaryIO, start: int, stop: int) -> None:
        self._file, self.start, self.size, self._position = file, start, stop - start, 0
        self._mended_head = b""
        self.outruns_header = False

    def at(self, position: int, count: int) -> bytes:
        if position >= self.size:
            return b""
        self._file.seek(self.start + position)
        return self._file.read(min(count, self.size - position))

    def number(self, position: int, width: int, order: _Order = "little") -> int:
        return int.from_bytes(self.at(position, width), order)

    def ignore_stated_length(self) -> None:
        """Mark it, and show the length as unknown where FFmpeg has no option to ignore it."""
        self.outruns_header = True
        if found := _LENGTH_FIELDS.match(head := self.at(0, _WINDOW_BYTES)):
            self._mended_head = head
            for field in filter(found.group, range(1, _LENGTH_FIELDS.groups + 1)):
                start, end = found.span(field)
                self._mended_head = self._mended_head[:start].ljust(end, b"\xff") + head[end:]

    def readinto(self, buffer: Any) -> int:
        mended = self._mended_head[self._position : self._position + len(buffer)]
        content = mended + self.at(self._position + len(mended), len(buffer) - len(mended))
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max((0, self._position, self.size)[whence] + offset, 0)
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


def find_parts(file: BinaryIO) -> list[Part]:
    """The files that this one was joined from, or itself if it outruns its header; else nothing."""
    parts, start, size = [], 0, file.seek(0, io.SEEK_END)
    while start < size:
        part = Part(file, start, size)
        tag, kind = _tag_bytes(part, 0), _format_at(part, 0)
        if kind in _BARE:  # files of one such format play on across a join as they are
            part.size = _other_format(part, kind, tag)
        elif kind:
            part = Part(file, start + tag, size)
            stated = _STATED_BYTES.get(kind, lambda _: 0)(part)
            part.size = _next_header(part, kind, stated)
            if kind in _REACHED_BYTES:
                part.size = _other_format(part, kind, _flac_metadata_end(part))
            if _outruns_header(part, kind, stated):
                part.ignore_stated_length()
        parts.append(part)
        start = part.start + part.size
    return parts if len(parts) > 1 or parts[0].outruns_header else []


def _tag_bytes(part: Part, position: int) -> int:
    """The length of the ID3 tag that begins here, or 0."""
    if not SIGNATURES["MP3"].match(head := part.at(position, 10)):
        return 0
    return 10 + reduce(lambda high, byte: high << 7 | byte, head[6:])


def _format_at(part: Part, position: int) -> str | None:
    """Of the file that begins here, perhaps with a tag. A tag alone is no file."""
    position += (tag := _tag_bytes(part, position))
    if (kind := header_format(head := part.at(position, HEAD_BYTES))) not in (None, "MP3"):
        return kind
    return bare_format(part.at, position) or ("MP3" if tag and head[:1] == b"\xff" else None)


def _other_format(part: Part, kind: str, first: int) -> int:
    """Where a file of another format follows the frames that begin at ``first``, or else the end.

    These formats state no size, so the last window that holds their frames is searched for.
    """
    reached = partial(_REACHED_BYTES[kind], part)
    places = [first, *range(part.size - _WINDOW_BYTES, first, -_WINDOW_BYTES)[::-1]]
    if not (end := reached(places[-1])):
        count = bisect_left(places, True, key=lambda place: not reached(place))
        end = reached(places[count - 1]) if count else first
    window = part.at(end, 3 * _WINDOW_BYTES)
    marks = (*SIGNATURES.values(), FRAME_SYNC)
    starts = sorted(end + found.start() for mark in marks for found in mark.finditer(window))
    return next((at for at in starts if _format_at(part, at) not in (None, kind)), part.size)


def _next_header(part: Part, kind: str, stated: int) -> int:
    """Where the next file begins, or else the end. One of another format must follow at once."""
    if stated and _format_at(part, stated):
        return stated
    for position in range(stated or 1, part.size, _SEARCHED_BYTES):
        if found := SIGNATURES[kind].search(part.at(position, _SEARCHED_BYTES + HEAD_BYTES)):
            return position + found.start()
    return part.size


def _outruns_header(part: Part, kind: str, stated: int) -> bool:
    if kind == "FLAC":
        # Two frames, because one may be a chance likeness among the samples.
        last = list(islice(_flac_frames(part, max(part.size - _WINDOW_BYTES, 0)), 2))
        return len(last) == 2 and min(last)[0] >= part.number(21, 5, "big") % 2**36 > 0
    is_much = stated > 0 and part.size > 1.02 * stated + 1024
    return kind in _SAMPLES_LAST and is_much and not _TRAILING_TAG.match(part.at(stated, 5))


def _chunks_end(part: Part, position: int, width: int, order: _Order) -> int:
    """The end of a run of chunks, each a name, a length of ``width`` bytes, and its content."""
    has_samples = False
    while _CHUNK_NAME.match(head := part.at(position, 16)) and not header_format(head):
        length = int.from_bytes(head[4 : 4 + width], order)
        end = position + 4 + width + length
        if end > part.size:
            return position if has_samples else part.size  # a cut file, or one from a pipe
        has_samples = has_samples or head.startswith((b"data", b"SSND"))
        position = end + (length % 2 and part.at(end, 1) == b"\0")  # not all writers pad
    return position if has_samples else part.size


def _boxes_end(part: Part) -> int:
    position = 0
    while _CHUNK_NAME.match(name := part.at(position + 4, 4)) and (name != b"ftyp" or not position):
        length = part.number(position, 4, "big")
        position += (part.number(position + 8, 8, "big") if length == 1 else length) or part.size
    return position


def _segment_end(part: Part) -> int:
    """Matroska is two elements, each a name, a length of one to eight bytes, and its content."""
    position = 0
    for _ in range(2):
        width = 9 - part.number(position + 4, 1).bit_length()
        length = part.number(position + 4, width, "big") % 2 ** (7 * width)
        if length == 2 ** (7 * width) - 1:  # unknown, as in a browser's recording
            return 0
        position += 4 + width + length
    return position


def _sphere_end(part: Part) -> int:
    head = part.at(0, 4096)
    fields = (rb"NIST_1A\s", b"sample_count -i", b"channel_count -i", b"sample_n_bytes -i")
    found = [re.search(field + rb"\s*(\d{1,18})", head) for field in fields]
    if b"shorten" in head or not all(found):
        return 0
    header, frames, channels, width = (int(each[1]) for each in found if each)
    return header + frames * channels * width


def _ogg_end(part: Part) -> int:
    """The end of the file if it is one link, or else of the first pages of its tracks."""
    serial = part.at(14, 4)

    def page_number(position: int) -> int | None:
        window = part.at(position, _WINDOW_BYTES)
        pages = (page for page in _OGG_PAGE.finditer(window) if page["serial"] == serial)
        return next((int.from_bytes(page["number"], "little") for page in pages), None)

    if _counts_up(part, "Ogg", page_number):
        return part.size
    position = 0
    while SIGNATURES["Ogg"].match(part.at(position, 14)):
        position = _page_end(part, position)
    return position


def _page_end(part: Part, position: int) -> int:
    lengths = part.at(position + 27, part.number(position + 26, 1))
    return position + 27 + len(lengths) + sum(lengths)


def _ogg_reach(part: Part, position: int) -> int:
    last = part.at(position, _WINDOW_BYTES).rfind(b"OggS\0")
    return _page_end(part, position + last) if last >= 0 else 0


def _bare_reach(kind: str, part: Part, position: int) -> int:
    syncs = [*FRAME_SYNC.finditer(part.at(position, _WINDOW_BYTES))]
    starts = (position + sync.start() for sync in reversed(syncs))
    return next((start for start in starts if bare_format(part.at, start) == kind), 0)


def _flac_reach(part: Part, position: int) -> int:
    """The last frame may be a chance likeness, so this is the one before."""
    return next((start for _, start in islice(_flac_frames(part, position), 1, 2)), 0)


def _flac_metadata_end(part: Part) -> int:
    """It may hold the header of the file that the FLAC was made from. For other formats, 0."""
    position, is_last = (4, False) if part.at(0, 4) == b"fLaC" else (0, True)
    while not is_last and position < part.size:
        is_last = part.number(position, 1) >= 128
        position += 4 + part.number(position + 1, 3, "big")
    return position


def _flac_end(part: Part) -> int:
    def first_sample(position: int) -> int | None:
        return next((sample for sample, _ in _flac_frames(part, position)), None)

    return part.size if _counts_up(part, "FLAC", first_sample) else 0


def _counts_up(part: Part, kind: str, count_at: Callable[[int], int | None]) -> bool:
    """Whether a large file's pages or frames are numbered in one run, by a look at a few of them.

    The places crowd towards both ends, so that a short part is not stepped over.
    """
    if part.start or part.size <= _SEARCHED_BYTES:
        return False
    ends = (part.at(at, 2 * _WINDOW_BYTES) for at in (HEAD_BYTES, part.size - 2 * _WINDOW_BYTES))
    if any(map(SIGNATURES[kind].search, ends)):
        return False
    steps = [
        step for power in range(1, 40) if (step := int(part.size / 1.7**power)) > _WINDOW_BYTES
    ]
    places = sorted([*steps, *(part.size - step for step in steps)])
    counts = list(dropwhile(lambda count: count is None, map(count_at, places)))  # a cover picture
    pairs = [*pairwise(counts)]
    return bool(pairs) and all(a is not None and b is not None and a <= b for a, b in pairs)


def _flac_frames(part: Part, position: int) -> Iterator[tuple[int, int]]:
    """The first sample and byte of each frame in a window, from the last back (RFC 9639, 9.1)."""
    window = part.at(position, _WINDOW_BYTES)
    at, block_frames = len(window) - 8, part.number(10, 2, "big")
    while (at := window.rfind(b"\xff", 0, max(at, 0))) >= 0:
        size_code, rate_code = divmod(window[at + 2], 16)
        if window[at + 1] not in (0xF8, 0xF9) or size_code == 0 or rate_code == 15:
            continue
        # Its number is coded as in UTF-8. A block size, a rate and a checksum may follow.
        ones = 8 - (window[at + 4] ^ 0xFF).bit_length()
        first, *rest = window[at + 4 : at + 4 + max(ones, 1)]
        extra = {6: 1, 7: 2}.get(size_code, 0) + {12: 1, 13: 2, 14: 2}.get(rate_code, 0)
        header = window[at : at + 6 + len(rest) + extra]
        if ones != 1 and all(byte >> 6 == 2 for byte in rest) and not _crc8(header):
            number = reduce(lambda high, byte: high << 6 | byte & 63, rest, first & 127 >> ones)
            yield number * (block_frames if window[at + 1] == 0xF8 else 1), position + at


def _crc8(content: bytes) -> int:
    """Zero if the content ends in its own checksum."""
    remainder = int.from_bytes(content, "big")
    while (shift := remainder.bit_length() - 9) >= 0:
        remainder ^= 0x107 << shift
    return remainder


_STATED_BYTES: dict[str, Callable[[Part], int]] = {
    "WAV": lambda part: _chunks_end(part, 12, 4, "little"),
    "RIFX": lambda part: _chunks_end(part, 12, 4, "big"),
    "AIFF": lambda part: _chunks_end(part, 12, 4, "big"),
    "CAF": lambda part: _chunks_end(part, 8, 8, "big"),
    "RF64": lambda part: 8 + part.number(20, 8),
    "Wave64": lambda part: part.number(16, 8),
    "AU": lambda part: part.number(4, 4, "big") + part.number(8, 4, "big"),
    "SPHERE": _sphere_end,
    "MP4": _boxes_end,
    "Matroska": _segment_end,
    "Ogg": _ogg_end,
    "FLAC": _flac_end,
}
"""How far a file is known to reach, or 0. The next one is looked for from there."""

_REACHED_BYTES: dict[str, Callable[[Part, int], int]] = {
    "Ogg": _ogg_reach,
    "FLAC": _flac_reach,
    **{kind: partial(_bare_reach, kind) for kind in _BARE},
}
"""How far a format's frames are known to reach by the window at a position, or 0 if it has none."""
