"""Lossy audio and containers, through FFmpeg by way of PyAV."""

import io
import mmap
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from typing import Any, BinaryIO

from spoken_lid.audio.media_track import TrackDecoder
from spoken_lid.audio.stream import Stream, no_such_track
from spoken_lid.core.arrays import Array
from spoken_lid.errors import AudioError

NOT_AUDIO = (
    "it is not audio in a known format, or is too damaged to read; "
    "if it is headerless, give its rate and encoding"
)

# Only formats that hold their own audio are allowed, and no protocol: FFmpeg would follow a
# playlist to other files or to URLs.
_FORMATS = """
    aa aac ac3 ac4 act adx aea aiff amr amrnb amrwb ape asf au avi avr bink caf codec2 dhav dsf dss
    dts dtshd dv eac3 epaf flac flv g722 g723_1 g729 gsm gxf hcom iamf iff ilbc ircam lc3 live_flv
    loas matroska mlp mmf mov mp3 mpc mpc8 mpeg mpegts mxf nistsphere nsp nsv nut nuv ogg oma pvf
    qcp qoa rm rso sbc shn smk sox spdif swf tak truehd tta voc vqf w64 wav wtv wv wve xwma
"""
_OPTIONS = {"format_whitelist": ",".join(_FORMATS.split()), "protocol_whitelist": "none"}

_OGG_FIRST_PAGE = re.compile(rb"OggS\x00\x02\x00{8}")
_MAX_FIRST_PAGE = 200  # bytes; a codec's identification fits in far fewer
_TRAILING_TAGS = (b"ID3", b"id3 ", b"LIST", b"APET")


@contextmanager
def open_media(
    file: BinaryIO, track: int | None = None, kind: str | None = None
) -> Iterator[Stream]:
    """One audio track of a file; for None, the track that a player would choose.

    ``kind`` is FFmpeg's name for the format, where it is known and FFmpeg might guess another.
    """
    if len(links := _ogg_links(file) or _wav_links(file)) > 1:
        yield _chained(file, links, track)
    else:
        with _decoder(file, track, kind=kind) as decoder:
            yield decoder.stream


def outruns_wav_header(file: BinaryIO) -> bool:
    """Whether much lies past the length that a WAV's header states, and is not a tag.

    That is so of joined files, and where a recorder stopped before it could mend the header.
    """
    if not (links := _wav_links(file)):
        return False
    end = _wav_length(file, 0)
    file.seek(end)
    return links[-1].stop > 1.02 * end + 1024 and not file.read(4).startswith(_TRAILING_TAGS)


@contextmanager
def _decoder(
    file: BinaryIO, index: int | None, like: Stream | None = None, kind: str | None = None
) -> Iterator[TrackDecoder]:
    import av

    # Before version 19, PyAV refuses a file whose tags are not UTF-8 unless it is told otherwise.
    old_pyav = int(av.__version__.split(".")[0]) < 19
    tolerance: dict[str, Any] = {"metadata_errors": "replace"} if old_pyav else {}
    options = _OPTIONS | {"ignore_length": "1"} if outruns_wav_header(file) else _OPTIONS
    file.seek(0)
    try:
        with av.open(file, "r", kind, container_options=options, **tolerance) as container:
            # GSM has no header, and the silence of headerless A-law can pass for it.
            if container.format.name == "gsm" and kind != "gsm":
                raise AudioError(NOT_AUDIO)
            if not (tracks := container.streams.audio):
                raise AudioError("it has no audio track")
            if index is None:
                index = max(range(len(tracks)), key=lambda each: _preference(tracks[each]))
            if not 0 <= index < len(tracks):
                raise no_such_track(index, len(tracks))
            if tracks[index].codec_context is None:
                raise AudioError("its audio codec is unknown; convert it to WAV or FLAC")
            if not tracks[index].codec_context.sample_rate:
                raise AudioError(NOT_AUDIO)
            decoder = TrackDecoder(container, tracks[index], like)
            decoder.stream.track, decoder.stream.track_names = index, list(map(_name, tracks))
            yield decoder
    except av.FFmpegError as error:
        raise AudioError(NOT_AUDIO) from error


def _preference(track: Any) -> tuple[bool, bool]:
    """Higher for a track that can be decoded, and then for one that is marked as the default."""
    playable = track.codec_context is not None and track.codec_context.sample_rate > 0
    return playable, bool(track.disposition & track.disposition.default)


def _name(track: Any) -> str:
    """A track's language or title, safe to print."""
    name = track.metadata.get("language", "und")
    name = track.metadata.get("title", "") if name == "und" else name
    return "".join(filter(str.isprintable, name))[:40]


def _ogg_links(file: BinaryIO) -> list[range]:
    """The bytes of each Ogg file that was joined to make this one, as a radio stream does."""
    file.seek(0)
    if file.read(4) != b"OggS":
        return []
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        last = content.rfind(b"OggS\0")
        if content[14:18] == content[last + 14 : last + 18]:  # one serial number throughout
            return []
        firsts = [match.start() for match in _OGG_FIRST_PAGE.finditer(content)]
        # The tracks of one link have their first pages side by side.
        starts = [at for before, at in pairwise(firsts) if at - before > _MAX_FIRST_PAGE]
        return [range(*link) for link in pairwise([0, *starts, len(content)])]


def _wav_links(file: BinaryIO) -> list[range]:
    """The bytes of each WAV file that was joined to make this one."""
    edges = [0]
    while length := _wav_length(file, edges[-1]):
        edges.append(edges[-1] + length)
    return [range(*link) for link in pairwise([*edges[:-1], file.seek(0, io.SEEK_END)])]


def _wav_length(file: BinaryIO, start: int) -> int:
    """The bytes that a WAV header at ``start`` claims for its file, or 0 if there is none."""
    file.seek(start)
    head = file.read(12)
    return 8 + int.from_bytes(head[4:8], "little") if head[:4] + head[8:] == b"RIFFWAVE" else 0


def _chained(file: BinaryIO, links: list[range], track: int | None) -> Stream:
    """The links in turn. FFmpeg alone would stop at the first that has another rate or layout."""

    def content(link: range) -> BinaryIO:
        file.seek(link.start)
        return io.BytesIO(file.read(len(link)))

    def blocks(first: int) -> Iterator[Array]:
        position = 0
        for link in links:
            try:
                with _decoder(content(link), track, like=stream) as decoder:
                    for block in decoder.blocks(0):
                        skipped, position = max(first - position, 0), position + len(block)
                        if skipped < len(block):
                            yield block[skipped:]
                    stream.lost_seconds += decoder.stream.lost_seconds
            except AudioError:
                stream.lost_seconds += position / stream.sample_rate * len(link) / (link.start or 1)

    with _decoder(content(links[0]), track) as opening:
        stream = replace(opening.stream, frames=None, blocks=blocks, seekable=False)
    return stream
