"""Joined files, and headers that understate the length: all of the audio is heard."""

import io
import struct
from itertools import product

import numpy as np
import pytest
import soundfile
from audio.files import RATE, VOICE, encode, heard, likeness, read, refusal, write
from hypothesis import given
from hypothesis import strategies as st

from spoken_lid.audio import Recording, probe
from spoken_lid.audio.parts import find_parts

PLAIN = ["WAV", "RF64", "W64", "AIFF", "AU", "CAF", "NIST", "FLAC"]
SAMPLES = np.rint(VOICE * 2**15).astype(np.int16)
NOISE = np.random.default_rng(0).integers(-9000, 9000, 700_000, np.int16)


def plain(samples, container, rate=RATE, endian=None):
    soundfile.write(buffer := io.BytesIO(), samples, rate, "PCM_16", endian, container)
    return buffer.getvalue()


def assert_holds(content, samples):
    np.testing.assert_array_equal(read(content) * 2**15, samples)
    assert heard(content)[1] == []
    assert probe(content).seconds == len(samples) / RATE
    assert Recording(content).seekable_seconds() in (None, len(samples) / RATE)
    last = read(content, start=len(samples) / RATE - 1)
    np.testing.assert_array_equal(last * 2**15, samples[-RATE:])


@pytest.mark.parametrize("container", PLAIN)
@pytest.mark.parametrize("edges", [[40_000], [8001, 60_000]], ids=["equal", "unequal"])
def test_joined_lossless_files_give_every_sample(container, edges):
    assert_holds(b"".join(plain(part, container) for part in np.split(SAMPLES, edges)), SAMPLES)


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("x.m4a", "aac"),
        ("x.mka", "flac"),
        ("x.webm", "libopus"),
        ("x.caf", "alac"),
        ("x.flv", "aac"),
        ("x.wma", "wmav2"),
        ("x.wv", "wavpack"),
        ("x.tta", "tta"),
        ("x.voc", "pcm_s16le"),
    ],
)
def test_joined_files_of_other_formats_are_heard_whole(name, codec, tmp_path):
    first = encode(tmp_path / name, codec, VOICE[: 4 * RATE], rate=16_000).read_bytes()
    second = encode(tmp_path / name, codec, np.stack([VOICE, VOICE], 1), rate=16_000).read_bytes()
    path = write(tmp_path / name, first + second)
    seconds = heard(first)[0] + heard(second)[0]
    assert heard(path) == (pytest.approx(seconds), [])
    assert probe(path).seconds == pytest.approx(14, abs=0.3)
    assert likeness(read(path, start=heard(first)[0] + 5), read(second, start=5)) > 0.95


def test_joined_files_may_differ_in_format(tmp_path):
    mp3 = encode(tmp_path / "x.mp3", "libmp3lame").read_bytes()
    parts = [plain(SAMPLES, "AU"), plain(SAMPLES, "FLAC", 16_000)]
    assert heard(b"".join(parts)) == (pytest.approx(15, abs=0.01), [])
    assert heard(plain(SAMPLES, "WAV") + mp3) == (pytest.approx(20, abs=0.1), [])


@pytest.fixture(scope="module")
def unlike(tmp_path_factory):
    """A short and a long file of each format. The long take many windows."""
    folder, files = tmp_path_factory.mktemp("unlike"), {}
    for samples in (VOICE[: 2 * RATE], np.float32(NOISE / 2**15)):
        for name, codec, options in [
            ("x.flac", "flac", {}),
            ("x.ogg", "libopus", {}),
            ("x.oga", "flac", {}),
            ("x.mp3", "libmp3lame", {}),
            ("untagged.mp3", "libmp3lame", {"id3v2_version": "0"}),
            ("x.aac", "aac", {}),
            ("x.wav", "pcm_s16le", {}),
        ]:
            content = encode(folder / name, codec, samples, **options).read_bytes()
            files[name, len(samples) > 2 * RATE] = content
    return files


def test_a_join_is_found_between_any_two_formats(unlike):
    for (first, a), (second, b) in product(unlike.items(), repeat=2):
        plays_on = first[0][-3:] == second[0][-3:] in ("mp3", "aac")
        sizes = [part.size for part in find_parts(io.BytesIO(a + b))]
        assert sizes == ([] if plays_on else [len(a), len(b)]), (first, second)


@pytest.mark.parametrize("first", ["x.flac", "x.ogg", "x.mp3", "x.aac"])
def test_other_formats_are_heard_after_one_that_states_no_size(unlike, first):
    parts = [unlike[name, False] for name in (first, "x.wav", "x.flac")]
    assert heard(b"".join(parts)) == (pytest.approx(sum(heard(part)[0] for part in parts)), [])


def test_another_format_amid_mp3_is_reported(unlike):
    mp3, wav = unlike["x.mp3", False], unlike["x.wav", False]
    assert "damaged or missing" in heard(mp3 + wav + mp3)[1][0]


@pytest.mark.parametrize("rate", [8000, 11_025, 22_050, 32_000, 44_100, 48_000])
def test_mp3_is_known_by_its_frames_at_any_rate(rate, tmp_path):
    path = encode(tmp_path / "x.mp3", "libmp3lame", VOICE[:RATE], rate=rate, id3v2_version="0")
    assert len(find_parts(io.BytesIO(path.read_bytes() + plain(SAMPLES, "WAV")))) == 2


def test_a_header_that_a_flac_keeps_begins_no_part():
    flac, kept = plain(SAMPLES[:800], "FLAC"), b"riff" + plain(SAMPLES, "WAV")[:44]
    content = flac[:42] + b"\2" + len(kept).to_bytes(3) + kept + flac[42:]
    assert find_parts(io.BytesIO(content)) == []


def test_joined_big_endian_wavs_are_refused(tmp_path):
    content = plain(SAMPLES, "WAV", endian="BIG")
    assert_holds(content, SAMPLES)
    assert "more audio than" in refusal(write(tmp_path / "x.wav", content * 2))


def test_tags_around_flac_files_are_no_audio_and_hide_none():
    tagged = b"ID3\3\0\0\0\0\1\0" + bytes(128) + plain(SAMPLES, "FLAC") + b"TAG".ljust(128)
    assert_holds(tagged, SAMPLES)
    assert_holds(tagged * 2, np.tile(SAMPLES, 2))


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Files with so many bytes that they are not searched from end to end, and small ones."""
    path = tmp_path_factory.mktemp("large") / "x.oga"
    lengths = (800, 60_000, 350_000, 700_000)
    same_serial = {"fflags": "bitexact"}
    return {
        "flac": [plain(NOISE[:length], "FLAC") for length in lengths],
        "ogg": [
            encode(path, "flac", np.float32(NOISE[:length] / 2**15), **same_serial).read_bytes()
            for length in lengths
        ],
    }


@pytest.mark.parametrize("kind", ["flac", "ogg"])
@given(order=st.lists(st.integers(0, 3), min_size=2, max_size=5))
def test_every_join_of_a_large_file_is_found(large, kind, order):
    pieces = [large[kind][index] for index in order]
    assert [part.size for part in find_parts(io.BytesIO(b"".join(pieces)))] == [*map(len, pieces)]


@pytest.mark.parametrize("kind", ["flac", "ogg"])
def test_a_large_file_in_one_piece_is_hardly_read(kind, tmp_path):
    class Counting(io.FileIO):
        count = 0

        def read(self, size):
            self.count += size
            return super().read(size)

    noise = np.float32(np.tile(NOISE, 10) / 2**15)
    path = encode(tmp_path / f"x.{kind}", "flac", noise, compression_level="0")
    with Counting(path) as file:
        assert find_parts(file) == []
        assert file.count < path.stat().st_size / 5


@pytest.mark.parametrize("container", PLAIN)
@pytest.mark.parametrize("stated", [1, 16_000])
def test_samples_past_the_stated_length_are_heard(container, stated):
    short, whole = plain(SAMPLES[:stated], container), plain(SAMPLES, container)
    header_bytes = 42 if container == "FLAC" else len(whole) - SAMPLES.nbytes
    assert_holds(short[:header_bytes] + whole[header_bytes:], SAMPLES)


@pytest.mark.parametrize("container", ["wav", "aiff", "au", "caf", "w64", "flac"])
def test_what_ffmpeg_writes_to_a_pipe_is_read(container, tmp_path):
    codec = {"aiff": "pcm_s16be", "au": "pcm_s16be", "flac": "flac"}.get(container, "pcm_s16le")
    with (tmp_path / "x").open("wb") as file:
        encode(f"pipe:{file.fileno()}", codec, np.float32(SAMPLES / 2**15), format=container)
    assert_holds((tmp_path / "x").read_bytes(), SAMPLES)


def test_a_wav_may_understate_its_samples_alone():
    content = bytearray(plain(SAMPLES, "WAV"))
    struct.pack_into("<I", content, 40, 32_000)
    assert_holds(bytes(content), SAMPLES)


@pytest.mark.parametrize("container", ["WAV", "AIFF", "CAF"])
def test_a_large_chunk_after_the_samples_is_not_audio(container):
    length = struct.pack({"WAV": "<I", "AIFF": ">I", "CAF": ">Q"}[container], 50_000)
    assert_holds(plain(SAMPLES, container) + b"free" + length + NOISE[:25_000].tobytes(), SAMPLES)


@pytest.mark.parametrize("stated", ["duration", "segment"])
def test_a_matroska_header_may_understate(stated, tmp_path):
    path = encode(tmp_path / "x.mka", "flac", cluster_time_limit="1000")
    samples, content = read(path) * 2**15, bytearray(path.read_bytes())
    struct.pack_into(">d", content, content.index(b"\x44\x89\x88") + 3, 2000)
    if stated == "segment":
        at = content.index(b"\x18\x53\x80\x67") + 4
        struct.pack_into(">Q", content, at, 2**56 + len(content) // 5)
    content = bytes(content)
    np.testing.assert_array_equal(read(content) * 2**15, samples)
    assert Recording(content).seekable_seconds() == pytest.approx(10, abs=0.01)
    assert likeness(read(content, start=7), VOICE[7 * RATE :]) > 0.99


def test_an_mp4_header_may_understate(tmp_path):
    content = bytearray(encode(tmp_path / "x.m4a", "alac", use_editlist="0").read_bytes())
    struct.pack_into(">I", content, content.rindex(b"mdhd") + 20, 2 * RATE)
    assert heard(bytes(content)) == (10, [])
    assert probe(bytes(content)).seconds == pytest.approx(10, abs=0.01)
