"""Writing audio files, and reading them back."""

import av
import numpy as np
import pytest
from audio.sounds import voice

from spoken_lid.audio import read_blocks
from spoken_lid.errors import AudioError

RATE = 8000
VOICE = (voice(10, RATE) / 2).astype(np.float32)


def encode(path, codec, samples=VOICE, *, rate=RATE, video=False, variable=False, **options):
    """Write 8 kHz samples at ``rate``: (frames,), (frames, channels), or a list of tracks."""
    tracks = samples if isinstance(samples, list) else [samples] if codec else []
    default, container_format = options.pop("default", None), options.pop("format", None)
    with av.open(str(path), "w", container_format, options=options) as container:
        picture = container.add_stream("mpeg4", rate=1, width=16, height=16) if video else None
        streams = []
        for index, each in enumerate(tracks):
            layout = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}[each.size // len(each)]
            stream = container.add_stream(codec, rate=rate, layout=layout)
            stream.codec_context.qscale = variable
            stream.codec_context.bit_rate = 32_000 if codec == "wmav2" else 0
            stream.metadata["language"] = ["ger", "rus", "fin"][index]
            if index == default:
                stream.disposition = av.stream.Disposition.default.value
            frame = av.AudioFrame.from_ndarray(each.reshape(1, -1), format="flt", layout=layout)
            frame.sample_rate, frame.pts = RATE, 0
            streams.append((stream, frame))
        for stream, frame in streams:
            container.mux(stream.encode(frame) + stream.encode())
        if picture:
            container.mux(picture.encode(av.VideoFrame(16, 16, "yuv420p")) + picture.encode())
    return path


def heard(source, **arguments):
    """The seconds that were read, and the warnings."""
    warnings = []
    blocks = read_blocks(source, warn=warnings.append, **arguments)
    return sum(len(samples) / rate for samples, rate in blocks), warnings


def read(source, **arguments):
    return np.concatenate([samples for samples, _ in read_blocks(source, **arguments)])


def likeness(first, second):
    """The best correlation within 10 ms, which is as exact as a container's clock is."""
    count = min(len(first), len(second)) - 160
    inner = second[80:][:count]
    return np.correlate(first[: count + 160], inner).max() / np.sqrt(
        (first[:count] @ first[:count]) * (inner @ inner)
    )


def refusal(path, **arguments):
    with pytest.raises(AudioError) as caught:
        read(path, **arguments)
    assert str(caught.value).startswith(f"{path}: ")
    assert "\n" not in str(caught.value)
    return str(caught.value).removeprefix(f"{path}: ")


def write(path, content):
    path.write_bytes(content)
    return path
