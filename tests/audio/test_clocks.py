"""Times count from where a player starts, and a stretch is the same audio as in the whole."""

import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from audio.files import RATE, VOICE, encode, heard, likeness, read, write

from spoken_lid.audio import Recording, probe, read_samples
from spoken_lid.parameters.audio import AudioSettings

VIDEOS = [("x.mp4", "aac"), ("x.ts", "aac"), ("x.mkv", "flac"), ("x.flv", "aac")]


def film(path, codec, delay, clock=0):
    """Pictures from the start, and the voice from ``delay`` seconds on."""
    with av.open(str(path), "w", options={"output_ts_offset": str(clock)}) as container:
        picture = container.add_stream("flv" if path.suffix == ".flv" else "mpeg4", rate=5)
        picture.width = picture.height = 16
        sound = container.add_stream(codec, rate=RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(VOICE[None], format="flt", layout="mono")
        frame.sample_rate, frame.time_base, frame.pts = RATE, Fraction(1, RATE), delay * RATE
        packets = sound.encode(frame) + sound.encode()
        for number in range(5 * (delay + 10)):
            (frame := av.VideoFrame(16, 16, "yuv420p")).pts = number
            packets += picture.encode(frame)
        container.mux(sorted(packets + picture.encode(), key=lambda p: p.dts * p.time_base))
    return path


@pytest.mark.parametrize(("name", "codec"), VIDEOS)
@pytest.mark.parametrize(("delay", "clock"), [(3, 0), (8, 20_000), (90, 0)])
def test_sound_that_starts_late_in_a_video_keeps_its_time(name, codec, delay, clock, tmp_path):
    path = film(tmp_path / name, codec, delay, clock)
    assert heard(path) == (pytest.approx(delay + 10, abs=0.2), [])
    assert probe(path).seconds == pytest.approx(delay + 10, abs=0.2)
    assert likeness(read(path)[delay * RATE :], VOICE) > 0.85
    assert likeness(read(path, start=delay + 5), VOICE[5 * RATE :]) > 0.85
    assert likeness(read(path, start=delay - 1)[RATE:], VOICE) > 0.85
    assert heard(path, start=1, end=2) == (1, [])


def test_the_spans_of_a_video_are_in_the_video_s_time(tmp_path):
    settings = AudioSettings()
    (late,) = Recording(film(tmp_path / "x.mp4", "aac", 8)).sessions(settings)
    assert late.spans.min() == pytest.approx(8, abs=0.3)


@pytest.mark.parametrize("clock", [5, 20_000, 400_000])
@pytest.mark.parametrize(
    ("name", "codec"),
    [*VIDEOS, ("x.opus", "libopus"), ("x.webm", "libopus"), ("x.wma", "wmav2")],
)
def test_a_capture_whose_clock_starts_late_is_like_any_other(name, codec, clock, tmp_path):
    path = encode(tmp_path / name, codec, rate=16_000, output_ts_offset=str(clock))
    assert heard(path) == (pytest.approx(10, abs=0.2), [])
    assert probe(path).seconds == pytest.approx(10, abs=0.2)
    assert likeness(read(path, start=6), read(path)[6 * 16_000 :]) > 0.95


def test_a_cut_end_is_measured_on_a_late_clock(tmp_path):
    content = encode(tmp_path / "x.mka", "flac", output_ts_offset="20000").read_bytes()
    seconds, (warning,) = heard(content[: len(content) // 2])
    assert float(warning.split()[1]) == pytest.approx(10 - seconds, abs=0.2)


@pytest.mark.parametrize("byte_rate", [None, 1000, 100_000])
@pytest.mark.parametrize(
    ("codec", "rate"),
    [
        ("adpcm_ima_wav", 8000),
        ("adpcm_ms", 8000),
        ("adpcm_yamaha", 16_000),
        ("g722", 16_000),
        ("libmp3lame", 16_000),
    ],
)
def test_a_stretch_of_a_wav_does_not_depend_on_its_stated_byte_rate(
    codec, rate, byte_rate, tmp_path
):
    content = bytearray(encode(tmp_path / "x.wav", codec, rate=rate).read_bytes())
    if byte_rate:
        struct.pack_into("<I", content, 28, byte_rate)
    path = write(tmp_path / "x.wav", content)
    part, whole = read(path, start=6.5, end=9), read_samples(path, sample_rate=rate)
    assert len(part) == 2.5 * rate
    assert np.corrcoef(part, whole[int(6.5 * rate) : 9 * rate])[0, 1] > 0.999
    assert heard(path, start=6.5)[1] == []
