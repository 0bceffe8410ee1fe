"""Tracks, surround sound, headerless audio, and audio that is not in a file of its own."""

import hashlib
import io
import os
import threading
from types import SimpleNamespace

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
import soundfile
from audio.files import RATE, VOICE, encode, heard, likeness, read, refusal, write
from audio.sounds import not_speech, voice

from spoken_lid.audio import Recording, decode_raw, file_of, find_audio, source_digest
from spoken_lid.errors import AudioError, ParameterError
from spoken_lid.parameters.audio import AudioSettings

OTHER = (voice(10, RATE, seed=1) / 2).astype(np.float32)
SUBTYPES = {"s16le": "PCM_16", "f32le": "FLOAT", "mulaw": "ULAW", "alaw": "ALAW"}


def as_wav(samples):
    soundfile.write(buffer := io.BytesIO(), samples, RATE, "FLOAT", format="WAV")
    return buffer.getvalue()


@pytest.mark.parametrize("name", ["x.mkv", "x.mp4"])
def test_the_default_track_is_heard_and_the_others_are_named(name, tmp_path):
    path = encode(tmp_path / name, "flac", [OTHER, VOICE, OTHER], default=1, video=True)
    assert likeness(read(path), VOICE) > 0.99
    assert "Track 1 (rus) was heard, and not 0 (ger) or 2 (fin)" in heard(path)[1][0]
    assert likeness(read(path, track=0), OTHER) > 0.99
    assert heard(path, track=0)[1] == []
    assert refusal(path, track=3) == "no audio track 3: it has 3, counted from 0"


def test_a_plain_file_has_one_track(tmp_path):
    path = write(tmp_path / "x.wav", as_wav(VOICE))
    np.testing.assert_array_equal(read(path, track=0), VOICE)
    assert "no audio track 1" in refusal(path, track=1)


def test_a_short_track_beside_a_long_one_is_no_damage(tmp_path):
    path = encode(tmp_path / "x.mkv", "flac", [VOICE, VOICE[:RATE]])
    assert heard(path, track=1) == (1, [])


@pytest.mark.parametrize(
    ("name", "codec", "channels"),
    [
        ("x.wav", "pcm_s16le", 6),
        ("x.flac", "flac", 8),
        ("x.m4a", "aac", 8),
        ("x.ogg", "libopus", 6),
    ],
)
def test_surround_sound_is_heard_in_its_centre(name, codec, channels, tmp_path):
    frames = np.tile(not_speech("pink", 10, RATE)[:, None], channels).astype(np.float32)
    frames[:, 2] = VOICE
    assert likeness(read(encode(tmp_path / name, codec, frames)), VOICE) > 0.85


def test_speech_outside_the_centre_is_heard_too():
    frames = np.zeros((40 * RATE, 6), np.float32)
    frames[: 20 * RATE, 0] = frames[20 * RATE :, 2] = np.tile(VOICE, 2)
    np.testing.assert_allclose(read(frames, sample_rate=RATE), np.tile(VOICE, 4) / 6, atol=1e-6)


@pytest.mark.parametrize("encoding", SUBTYPES)
def test_raw_samples_equal_libsndfiles(encoding, tmp_path):
    data = VOICE.tobytes() if encoding == "f32le" else bytes(range(256)) * 600
    layout = {"samplerate": RATE, "channels": 1, "subtype": SUBTYPES[encoding], "format": "RAW"}
    expected, _ = soundfile.read(io.BytesIO(data), dtype="float32", endian="LITTLE", **layout)
    np.testing.assert_array_equal(decode_raw(data, encoding), expected)
    for source in (data, write(tmp_path / "x.pcm", data), write(tmp_path / "x.wav", data)):
        later = read(source, sample_rate=RATE, encoding=encoding, start=1)
        np.testing.assert_array_equal(later, expected[RATE:])


def test_headerless_audio_must_be_described(tmp_path):
    path = write(tmp_path / "x.pcm", (VOICE * 2**15).astype("<i2").tobytes() + b"\0")
    assert "rate and encoding" in refusal(path)
    assert heard(path, sample_rate=16_000, encoding="s16le") == (pytest.approx(5), [])
    with pytest.raises(ParameterError, match="sample rate"):
        read(path, encoding="s16le")
    with pytest.raises(ParameterError, match="one of s16le"):
        read(path, sample_rate=RATE, encoding="pcm")
    with pytest.raises(AudioError, match="whole number"):
        decode_raw(b"123", "s16le")


def test_a_header_wins_over_an_encoding(tmp_path):
    for source in (as_wav(VOICE), encode(tmp_path / "x.aac", "aac")):
        assert heard(source, sample_rate=48_000, encoding="mulaw")[0] == pytest.approx(10, abs=0.3)


@pytest.mark.parametrize(("name", "codec"), [("x.flac", "flac"), ("x.m4a", "aac")])
def test_bytes_open_files_and_audio_values_equal_the_file(name, codec, tmp_path):
    path = encode(tmp_path / name, codec)
    content, expected = path.read_bytes(), read(path)
    (just_written := io.BytesIO()).write(content)
    decoded = SimpleNamespace(data=expected[None], sample_rate=RATE)
    with path.open("rb") as file:
        for source in (
            content,
            bytearray(content),
            just_written,
            file,
            file,
            SimpleNamespace(read=io.BytesIO(content).read),
            {"bytes": content, "path": "elsewhere.flac"},
            {"bytes": None, "path": str(path)},
            {"array": expected, "sampling_rate": RATE, "path": None},
            SimpleNamespace(get_all_samples=lambda: decoded),
        ):
            np.testing.assert_array_equal(read(source), expected)
    with pytest.raises(AudioError, match="closed"):
        read(file)
    with path.open() as text, pytest.raises(AudioError, match="'rb'"):
        read(text)
    with pytest.raises(AudioError, match="audio value: it has no"):
        read({"text": "hello"})


def test_only_what_can_be_sought_has_seekable_seconds(tmp_path):
    assert Recording(encode(tmp_path / "x.m4a", "aac")).seekable_seconds() == pytest.approx(10)
    assert Recording(VOICE, RATE).seekable_seconds() == 10
    for source in ("-", encode(tmp_path / "x.ts", "aac"), SimpleNamespace(read=None)):
        assert Recording(source).seekable_seconds() is None


def test_reading_can_be_stopped():
    (stop := threading.Event()).set()
    assert not list(Recording(VOICE, RATE).sessions(AudioSettings(), stop=stop))


@pytest.mark.parametrize(
    "cell",
    [
        as_wav,
        lambda samples: {"bytes": as_wav(samples), "path": "x.wav"},
        lambda samples: {"array": samples.tolist(), "sampling_rate": RATE},
    ],
)
def test_rows_of_a_table_are_read_in_any_order(cell, tmp_path):
    clips = np.split(VOICE, 250)
    table = pyarrow.table({"text": ["a"] * 251, "audio": [*map(cell, clips), None]})
    pyarrow.parquet.write_table(table, path := tmp_path / "x.parquet", row_group_size=200)
    for row in [0, 1, 199, 3, 249, 200, 150, 149, 33]:
        np.testing.assert_array_equal(read(f"{path}#{row}"), clips[row])
    assert source_digest(f"{path}#7") == source_digest(f"{path}#7") != source_digest(f"{path}#8")
    assert source_digest(path) == hashlib.sha256(path.read_bytes()).hexdigest()
    assert file_of(f"{path}#7") == path
    assert "no audio" in refusal(f"{path}#250")
    assert "no row 251" in refusal(f"{path}#251")
    assert "not Parquet" in refusal(f"{write(path, b'text')}#0")


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("let x = 1;\n")


def test_a_folder_search_takes_whatever_plays_and_counts_the_rest(tmp_path):
    touch(tmp_path, "b.WAV", "a/c.opus", "a/._c.opus", ".git/d.wav", "e.wav/f.m4a")
    touch(tmp_path, "notes.txt", "code.ts", "LICENSE", "x.pcm")
    encode(tmp_path / "show.ts", "aac")
    encode(tmp_path / "voicemail", "aac", format="adts")
    names = ["a/c.opus", "b.WAV", "e.wav/f.m4a", "show.ts", "voicemail"]
    assert find_audio(tmp_path) == ([tmp_path / name for name in names], {}, 4)
    assert find_audio(tmp_path, headerless=True).files[-1].name == "x.pcm"


def test_linked_folders_are_searched_once_each(tmp_path):
    touch(tmp_path, "root/real/a.wav", "disk/b.wav", "beside.wav")
    root = tmp_path / "root"
    for name, target in {
        "again": "real",
        "disk": "../disk",
        "real/up": "../..",
        "gone": "x",
    }.items():
        (root / name).symlink_to(target)
    found = find_audio(root)
    assert found.files == [root / "disk/b.wav", root / "real/a.wav"]
    assert list(found.unreadable) == [root / "gone"]


def test_an_unreadable_folder_is_reported(tmp_path, monkeypatch):
    touch(tmp_path, "open/a.wav", "locked/b.wav")
    listing = type(tmp_path).iterdir

    def refusing(folder):  # permissions do not bind the superuser, who often runs the tests
        if folder.name == "locked":
            raise PermissionError(13, os.strerror(13))
        return listing(folder)

    monkeypatch.setattr(type(tmp_path), "iterdir", refusing)
    found = find_audio(tmp_path)
    assert found == ([tmp_path / "open/a.wav"], {tmp_path / "locked": "Permission denied"}, 0)
