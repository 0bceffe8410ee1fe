import csv
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import soundfile
from audio.sounds import NOT_SPEECH, not_speech, voice
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import resample_poly

from spoken_lid.audio import (
    SessionCutter,
    Speech,
    add_noise,
    read_samples,
    read_sessions,
    telephone,
)
from spoken_lid.parameters.audio import AudioSettings

RATE = 8000
VOICE = voice(8, RATE)
SECOND = np.zeros(RATE)
TALK = np.concatenate([SECOND, VOICE[: 3 * RATE], SECOND, SECOND, VOICE[3 * RATE :], SECOND])
TALK_SPANS = np.array([[1, 4], [6, 11]])


def sessions(samples, rate=RATE, **options):
    return list(read_sessions(samples, AudioSettings(**options), sample_rate=rate))


def kept(samples, rate=RATE):
    return sum(speech.seconds for speech in sessions(samples, rate))


def test_speech_is_kept_with_a_margin_and_its_place_is_known():
    (speech,) = sessions(TALK)
    np.testing.assert_allclose(speech.spans, np.add(TALK_SPANS, [-0.12, 0.12]), atol=0.03)
    source = np.concatenate(
        [TALK[slice(*np.rint(span * RATE).astype(int))] for span in speech.spans]
    )
    assert np.corrcoef(source, speech.samples)[0, 1] > 0.9999
    assert speech.samples.dtype == np.float32
    assert speech.samples.std() == pytest.approx(0.05, rel=0.01)


def test_a_short_pause_stays():
    (speech,) = sessions(np.concatenate([VOICE, SECOND[:3200], VOICE]))
    np.testing.assert_allclose(speech.spans, [[0, 16.4]])


@pytest.mark.parametrize(("gain", "offset"), [(0.03, 0), (1e-4, 0), (3e4, 0), (0.1, 0.3)])
def test_gain_and_offset_change_nothing(gain, offset):
    (plain,), (changed,) = sessions(TALK), sessions(TALK * gain + offset)
    np.testing.assert_array_equal(changed.spans, plain.spans)
    np.testing.assert_allclose(changed.samples, plain.samples, atol=1e-4)


@pytest.mark.parametrize("rate", [6000, 11_025, 16_000, 44_100, 48_000])
def test_any_rate_gives_the_same_speech(rate):
    (speech,) = sessions(resample_poly(TALK, rate, RATE), rate)
    assert speech.sample_rate == (8000 if rate <= 8000 else 16000)
    np.testing.assert_allclose(speech.spans, sessions(TALK)[0].spans, atol=0.021)


@pytest.mark.parametrize("name", NOT_SPEECH)
def test_what_is_not_speech_gives_no_session(name):
    sound = not_speech(name, 20, RATE, seed=2)
    assert not kept(not_speech(name, 10, 16000), 16000)
    assert not kept(sound * 1e-3 + 0.01)
    assert not kept(add_noise(sound, snr_db=20, seed=0))
    if name != "clicks":
        assert not kept(telephone(sound, RATE))


@pytest.mark.parametrize("name", NOT_SPEECH)
def test_forty_seconds_of_it_first_leave_the_speech_as_it_was(name):
    talk = TALK[RATE:] / 3
    (alone,), (after,) = sessions(talk), sessions(np.append(not_speech(name, 40, RATE), talk))
    np.testing.assert_allclose(after.spans.ravel()[1:] - 40, alone.spans.ravel()[1:], atol=0.021)
    assert after.spans[0, 0] == pytest.approx(40, abs=0.5)


@pytest.mark.parametrize("slope", [0, 1, 2])
def test_the_edges_of_speech_are_found_in_noise(slope):
    (speech,) = sessions(add_noise(TALK, snr_db=10, slope=slope, seed=0))
    np.testing.assert_allclose(speech.spans, TALK_SPANS, atol=0.2)


def test_real_speech_is_kept_also_when_short_or_noisy(shared):
    rows = csv.DictReader((shared / "speech" / "main15.csv").read_text().splitlines())
    found = []
    for row in [row for row in rows if row["split"] == "train"][::75]:
        clip = read_samples(shared / "speech" / row["path"], sample_rate=RATE)
        loudest = np.argmax(np.abs(clip))
        assert kept(clip) > 0.25 * len(clip) / RATE
        noisy = add_noise(clip, snr_db=10, seed=0)
        loudest_second = clip[max(loudest - RATE // 2, 0) :][:RATE]
        found.append([kept(noisy) > 0.2 * len(clip) / RATE, kept(loudest_second) > 0.3])
    # The detector misses about one clip in a hundred in each condition, so one of 25 may go.
    assert np.logical_not(found).sum(axis=0).max() <= 1


@pytest.mark.parametrize("count", [0, 1, 100, 799, 801])
def test_a_scrap_of_audio_gives_no_session(count):
    assert SessionCutter(AudioSettings(), RATE).push(VOICE[:count]) == []
    assert not count or sessions(VOICE[:count]) == []


def test_detection_can_be_turned_off():
    (speech,) = sessions(TALK, detect_speech=False)
    np.testing.assert_array_equal(speech.spans, [[0, 12]])


@given(seconds=st.floats(1, 80), session=st.floats(1, 20))
def test_sessions_are_near_their_length_and_lose_nothing(seconds, session):
    samples = np.tile(VOICE, 10)[: round(seconds * RATE)]
    found = sessions(samples, session_seconds=session, detect_speech=False)
    lengths = np.array([speech.seconds for speech in found])
    assert lengths.max() <= 1.5 * session + 1 / RATE
    assert len(found) == 1 or lengths.min() >= 0.59 * session
    edges = np.concatenate([speech.spans for speech in found]).ravel()
    np.testing.assert_array_equal(edges[1:-1:2], edges[2::2])
    assert (edges[0], edges[-1]) == (0, len(samples) / RATE)


def test_sessions_end_at_pauses_across_a_long_recording():
    found = sessions(np.tile(TALK, 15))
    assert len(found) == 4
    expected = sessions(TALK)[0].spans + 12 * np.arange(15)[:, None, None]
    np.testing.assert_allclose(np.concatenate([s.spans for s in found]), expected.reshape(-1, 2))


LONG = resample_poly(np.tile(TALK, 6), 11_025, RATE).astype(np.float32)
LONG_SESSIONS = sessions(LONG, 11_025, session_seconds=8)


@settings(max_examples=10)
@given(cuts=st.lists(st.integers(0, len(LONG)), max_size=4))
def test_chunking_and_peeking_change_nothing(cuts):
    cutter, found = SessionCutter(AudioSettings(session_seconds=8), 11_025), []
    for chunk in np.split(LONG, sorted(cuts)):
        found += cutter.push(buffer := chunk.copy())
        buffer[:] = 0  # sound cards reuse their buffers
        pending = cutter.pending()
    for result in (found + pending, found + cutter.finish()):
        for ours, expected in zip(result, LONG_SESSIONS, strict=True):
            np.testing.assert_array_equal(ours.samples, expected.samples)
            np.testing.assert_array_equal(ours.spans, expected.spans)
    assert cutter.finish() == []


def test_spans_of_a_stretch_count_from_the_start_of_the_file(tmp_path):
    soundfile.write(tmp_path / "x.wav", np.stack([0 * TALK, TALK], axis=1), RATE)
    assert not list(read_sessions(tmp_path / "x.wav", AudioSettings(), channel=0))
    (speech,) = read_sessions(tmp_path / "x.wav", AudioSettings(), channel=1, start=5, end=9)
    np.testing.assert_allclose(speech.spans, [[5.88, 9]], atol=0.03)


def test_memory_does_not_grow_with_the_recording(tmp_path):
    peaks = []
    for repeats in (20, 100):
        soundfile.write(tmp_path / "x.wav", np.tile(TALK, repeats), RATE)
        tracemalloc.start()
        seconds = sum(s.seconds for s in read_sessions(tmp_path / "x.wav", AudioSettings()))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert seconds == pytest.approx(8.5 * repeats, rel=0.02)
    assert peaks[1] < 1.2 * peaks[0]


def test_a_record_round_trips_exactly():
    (speech,) = sessions(TALK)
    copy = Speech.from_record(speech.to_record())
    np.testing.assert_array_equal(copy.samples, speech.samples)
    np.testing.assert_array_equal(copy.spans, speech.spans)
    assert (copy.sample_rate, speech.to_record()["samples"].dtype) == (RATE, np.int16)


def test_a_cut_follows_the_spans():
    speech = Speech(np.arange(4 * RATE, dtype=np.float32), RATE, np.array([[1.0, 2], [5, 8]]))
    part = speech.cut(0.5, 2)
    np.testing.assert_array_equal(part.samples, np.arange(RATE // 2, 2 * RATE))
    np.testing.assert_allclose(part.spans, [[1.5, 2], [5, 6]])
    np.testing.assert_allclose(speech.cut(1, np.inf).spans, [[5, 8]])
    assert speech.at(16000) is speech.at(16000)
    assert len(speech.at(16000)) == 64_000


def test_importing_the_package_loads_no_heavy_library():
    code = "import sys, spoken_lid.audio; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy", "pandas", "av", "numba", "desphere"} & set(loaded)
