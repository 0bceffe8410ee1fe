"""A little damage costs only the lost stretch, and is reported."""

import numpy as np
import pytest
from audio.files import RATE, VOICE, encode, heard, likeness, read, refusal, write

from spoken_lid.audio import Recording, read_samples
from spoken_lid.errors import AudioError
from spoken_lid.parameters.audio import AudioSettings

LONG = np.concatenate([VOICE, VOICE[::-1], VOICE])


def lost(warnings):
    (warning,) = warnings
    assert "damaged or missing" in warning
    return float(warning.split()[1])


def with_hole(path, filling=bytes):
    """The file with a fifteenth of it, from its middle on, overwritten."""
    content = bytearray(path.read_bytes())
    size = len(content) // 15
    content[len(content) // 2 : len(content) // 2 + size] = filling(size)
    return write(path, content)


@pytest.mark.parametrize("filling", [bytes, np.random.default_rng(0).bytes], ids=["zeros", "junk"])
@pytest.mark.parametrize(
    ("name", "codec"),
    [("x.m4a", "aac"), ("x.opus", "libopus"), ("x.ts", "aac")],
)
def test_what_follows_a_hole_is_heard_at_its_own_time(name, codec, filling, tmp_path, capfd):
    path = encode(tmp_path / name, codec, LONG)
    whole = read_samples(path, sample_rate=RATE)
    seconds, warnings = heard(with_hole(path, filling))
    assert seconds == pytest.approx(30, abs=0.3)
    assert 1.5 < lost(warnings) < 4.1  # Ogg loses whole pages, of a second each
    assert likeness(read_samples(path, sample_rate=RATE)[22 * RATE :], whole[22 * RATE :]) > 0.9
    assert heard(path, start=22)[1] == []
    assert not capfd.readouterr().err


@pytest.mark.parametrize("filling", [bytes, np.random.default_rng(0).bytes], ids=["zeros", "junk"])
@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("x.mp3", "libmp3lame", {}),
        ("x.mp3", "libmp3lame", {"write_xing": "0"}),
        ("x.aac", "aac", {}),
        ("x.flac", "flac", {}),
        ("x.webm", "libopus", {"cluster_time_limit": "500"}),
    ],
)
def test_a_hole_is_measured_in_other_formats(name, codec, options, filling, tmp_path):
    path = with_hole(encode(tmp_path / name, codec, LONG, rate=16_000, **options), filling)
    seconds, warnings = heard(path)
    assert seconds > 27
    assert lost(warnings) == pytest.approx(2, abs=0.8)


@pytest.mark.parametrize(("name", "codec"), [("x.mp3", "libmp3lame"), ("x.aac", "aac")])
def test_a_captured_stream_and_padding_are_no_damage(name, codec, tmp_path):
    untagged = {"write_xing": "0"} if name == "x.mp3" else {}
    content = encode(tmp_path / name, codec, **untagged).read_bytes()
    assert heard(write(tmp_path / name, content[777:-777])) == (pytest.approx(9, abs=1), [])
    assert heard(write(tmp_path / name, content + bytes(4096))) == (pytest.approx(10, abs=0.4), [])


@pytest.mark.parametrize("suffix", ["mp3", "aac", "ts", "opus"])
def test_joined_files_may_differ_in_rate_and_channels(suffix, tmp_path):
    codec = {"mp3": "libmp3lame", "opus": "libopus"}.get(suffix, "aac")
    first = encode(tmp_path / f"a.{suffix}", codec, VOICE[: 3 * RATE], rate=24_000)
    second = encode(tmp_path / f"b.{suffix}", codec, np.stack([VOICE, VOICE], 1), rate=48_000)
    path = write(first, first.read_bytes() + second.read_bytes())
    assert heard(path) == (pytest.approx(13, abs=0.3), [])
    ending = read_samples(path, sample_rate=RATE)[-4 * RATE :]
    assert max(likeness(ending, VOICE[6 * RATE + at :]) for at in range(-400, 800, 100)) > 0.8


def test_a_file_with_nothing_usable_is_an_error(tmp_path):
    content = encode(tmp_path / "x.m4a", "aac", movflags="faststart").read_bytes()
    start = content.index(b"mdat") + 4
    assert refusal(write(tmp_path / "x.m4a", content[:start].ljust(len(content), b"\0")))
    assert refusal(
        write(tmp_path / "x.wav", encode(tmp_path / "x.wav", "pcm_u8").read_bytes()[:78])
    )


def test_a_jump_of_the_clock_is_not_filled_with_hours_of_silence(tmp_path):
    first = encode(tmp_path / "a.ts", "aac").read_bytes()
    second = encode(tmp_path / "b.ts", "aac", output_ts_offset="3000").read_bytes()
    seconds, warnings = heard(write(tmp_path / "a.ts", first + second))
    assert seconds == pytest.approx(20, abs=0.5)
    assert lost(warnings) == pytest.approx(2990, abs=1)


@pytest.mark.parametrize(
    ("name", "least_seconds", "warning"),
    [
        ("rate_change.mp3", 24, None),
        ("two_tracks.mkv", 19.9, "Track 1 (rus) was heard"),
        ("stream_capture.mp3", 6, None),
        ("stream_capture.aac", 4, None),
        ("zero_padded.mp3", 12.6, None),
        ("hole.m4a", 20, "0.07 s"),
        ("hole.opus", 19.9, "2.0 s"),
        ("lost_packet.mpg", 20, "0.85 s"),
        ("cut_end.wav", 19.9, "0.06 s"),
        *[(name, 12.5, None) for name in ("g722.wav", "g726.wav", "alac.caf", "aac_named.mp3")],
        *[(name, 12.5, None) for name in ("broadcast.ts", "track.ac3", "plain.m4a")],
    ],
)
def test_ordinary_recordings_from_elsewhere(shared, name, least_seconds, warning):
    path = shared / "inputs" / "audio" / name
    seconds, warnings = heard(path)
    assert seconds >= least_seconds
    assert [warning in each for each in warnings] == ([True] if warning else [])
    np.testing.assert_array_equal(read(path.read_bytes()), read(path))
    assert sum(each.seconds for each in Recording(path).sessions(AudioSettings())) > seconds / 2


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("x.ts", "aac"),
        ("x.mkv", "libopus"),
        ("x.m4a", "aac"),
        ("x.mp3", "libmp3lame"),
        ("x.ogg", "libopus"),
    ],
)
def test_scattered_damage_gives_samples_or_an_audio_error(name, codec, tmp_path):
    content = np.fromfile(encode(tmp_path / name, codec, VOICE[: 4 * RATE]), np.uint8)
    for seed in range(10):
        rng, damaged = np.random.default_rng(seed), content.copy()
        places = rng.integers(len(content), size=rng.choice([3, 30, 300]))
        damaged[places] = rng.integers(256, size=len(places))
        try:
            samples = read(damaged.tobytes(), start=3 * (seed % 2))
        except AudioError as error:
            assert "NaN" not in str(error)
        else:
            assert np.isfinite(samples).all()
            assert len(samples) < 70 * 48_000
