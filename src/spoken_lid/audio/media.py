"""Lossy audio and containers, through FFmpeg by way of PyAV."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, BinaryIO

from spoken_lid.audio.media_track import TrackDecoder
from spoken_lid.audio.parts import Part
from spoken_lid.audio.stream import NOT_AUDIO, Stream, no_such_track
from spoken_lid.core.arrays import Array
from spoken_lid.errors import AudioError

# Only formats that hold their own audio are allowed, and no protocol: FFmpeg would follow a
# playlist to other files or to URLs.
_FORMATS = """
    aa aac ac3 ac4 act adx aea aiff amr amrnb amrwb ape asf au avi avr bink caf codec2 dhav dsf dss
    dts dtshd dv eac3 epaf flac flv g722 g723_1 g726le g729 gsm gxf hcom iamf iff ilbc ircam lc3
    live_flv loas matroska mlp mmf mov mp3 mpc mpc8 mpeg mpegts mxf nistsphere nsp nsv nut nuv
    ogg oma pvf qcp qoa rm rso sbc shn smk sox spdif swf tak truehd tta voc vqf w64 wav wtv wv
    wve xwma
"""
_OPTIONS = {"format_whitelist": ",".join(_FORMATS.split()), "protocol_whitelist": "none"}


@contextmanager
def open_media(
    file: BinaryIO, track: int | None = None, kind: str | None = None, **options: str
) -> Iterator[Stream]:
    """One audio track of a file; for None, the track that a player would choose.

    ``kind`` is FFmpeg's name for the format, where it is known and FFmpeg might guess another.
    """
    with _decoder(file, track, None, kind, options) as decoder:
        yield decoder.stream


@contextmanager
def open_parts(parts: list[Part], track: int | None) -> Iterator[Stream]:
    """The parts of a file in turn, at the rate and with the channels of the first."""
    if any(part.at(0, 4) == b"RIFX" for part in parts):  # FFmpeg reads it in the wrong byte order
        raise AudioError("it is a big-endian WAV with more audio than its header says; convert it")

    def decoder_of(part: Part, like: Stream | None) -> Any:
        return _decoder(
            part, track, like, None, {"ignore_length": "1"} if part.outruns_header else {}
        )

    def blocks(first: int) -> Iterator[Array]:
        position = 0
        for part in parts:
            try:
                with decoder_of(part, stream) as decoder:
                    for block in decoder.blocks(0):
                        skipped, position = max(first - position, 0), position + len(block)
                        if skipped < len(block):
                            yield block[skipped:]
                    stream.lost_seconds += decoder.stream.lost_seconds
            except AudioError:
                stream.lost_seconds += position / stream.sample_rate * part.size / (part.start or 1)

    with decoder_of(parts[0], None) as opening:
        stream = opening.stream
        stream.frames = stream.count = None
        if len(parts) > 1:
            stream = replace(stream, blocks=blocks, seekable=False)
        yield stream


@contextmanager
def _decoder(
    file: Any, index: int | None, like: Stream | None, kind: str | None, options: dict[str, str]
) -> Iterator[TrackDecoder]:
    import av

    # Before version 19, PyAV refuses a file whose tags are not UTF-8 unless it is told otherwise.
    old_pyav = int(av.__version__.split(".")[0]) < 19
    tolerance: dict[str, Any] = {"metadata_errors": "replace"} if old_pyav else {}
    file.seek(0)
    try:
        with av.open(
            file, "r", kind, container_options=_OPTIONS | options, **tolerance
        ) as container:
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
            decoder = TrackDecoder(file, container, tracks[index], like)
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
