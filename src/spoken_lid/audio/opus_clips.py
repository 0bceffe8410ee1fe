"""Decoding a short Ogg Opus file in one call to FFmpeg, which leaves Python's global lock free.

Packet by packet, the same samples cost more, and threads take turns at the lock for every 20 ms.
"""

from typing import Any, BinaryIO

from spoken_lid.audio.stream import Stream
from spoken_lid.core.arrays import Array

_LONGEST_SECONDS = 60
_RESAMPLED_AT_ONCE = 7680  # eight usual packets, which is quicker than one at a time
_SLACK_SECONDS = 0.002  # less than the shortest packet


def decode_clip(file: BinaryIO, stream: Stream, header: bytes) -> Array | None:
    """All (frames, channels) of an unbuffered file, or None if it is long or anything is lost.

    ``header`` is the codec's, which tells how much of the stated length is its own delay.
    """
    import av

    rate, stated = stream.sample_rate, stream.frames or 0
    if not 0 < stated <= _LONGEST_SECONDS * rate:
        return None
    position = file.tell()
    try:
        file.seek(0)
        graph = av.filter.Graph()
        steps: tuple[Any, ...] = (
            graph.add("amovie", filename=f"pipe:{file.fileno()}", f="ogg", dec_threads="1"),
            graph.add("asetnsamples", nb_out_samples=str(_RESAMPLED_AT_ONCE), pad="0"),
            graph.add("aresample", str(rate)),
            graph.add("aformat", sample_fmts="flt", sample_rates=str(rate)),
            graph.add("asetnsamples", nb_out_samples=str(stated + rate), pad="0"),
            graph.add("abuffersink"),
        )
        graph.link_nodes(*steps).configure()
        samples = steps[-1].pull().to_ndarray().reshape(-1, stream.channels)
    except av.FFmpegError:
        return None
    finally:
        file.seek(position)
    delay = int.from_bytes(header[10:12], "little") / 48_000
    return samples if abs((stated - len(samples)) / rate - delay) < _SLACK_SECONDS else None
