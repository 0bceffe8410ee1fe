import csv
import hashlib
import io
import os
import struct
import sys
import threading

import desphere
import numpy as np
import pytest
import soundfile
from audio.files import RATE, VOICE, encode, heard, likeness, read, refusal, write
from audio.sounds import voice
from hypothesis import given
from hypothesis import strategies as st

from spoken_lid.audio import probe, read_samples
from spoken_lid.audio.sphere import _unshortened
from spoken_lid.errors import AudioError, ParameterError

PLAIN = {
    "wav": ("WAV", "PCM_16"),
    "24.wav": ("WAVEX", "PCM_24"),
    "float.wav": ("WAV", "FLOAT"),
    "ulaw.wav": ("WAV", "ULAW"),
    "gsm.wav": ("WAV", "GSM610"),
    "rf64": ("RF64", "PCM_16"),
    "w64": ("W64", "PCM_16"),
    "aiff": ("AIFF", "PCM_16"),
    "au": ("AU", "ULAW"),
    "caf": ("CAF", "PCM_16"),
    "sph": ("NIST", "ULAW"),
    "flac": ("FLAC", "PCM_16"),
    "ogg": ("OGG", "VORBIS"),
    "opus": ("OGG", "OPUS"),
    "mp3": ("MP3", "MPEG_LAYER_III"),
    "gsm": ("RAW", "GSM610"),
    "ul": ("RAW", "ULAW"),
    "ulaw": ("RAW", "ULAW"),
    "al": ("RAW", "ALAW"),
    "alaw": ("RAW", "ALAW"),
}
MEDIA = {"m4a": "aac", "webm": "libopus", "mp4": "aac", "mkv": "flac"}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    paths = {name: folder / f"Gespräch 通话.{name.upper()}" for name in [*PLAIN, *MEDIA]}
    for name, (container, subtype) in PLAIN.items():
        soundfile.write(paths[name], VOICE, RATE, subtype, format=container)
    for name, codec in MEDIA.items():
        options = {"movflags": "faststart"} if name in ("m4a", "mp4") else {}
        encode(paths[name], codec, video=name in ("mp4", "mkv"), **options)
    return paths


@pytest.mark.parametrize("name", [*PLAIN, *MEDIA])
def test_every_format_gives_the_voice_whole_and_in_part(files, name):
    samples = read_samples(files[name], sample_rate=RATE)
    assert len(samples) / RATE == pytest.approx(10, abs=0.15)
    assert likeness(samples, VOICE) > 0.85
    assert probe(files[name]).seconds == pytest.approx(10, abs=0.15)
    part = read_samples(files[name], sample_rate=RATE, start=6.5, end=9)
    assert len(part) == 2.5 * RATE
    assert likeness(part, samples[52_000:]) > 0.95


@pytest.mark.parametrize("name", ["wav", "flac", "opus", "mp3", "sph", "webm"])
def test_content_decides_the_format_whatever_the_name(files, name, tmp_path):
    for misnamed in ("x.wav", "x.raw", "x.m4a", "x"):
        copy = write(tmp_path / misnamed, files[name].read_bytes())
        assert likeness(read_samples(copy, sample_rate=RATE), VOICE) > 0.85


@pytest.mark.parametrize("name", [*PLAIN, *MEDIA])
def test_a_whole_file_gives_no_warning(files, name):
    assert heard(files[name])[1] == heard(files[name], start=4, end=60)[1] == []


@pytest.mark.parametrize(
    "name", ["wav", "24.wav", "rf64", "w64", "aiff", "au", "sph", "flac", "mp3", *MEDIA]
)
def test_a_truncated_file_gives_what_is_there_and_says_what_is_not(files, name, tmp_path, capfd):
    content = files[name].read_bytes()
    seconds, (warning,) = heard(write(tmp_path / f"cut.{name}", content[: len(content) * 3 // 5]))
    assert seconds == pytest.approx(6, abs=0.7)
    assert float(warning.split()[1]) == pytest.approx(10 - seconds, abs=0.2)
    assert not capfd.readouterr().err


@pytest.mark.parametrize(
    ("name", "codec", "rate"),
    [
        ("x.ts", "mp2", 48_000),
        ("x.mpg", "mp2", 44_100),
        ("x.ac3", "ac3", 48_000),
        ("x.eac3", "eac3", 48_000),
        ("x.aac", "aac", 16_000),
        ("x.caf", "alac", 16_000),
        ("x.wav", "g722", 16_000),
        ("x.g722", "g722", 16_000),
        ("x.wav", "libmp3lame", 16_000),
        ("x.wav", "adpcm_ima_wav", 8000),
        ("x.wma", "wmav2", 16_000),
        ("x.wv", "wavpack", 8000),
        ("x.flv", "aac", 16_000),
        ("x.avi", "libmp3lame", 16_000),
        ("x.oga", "flac", 8000),
    ],
)
def test_other_formats_that_ffmpeg_plays(name, codec, rate, tmp_path):
    path = encode(tmp_path / name, codec, rate=rate)
    assert heard(path) == (pytest.approx(10, abs=0.3), [])
    assert heard(path, start=7) == (pytest.approx(3, abs=0.3), [])
    samples = read_samples(path, sample_rate=RATE)
    assert max(likeness(samples[delay:], VOICE[800:]) for delay in range(0, 1600, 100)) > 0.6


@pytest.mark.parametrize("suffix", ["wav", "mp3", "au", "sph", "m4a", "gsm", "raw"])
def test_what_is_not_audio_is_refused(suffix, tmp_path, capfd):
    path = tmp_path / f"x.{suffix}"
    assert "No such file" in refusal(path)
    assert "empty" in refusal(write(path, b""))
    assert "not " in refusal(write(path, b"<html>Not found</html>\n" * 500))
    assert "not " in refusal(write(path, np.random.default_rng(0).bytes(50_000)))
    assert "folder" in refusal(tmp_path)
    assert not capfd.readouterr().err


def test_sphere_equals_the_reference_decoder(shared):
    folder = shared / "formats" / "sphere"
    for row in csv.DictReader((folder / "expected.csv").read_text().splitlines()):
        path, rate, channels = folder / row["file"], int(row["rate"]), int(row["channels"])
        if "_v1" in path.name:
            assert "sph2pipe" in refusal(path)
            continue
        assert probe(path) == (rate, channels, int(row["frames"]) / rate)
        sides = np.stack([read(path, channel=side) for side in range(channels)], axis=1)
        digest = hashlib.sha256((sides * 32768).astype("<i2").tobytes()).hexdigest()
        assert digest == row["sha256_s16le_interleaved"], path.name


def test_a_shorten_call_is_decoded_once_and_again_if_it_changes(shared, tmp_path, monkeypatch):
    content = (shared / "formats/sphere/synth_8k_2ch_ulaw_shn.sph").read_bytes()
    path, calls, decode = write(tmp_path / "call.sph", content), [], desphere.transcode_bytes
    _unshortened.cache_clear()
    monkeypatch.setattr(desphere, "transcode_bytes", lambda data: calls.append(1) or decode(data))
    assert not np.array_equal(read(path, channel=0), read(path, channel=1))
    assert len(calls) == 1
    assert "truncated" in refusal(write(path, content[:-2000]))


@pytest.mark.parametrize("coding", ["ulaw", "ulaw,embedded-shorten-v2.00"])
def test_an_absurd_sphere_length_is_refused_from_the_header(coding, tmp_path):
    header = (
        f"NIST_1A\n   1024\nsample_count -i {10**15}\nsample_rate -i 8000\nchannel_count -i 1\n"
        f"sample_n_bytes -i 1\nsample_coding -s{len(coding)} {coding}\nend_head\n"
    )
    with pytest.raises(AudioError, match="claims"):
        probe(write(tmp_path / "x.sph", header.encode().ljust(2000)))


@pytest.mark.parametrize(
    ("offset", "value", "cause"),
    [(24, 1, "sample rate"), (24, 2**30, "sample rate")],
)
def test_an_absurd_wav_header_is_refused(files, tmp_path, offset, value, cause):
    content = bytearray(files["wav"].read_bytes())
    struct.pack_into("<I", content, offset, value)
    assert cause in refusal(write(tmp_path / "x.wav", content))


@pytest.mark.parametrize("length", [0, 0xFFFFFFFF, 0x7FFFFFFF, 0x7FFFF000, 0x80000000])
def test_a_piped_wav_with_a_placeholder_length_is_read_from_standard_input(
    files, length, monkeypatch
):
    content = bytearray(files["wav"].read_bytes())
    struct.pack_into("<I", content, 4, min(length + 36, 0xFFFFFFFF))
    struct.pack_into("<I", content, 40, length)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    np.testing.assert_array_equal(read("-"), read(files["wav"]))
    assert refusal_of_standard_input() == "standard input: the file is empty"


def refusal_of_standard_input():
    with pytest.raises(AudioError) as caught:
        read("-")
    return str(caught.value)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe_is_read(files, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=write, args=(pipe, files["flac"].read_bytes()), daemon=True).start()
    np.testing.assert_array_equal(read(pipe), read(files["flac"]))


def test_a_piped_flac_with_no_length_is_read(files, tmp_path):
    content = bytearray(files["flac"].read_bytes())
    content[22:26] = bytes(4)
    path = write(tmp_path / "x.flac", content)
    np.testing.assert_array_equal(read(path), read(files["flac"]))
    assert probe(path).seconds == 10


@pytest.mark.parametrize("order", [1, -1])
def test_a_variable_rate_mp3_with_no_length_tag_is_read_to_its_end(tmp_path, order, capfd):
    samples = np.concatenate([VOICE, np.zeros_like(VOICE)][::order])
    path = encode(tmp_path / "x.mp3", "libmp3lame", samples, variable=True, write_xing="0")
    assert probe(path).seconds == pytest.approx(20, abs=0.3)
    assert len(read(path, start=15)) / RATE == pytest.approx(5, abs=0.3)
    assert not capfd.readouterr().err


def test_joined_files_are_read_to_their_end(files, tmp_path):
    twice = write(tmp_path / "x.mp3", files["mp3"].read_bytes() * 2)
    assert probe(twice).seconds == pytest.approx(20, abs=0.5)
    soundfile.write(other := tmp_path / "y.opus", VOICE, RATE, "OPUS", format="OGG")
    chain = write(tmp_path / "x.opus", files["opus"].read_bytes() + other.read_bytes())
    assert probe(chain).seconds == pytest.approx(20, abs=0.5)


@pytest.mark.parametrize("name", ["list.m4a", "list.m3u8", "list"])
@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile inner.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:10\n#EXTINF:10,\n{inner}\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_is_not_followed(name, text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    inner = encode(tmp_path / "inner.ts", "aac")
    playlist = write(tmp_path / name, text.format(inner=inner).encode())
    assert "not audio" in refusal(playlist)
    with pytest.raises(AudioError, match="not audio"):
        read(playlist.read_bytes())


@pytest.mark.parametrize("rate", [8000, 16_000, 48_000])
@pytest.mark.parametrize("channels", [1, 2, 6])
def test_an_opus_clip_is_the_same_in_one_call_as_packet_by_packet(
    rate, channels, tmp_path, monkeypatch
):
    sides = np.stack([np.roll(VOICE, 999 * n)[:20_001] for n in range(channels)], axis=1)
    path = encode(tmp_path / "x.opus", "libopus", sides, rate=rate)
    with monkeypatch.context() as patch:
        patch.delattr("spoken_lid.audio.media_track.TrackDecoder._joined")
        at_once = read(path, channel=channels - 1)
    monkeypatch.setattr("spoken_lid.audio.media_track.decode_clip", lambda *_: None)
    np.testing.assert_array_equal(at_once, read(path, channel=channels - 1))


def test_tags_that_are_not_utf8_do_no_harm(tmp_path):
    content = encode(tmp_path / "x.mka", "flac").read_bytes().replace(b"ger", b"g\xe9r")
    assert heard(write(tmp_path / "x.mka", content)) == (pytest.approx(10), [])


def test_a_silent_video_is_refused(tmp_path):
    assert refusal(encode(tmp_path / "x.mp4", None, video=True)) == "it has no audio track"


@pytest.mark.parametrize("name", ["wav", "sph", "flac", "opus", "mp3", "gsm", "aiff", "m4a"])
@given(
    edits=st.lists(st.tuples(st.integers(0, 199), st.integers(0, 255)), max_size=5),
    length=st.none() | st.integers(0, 2000),
)
def test_a_damaged_header_gives_samples_or_an_audio_error(files, name, edits, length):
    content = bytearray(files[name].read_bytes())
    for offset, value in edits:
        content[offset] = value
    path = write(files[name].parent / f"damaged.{name}", content[:length])
    try:
        assert np.isfinite(read(path, end=1)).all()
    except AudioError as error:
        assert str(error).startswith(str(path))


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
def test_impossible_samples_are_refused(tmp_path, value):
    samples = np.append(VOICE, value)
    soundfile.write(tmp_path / "x.wav", samples, RATE, "FLOAT")
    assert "NaN" in refusal(tmp_path / "x.wav")
    with pytest.raises(AudioError, match="NaN"):
        read(samples, sample_rate=RATE)


def test_stretches_and_channels_outside_the_recording(files):
    assert len(read(files["wav"], start=9, end=60)) == RATE
    for name in ("wav", "mp3", "gsm", "m4a"):
        assert "ends before start" in refusal(files[name], start=11)
        assert "ends before start" in refusal(files[name], start=1e30)
    assert "before end" in refusal(files["wav"], start=5, end=4)
    assert "no channel 1" in refusal(files["wav"], channel=1)


def test_arrays_of_any_type_and_shape():
    for samples in (
        VOICE.astype(np.float64),
        np.rint(VOICE * 2**15).astype(np.int16),
        np.rint(VOICE * 2**31).astype(np.int32),
        np.rint(VOICE * 2**15).astype(int).tolist(),
        np.rint(VOICE * 128 + 128).astype(np.uint8),
        np.stack([VOICE, VOICE], axis=1),
        np.stack([VOICE, VOICE]),
        np.stack([VOICE, -VOICE], axis=1),
        np.stack([2 * VOICE, 0 * VOICE], axis=1),
    ):
        np.testing.assert_allclose(read(samples, sample_rate=RATE), VOICE, atol=1 / 250)
    with pytest.raises(ParameterError, match="sample_rate"):
        read(VOICE)
    with pytest.raises(AudioError, match="shaped"):
        read(np.zeros((4, 4, 4)), sample_rate=RATE)


def test_channels_are_picked_or_averaged():
    sides = np.stack([VOICE, voice(10, RATE, seed=1)], axis=1).astype(np.float32)
    np.testing.assert_array_equal(read(sides, sample_rate=RATE, channel=1), sides[:, 1])
    np.testing.assert_allclose(read(sides, sample_rate=RATE), sides.mean(axis=1), atol=1e-6)
