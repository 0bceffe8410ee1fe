"""Decoding one track of an open FFmpeg container, and measuring what is lost of it."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, dropwhile, islice
from typing import Any

import numpy as np

from spoken_lid.audio.opus_clips import decode_clip
from spoken_lid.audio.parts import Part
from spoken_lid.audio.stream import BLOCK_FRAMES, NOT_AUDIO, Stream
from spoken_lid.core.arrays import Array
from spoken_lid.errors import AudioError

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
_TRIED_PACKETS = 50
_LOUDEST = 4.0  # full scale is 1, which a codec overshoots a little


class TrackDecoder:
    """Decodes a track at one rate, with silence in place of what is lost so that times hold."""

    def __init__(self, file: Any, container: Any, track: Any, like: Stream | None) -> None:
        """``like`` is a stream whose rate and channels to give, in place of the track's own."""
        self._container, self._track, self._codec = container, track, track.codec_context
        self._kind = container.format.name.split(",")[0]
        is_opus = self._kind == "ogg" and self._codec.name == "opus" and len(container.streams) == 1
        self._opus_file = file if is_opus and not isinstance(file, Part) else None
        self._skipped_bytes = 0  # since the last good frame
        self._damaged = False
        self._reached_seconds = 0.0  # by the file's clock, in any track
        self._share_read = 1.0  # of the file's bytes
        self._packets = self._demuxed()
        self._opening = self._first_packet()
        rate = like.sample_rate if like else _recorded_rate(self._codec)
        layout = self._codec.layout
        channels = like.channels if like else layout.nb_channels
        self._layout = layout.name if channels == layout.nb_channels else f"{channels}c"
        # When the first frame is due, in the track's ticks. FFmpeg's start_time is too early for a
        # track that begins late, and the first packet is for one that begins with a codec's delay.
        starts = track.start_time, self._opening.pts
        self._due = max((ticks for ticks in starts if ticks is not None), default=None)
        begins = float((self._due or 0) * track.time_base)
        self._silent_seconds = _silence_before(container, track, begins)
        self._zero_seconds = begins - self._silent_seconds  # by the file's clock
        self._stated_seconds = self._stated_length()
        is_late_ogg = self._kind == "ogg" and begins > _PADDING_SECONDS
        is_doubtful = is_late_ogg or (self._stated_seconds and self._kind in (*_FILE_LENGTH, "mov"))
        self.stream = Stream(
            rate,
            channels,
            round(self._stated_seconds * rate) or None,
            self.blocks,
            seekable=self._kind in _SEEKABLE,
            count=self._count if self._kind in _BARE else self._measure if is_doubtful else None,
        )

    def blocks(self, first: int) -> Iterator[Array]:
        """(frames, channels) blocks from frame ``first`` on."""
        stream, rate = self.stream, self.stream.sample_rate
        position = decoded = filled = 0
        lossy = not self._codec.codec.lossless
        parts: Iterator[Array | float]
        clip = None
        if self._opus_file and not first:
            clip = decode_clip(self._opus_file, stream, self._codec.extradata)
        if clip is not None:
            parts = iter([clip])
        elif stream.seekable and first / rate > self._silent_seconds + 2 * _LEAD_IN_SECONDS:
            seconds, frames = self._seek(first / rate - _LEAD_IN_SECONDS)
            position = min(round(seconds * rate), first)
            parts = chain([max(seconds - first / rate, 0.0)], self._joined(frames))
        else:
            position = round(self._silent_seconds * rate)
            for at in range(first, position, BLOCK_FRAMES):
                yield np.zeros((min(BLOCK_FRAMES, position - at), stream.channels), np.float32)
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
        reached = max(position / rate, self._reached_seconds - self._zero_seconds)
        if (missing := length - reached) > _PADDING_SECONDS:
            stream.lost_seconds += missing

    def _first_packet(self) -> Any:
        """Look at the first packet, which is still to be decoded afterwards."""
        from av import FFmpegError

        for packet in islice(self._packets, _TRIED_PACKETS):
            if not self._codec.sample_rate:  # it begins later than FFmpeg looks on opening a file
                with suppress(FFmpegError):
                    self._codec.decode(packet)
                self._codec.flush_buffers()
            if self._codec.sample_rate:
                self._packets = chain([packet], self._packets)
                return packet
        raise AudioError(NOT_AUDIO)

    def _stated_length(self) -> float:
        """The seconds that the file's header states, or 0."""
        container, track, kind = self._container, self._track, self._kind
        seconds = float((track.duration or 0) * track.time_base)
        if kind in _FILE_LENGTH:
            seconds = (container.duration or 0) / 1e6
        if kind in (*_FILE_LENGTH, "ogg"):
            # Some writers state the time of the end. A length that is taken for one is too short,
            # which does no harm.
            return seconds - self._zero_seconds if seconds > self._zero_seconds > 0 else seconds
        # An MP3's length may be a guess from its size, unless it needs more bytes than there are.
        needed_bytes = seconds * (self._codec.bit_rate or 0) / 8
        cut_mp3 = kind == "mp3" and needed_bytes > 1.01 * container.size
        is_stated = seconds and (kind in _TRACK_LENGTH or cut_mp3)
        return self._silent_seconds + seconds if is_stated else 0.0

    def _count(self) -> int:
        """The length in frames by the packets' own lengths, which is quicker than decoding."""
        ticks = sum(packet.duration or 0 for packet in self._packets)
        ticks -= self._track.start_time or 0  # the encoder's delay
        return self.stream.frames or round(ticks * self._track.time_base * self.stream.sample_rate)

    def _measure(self) -> int:
        """The stated length in frames, or more if packets follow the stated end."""
        from av import FFmpegError

        time_base, seconds = self._track.time_base, self._stated_seconds
        with suppress(FFmpegError):  # then they are all read
            self._container.seek(
                int((self._zero_seconds + seconds) / time_base), stream=self._track
            )
        ends = (each.pts + (each.duration or 0) for each in self._demuxed() if each.pts is not None)
        found = max(ends, default=0) * time_base - self._zero_seconds
        is_longer = found > seconds + _PADDING_SECONDS
        return round((found if is_longer else seconds) * self.stream.sample_rate)

    def _seek(self, seconds: float) -> tuple[float, Iterator[Any]]:
        """Go to about this time. Returns the time that was reached, and the frames from there."""
        time_base, due = self._track.time_base, self._due or 0
        origin = getattr(next(self._frames(), None), "pts", None) or 0
        if (origin - due) * time_base > _PADDING_SECONDS:  # the first frames are lost
            origin = due
        origin -= round(self._silent_seconds / time_base)
        ticks = origin + int(seconds / time_base)
        if self._kind == "wav" and not self._has_true_byte_rate():
            self._packets = dropwhile(lambda packet: (packet.pts or 0) < ticks, self._packets)
        else:
            self._container.seek(ticks, stream=self._track)
            self._packets = self._demuxed()
        frames = self._frames()
        for frame in frames:
            if frame.pts is not None:
                self._due, self._skipped_bytes = frame.pts, 0
                return float((frame.pts - origin) * time_base), chain([frame], frames)
        return seconds, frames

    def _has_true_byte_rate(self) -> bool:
        """FFmpeg seeks in a WAV by the header's bytes a second, which are often a rough guess."""
        seconds = (self._opening.duration or 0) * self._track.time_base
        return self._codec.bit_rate * seconds == 8 * self._opening.size

    def _demuxed(self) -> Iterator[Any]:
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
        for packet in self._packets:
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


def _silence_before(container: Any, track: Any, begins: float) -> float:
    """The seconds for which a player would play other tracks before this one ``begins``."""
    starts = [
        float(other.start_time * other.time_base)
        for other in (*container.streams.video, *container.streams.audio)
        if other.index != track.index
        and other.start_time is not None
        and not other.disposition & other.disposition.attached_pic
    ]
    seconds = begins - min(starts, default=begins)
    return seconds if _PADDING_SECONDS < seconds < _RESET_SECONDS else 0.0


def _recorded_rate(codec: Any) -> int:
    """Opus always decodes at 48 kHz, but its header tells the rate that it was recorded at."""
    header = codec.extradata or b""
    if not header.startswith(b"OpusHead"):
        return codec.sample_rate
    recorded = int.from_bytes(header[12:16], "little") or _OPUS_RATES[-1]
    return next((rate for rate in _OPUS_RATES if rate >= recorded), _OPUS_RATES[-1])
