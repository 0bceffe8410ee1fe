"""Files whose header or name says less than the truth, and sources that hold no audio at all."""

import io
import pickle
import shutil
import struct

import numpy as np
import pytest
import soundfile
from audio.files import RATE, VOICE, encode, heard, likeness, read, refusal, write
from audio.sounds import voice

from spoken_lid.audio import find_audio, header_format, probe
from spoken_lid.errors import AudioError


def encoded(samples, rate=RATE, subtype="PCM_16", container="WAV"):
    soundfile.write(buffer := io.BytesIO(), samples, rate, subtype, format=container)
    return buffer.getvalue()


@pytest.mark.parametrize("stated", [4096, 100_000])
def test_a_wav_is_read_past_a_length_that_was_never_brought_up_to_date(stated):
    content = bytearray(encoded(VOICE))
    struct.pack_into("<I", content, 4, stated + 36)
    struct.pack_into("<I", content, 40, stated)
    np.testing.assert_array_equal(read(content), read(encoded(VOICE)))
    assert probe(content) == (RATE, 1, 10)


def test_joined_wavs_are_read_to_their_end():
    first, stereo = encoded(VOICE[:RATE]), np.stack([voice(4, 16000) / 2] * 2, axis=1)
    np.testing.assert_array_equal(read(first * 3), np.tile(read(first), 3))
    assert heard(first + encoded(stereo, 16000, "PCM_24")) == (pytest.approx(5, abs=0.01), [])


def test_a_large_tag_after_a_wav_is_not_audio():
    assert probe(encoded(VOICE) + b"ID3\3\0" + bytes(100_000)).seconds == 10


@pytest.mark.parametrize(("name", "subtype"), [("x.ul", "ULAW"), ("x.sln", "PCM_16")])
def test_a_given_rate_replaces_the_one_that_a_suffix_suggests(name, subtype, tmp_path):
    path = write(tmp_path / name, encoded(VOICE, subtype=subtype, container="RAW"))
    assert probe(path) == (8000, 1, 10)
    assert probe(path, sample_rate=16000) == (16000, 1, 5)


@pytest.mark.parametrize(
    ("suffix", "subtype", "rate"),
    [
        ("sln12", "PCM_16", 12_000),
        ("sln16", "PCM_16", 16_000),
        ("sln44", "PCM_16", 44_100),
        ("SLN192", "PCM_16", 192_000),
        ("ulw", "ULAW", 8000),
        ("mu", "ULAW", 8000),
        ("alw", "ALAW", 8000),
    ],
)
def test_asterisk_s_suffixes_give_the_rate_and_encoding(suffix, subtype, rate, tmp_path):
    path = write(tmp_path / f"call.{suffix}", encoded(VOICE, rate, subtype, "RAW"))
    assert probe(path) == (rate, 1, len(VOICE) / rate)
    np.testing.assert_array_equal(read(path), read(encoded(VOICE, rate, subtype)))
    assert find_audio(tmp_path).files == [path]


def test_asterisk_s_other_codecs_are_read_or_refused_by_name(tmp_path):
    path = encode(tmp_path / "call.g726-32", "g726le", format="g726le")
    assert likeness(read(path), VOICE) > 0.9
    other = write(tmp_path / "call.siren7", path.read_bytes())
    assert "codec that is not read" in refusal(other, sample_rate=RATE, encoding="s16le")


@pytest.mark.parametrize("kind", ["tar", "gztar", "bztar", "xztar", "zip", "pickle"])
def test_a_bundle_of_recordings_is_not_one_recording(kind, tmp_path):
    (clips := tmp_path / "clips").mkdir()
    contents = [encode(clips / f"{name}.mp3", "libmp3lame").read_bytes() for name in "ab"]
    (folder := tmp_path / "bundles").mkdir()
    if kind == "pickle":
        bundle = write(folder / "shard", pickle.dumps(contents))
    else:
        bundle = shutil.make_archive(folder / "shard", kind, clips)
    assert "not a recording" in refusal(bundle)
    assert "not a recording" in refusal(bundle, sample_rate=RATE, encoding="s16le")
    found = find_audio(folder)
    assert (found.files, list(found.unreadable.values())) == ([], [refusal(bundle)])
    clip = write(folder / "a.mp3", contents[0])
    assert find_audio(folder) == ([clip], {}, 1)


@pytest.mark.parametrize(
    ("container", "name"),
    [("NIST", "SPHERE"), ("W64", "Wave64"), ("OGG", "Ogg")]
    + [(name, name) for name in ("WAV", "RF64", "AU", "AIFF", "CAF", "FLAC", "VOC")],
)
def test_a_header_is_told_from_samples(container, name):
    assert header_format(encoded(VOICE, subtype=None, container=container)[:64]) == name
    for subtype in ("PCM_16", "FLOAT", "ULAW", "ALAW"):
        raw = encoded(np.r_[np.zeros(99), VOICE], subtype=subtype, container="RAW")
        assert not any(header_format(raw[at : at + 64]) for at in range(0, 1000, 4))


def test_headerless_a_law_that_starts_in_silence_is_not_taken_for_gsm(tmp_path):
    content = encoded(np.r_[np.zeros(RATE), VOICE], subtype="ALAW", container="RAW")
    assert "headerless" in refusal(write(tmp_path / "call.pcm", content))


def test_a_short_gsm_file_is_not_taken_for_another_format(tmp_path):
    for seed in range(50):
        frames = np.random.default_rng(seed).integers(0, 256, (30, 33), np.uint8)
        frames[:, 0] = frames[:, 0] & 0x0F | 0xD0  # any bits may follow GSM's mark
        assert probe(write(tmp_path / "prompt.gsm", frames.tobytes())) == (8000, 1, 0.6)


@pytest.mark.parametrize(
    ("source", "cause"),
    [(None, "missing value"), (np.nan, "missing value"), ("a\0", "NUL"), ((VOICE, RATE), "alone")],
)
def test_what_is_no_recording_gives_the_error_that_a_batch_survives(source, cause):
    with pytest.raises(AudioError, match=cause):
        read(source)
