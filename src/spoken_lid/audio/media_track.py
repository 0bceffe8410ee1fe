"""Decoding one track of an open FFmpeg container, and measuring what is lost of it."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from spoken_lid.audio.stream import BLOCK_FRAMES, Stream
from spoken_lid.core.arrays import Array

# Which formats state the length of each track, or only that of the longest. For the others,
# FFmpeg's figure is an estimate.
_TRACK_LENGTH = ("mov", "ogg", "flac", "caf", "aiff", "wv", "ape", "tta")
_FILE_LENGTH = ("matroska", "asf", "flv")
# A bare stream is frames and nothing else. It has no clock, so a gap shows only in its bytes.
_BARE = ("mp3", "aac", "ac3", "eac3", "dts", "loas")
_SEEKABLE = ("mov", "matroska", "ogg", "flac", "caf", "mp3", "aac", "wav")

_OPUS_RATES = (8000, 12000, 16000, 24000, 48000)
_LEAD_IN_SECONDS = 1.0  # decoded before a stretch, so that the codec has settled
_JITTER_SECONDS = 0.04  # a smaller step of the clock is no gap
_PADDING_SECONDS = 0.25  # what a codec may add to or take from either end
_RESET_SECONDS = 3600  # a larger step is a new clock, as where two broadcasts were joined
_FREE_SILENCE_SECONDS = 60
_TAG_BYTES = 256
_LOUDEST = 4.0  # full scale is 1, which a codec overshoots a little


class TrackDecoder:
    """Decodes a track at one rate, with silence in place of what is lost so that times hold."""

    def __init__(self, container: Any, track: Any, like: Stream | None = None) -> None:
        """``like`` is a stream whose rate and channels to give, in place of the track's own."""
        self._container, self._track, self._codec = container, track, track.codec_context
        self._kind = container.format.name.split(",")[0]
        rate = like.sample_rate if like else _recorded_rate(self._codec)
        layout = self._codec.layout
        channels = like.channels if like else layout.nb_channels
        self._layout = layout.name if channels == layout.nb_channels else f"{channels}c"
        self._stated_seconds = _stated_seconds(container, track, self._kind)
        self.stream = Stream(
            rate,
            channels,
            round(self._stated_seconds * rate) or None,
            self.blocks,
            seekable=self._kind in _SEEKABLE,
            count=self._count if self._kind in _BARE else None,
        )
        self._due = track.start_time  # of the first frame, in the track's ticks
        self._skipped_bytes = 0  # since the last good frame
        self._damaged = False
        self._reached_seconds = 0.0  # by any track
        self._share_read = 1.0  # of the file's bytes

    def blocks(self, first: int) -> Iterator[Array]:
        """(frames, channels) blocks from frame ``first`` on."""
        stream, rate = self.stream, self.stream.sample_rate
        position = decoded = filled = 0
        lossy = not self._codec.codec.lossless
        parts: Iterator[Array | float]
        if stream.seekable and first / rate > 2 * _LEAD_IN_SECONDS:
            seconds, frames = self._seek(first / rate - _LEAD_IN_SECONDS)
            position = min(round(seconds * rate), first)
            parts = chain([max(seconds - first / rate, 0.0)], self._joined(frames))
        else:
            parts = self._joined(self._frames())
        for part in parts:
            if isinstance(part, float):
                gap = round(part * rate)
                stream.lost_seconds += max(min(gap, position + gap - first), 0) / rate
                # A few bytes must not be able to ask for hours of silence.
                if filled + gap > decoded + _FREE_SILENCE_SECONDS * rate:
                    continue
                filled += gap
                block = np.broadcast_to(np.float32(0), (gap, stream.channels))
            else:
                decoded += len(block := part)
                if (
                    lossy and not -_LOUDEST <= block.min() <= block.max() <= _LOUDEST
                ):  # unseen damage
                    block = np.where(np.abs(block) <= _LOUDEST, block, np.float32(0))
            for at in range(max(first - position, 0), len(block), 2 * BLOCK_FRAMES):
                yield block[at : at + 2 * BLOCK_FRAMES]
            position += len(block)
        length = self._stated_seconds or position / rate / self._share_read
        if (missing := length - max(position / rate, self._reached_seconds)) > _PADDING_SECONDS:
            stream.lost_seconds += missing

    def _count(self) -> int:
        """The length in frames by the packets' own lengths, which is quicker than decoding."""
        ticks = sum(packet.duration or 0 for packet in self._packets())
        ticks -= self._track.start_time or 0  # the encoder's delay
        return round(ticks * self._track.time_base * self.stream.sample_rate)

    def _seek(self, seconds: float) -> tuple[float, Iterator[Any]]:
        """Go to about this time. Returns the time that was reached, and the frames from there."""
        time_base = self._track.time_base
        origin = getattr(next(self._frames(), None), "pts", None) or 0
        ticks = int(min(seconds, self._stated_seconds or seconds) / time_base)
        self._container.seek(origin + ticks, stream=self._track)
        frames = self._frames()
        for frame in frames:
            if frame.pts is not None:
                self._due, self._skipped_bytes = frame.pts, 0
                return float((frame.pts - origin) * time_base), chain([frame], frames)
        return seconds, frames

    def _packets(self) -> Iterator[Any]:
        """The track's packets, up to the end or to where the container is broken."""
        from av import FFmpegError

        before = last = None
        try:
            if self._kind in _FILE_LENGTH:
                for packet in self._container.demux():
                    if packet.pts is not None:
                        end = (packet.pts + (packet.duration or 0)) * float(packet.time_base)
                        self._reached_seconds = max(self._reached_seconds, end)
                    if packet.stream.index == self._track.index:
                        yield packet
            else:
                for packet in self._container.demux(self._track):
                    before, last = last, packet
                    yield packet
        except FFmpegError:
            broken = True
        except IndexError:  # PyAV, after the last packet, where a new track appeared part way
            broken = False
        else:
            # The AAC reader drops junk unseen, and numbers the packets' bytes as if it had not.
            broken = self._kind == "aac" and self._damaged
        # The very last packet may be the empty one that flushes the decoder.
        if broken and before is not None and before.pos:
            self._share_read = before.pos / self._container.size

    def _frames(self) -> Iterator[Any]:
        """The track's decoded frames. Packets that cannot be decoded are counted and skipped."""
        from av import FFmpegError

        decode = self._codec.decode
        for packet in self._packets():
            try:
                yield from decode(packet)
            except FFmpegError:
                if b"ID3" not in bytes(packet)[:_TAG_BYTES]:  # tags lie between joined MP3 files
                    self._skipped_bytes += packet.size

    def _joined(self, frames: Iterator[Any]) -> Iterator[Array | float]:
        """Frames joined into (frames, channels) blocks, with the seconds of each gap between."""
        tick = float(self._track.time_base)
        jitter, due, at_start = _JITTER_SECONDS / tick, self._due, True
        joiner = _Joiner(self.stream, self._layout)
        write, held, ticks_a_sample = joiner.queue.write, 0, 0.0
        # This loop runs for every 20 ms of sound, so it asks as little of each frame as it can.
        for frame in frames:
            pts, count = frame.pts, frame.samples
            late = 0 if pts is None or due is None else pts - due
            if (late > jitter or self._skipped_bytes) and (gap := self._gap(late * tick, at_start)):
                yield from joiner.take()
                yield gap
            frame.pts, at_start = None, False
            try:
                write(frame)
            except ValueError:  # a broadcast or joined files can change rate or channels
                yield from joiner.take(last=True)
                joiner = _Joiner(self.stream, self._layout)
                write, ticks_a_sample = joiner.queue.write, 0.0
                write(frame)
            ticks_a_sample = ticks_a_sample or 1 / (frame.sample_rate * tick)
            due = None if pts is None else pts + count * ticks_a_sample
            if (held := held + count) >= BLOCK_FRAMES:
                yield from joiner.take()
                held = 0
        yield from joiner.take(last=True)

    def _gap(self, late_seconds: float, at_start: bool) -> float:
        """The seconds lost before a frame, by the clock or by the bytes that were skipped."""
        seconds, skipped, self._skipped_bytes = late_seconds, self._skipped_bytes, 0
        if self._kind in _BARE and self._codec.bit_rate and not at_start:
            self._damaged = True
            seconds = max(seconds, 8 * skipped / self._codec.bit_rate)
        least = _PADDING_SECONDS if at_start else _JITTER_SECONDS
        return float(seconds) if least < seconds < _RESET_SECONDS else 0.0


class _Joiner:
    """Joins frames of one shape, and converts them to a stream's rate and channels."""

    def __init__(self, stream: Stream, layout: str) -> None:
        import av

        self.queue = av.AudioFifo()
        self._converter = av.AudioResampler("flt", layout, stream.sample_rate)
        self._stream = stream
        self._converting = False

    def take(self, last: bool = False) -> Iterator[Array]:
        """The (frames, channels) blocks of all that is queued."""
        channels, frames = self._stream.channels, []
        if frame := self.queue.read():
            frame.pts = None
            shape = frame.sample_rate, frame.layout.nb_channels, frame.format.name
            if channels <= 2 and shape == (self._stream.sample_rate, channels, "fltp"):
                yield frame.to_ndarray().T
            else:
                frames, self._converting = self._converter.resample(frame), True
        if last and self._converting:
            frames += self._converter.resample(None)
        for frame in frames:
            yield frame.to_ndarray().reshape(-1, channels)


def _stated_seconds(container: Any, track: Any, kind: str) -> float:
    """The length that the file's header states, or 0."""
    if kind in _FILE_LENGTH:
        return (container.duration or 0) / 1e6
    seconds = float((track.duration or 0) * track.time_base)
    # An MP3's length may be an estimate from its size, unless it needs more bytes than there are.
    needed_bytes = seconds * (track.codec_context.bit_rate or 0) / 8
    cut_mp3 = kind == "mp3" and needed_bytes > 1.01 * container.size
    return seconds if kind in _TRACK_LENGTH or cut_mp3 else 0.0


def _recorded_rate(codec: Any) -> int:
    """Opus always decodes at 48 kHz, but its header tells the rate that it was recorded at."""
    header = codec.extradata or b""
    if not header.startswith(b"OpusHead"):
        return codec.sample_rate
    recorded = int.from_bytes(header[12:16], "little") or _OPUS_RATES[-1]
    return next((rate for rate in _OPUS_RATES if rate >= recorded), _OPUS_RATES[-1])
