"""Files whose header or name says less than the truth, and sources that hold no audio at all."""

import io
import struct

import numpy as np
import pytest
import soundfile
from audio.files import RATE, VOICE, heard, read, refusal, write
from audio.sounds import voice

from spoken_lid.audio import probe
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
