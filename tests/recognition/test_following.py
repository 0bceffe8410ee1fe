import json
import subprocess
import sys
from itertools import count

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from spoken_clips import RATE, two_languages
from support import command

from spoken_lid import Recognizer
from spoken_lid.audio.speech import to_int16
from spoken_lid.recognition import call as call_module
from spoken_lid.recognition.call import Call
from spoken_lid.recognition.model import Model

RAW = ("--rate", RATE, "--encoding", "s16le")


@pytest.fixture(scope="module")
def recognizer(model):
    return Recognizer.load(model)


@pytest.fixture(scope="module")
def talk(corpus):
    """30 s of each of two languages, as 16-bit samples."""
    return {name: to_int16(samples) for name, samples in two_languages(corpus).items()}


@pytest.fixture(scope="module")
def speech(talk):
    return next(iter(talk.values()))


@pytest.fixture(autouse=True)
def instant(monkeypatch):
    """A busy machine must not make a call skip results."""
    monkeypatch.setattr(call_module, "perf_counter", lambda: 0)


def results(recognizer, *parts, until=None, within=None):
    call, found = Call(recognizer.follow(RATE, closed_set=True), "s16le", until, within), []
    for part in parts:
        call.add(bytes(part))
        found += call.results()
    return [*found, *call.finish()]


def listen(model, data, *options):
    return [*map(json.loads, command("listen", model, *options, stdin=data).stdout.splitlines())]


def test_the_first_seconds_are_scored_as_identify_scores_them(recognizer, speech):
    follower = recognizer.follow(RATE)
    assert follower.result().language is None
    follower.push(np.c_[speech, speech][: 5 * RATE])
    expected = recognizer.identify(speech[: 5 * RATE], RATE)
    assert follower.result().scores == pytest.approx(expected.scores, abs=0.01)
    assert follower.result().speech_seconds == pytest.approx(expected.speech_seconds)


def test_the_answer_follows_a_change_of_language(recognizer, talk):
    (first, before), (second, after) = talk.items()
    found = results(recognizer, before[: 30 * RATE].tobytes(), after[: 20 * RATE].tobytes())
    languages = [each["language"] for each in found]
    assert set(languages[5:30]) == {first}
    assert set(languages[39:]) == {second}
    whole = recognizer.identify(np.r_[before[: 30 * RATE], after[: 20 * RATE]], RATE)
    assert found[-1]["speech_seconds"] == pytest.approx(whole.speech_seconds, rel=0.05)


def test_a_long_call_costs_no_more_a_second_and_grows_no_surer(recognizer, speech, monkeypatch):
    heard, score = [], Model.score_sessions

    def counted(model, batch, allowed):
        heard.append(sum(each.seconds for each in batch))
        return score(model, batch, allowed)

    monkeypatch.setattr(Model, "score_sessions", counted)
    found = results(recognizer, np.tile(speech[: 10 * RATE], 5).tobytes())
    assert len(heard) <= len(found) == 50
    assert max(heard) <= 6.01
    assert found[49]["scores"] == pytest.approx(found[29]["scores"], abs=0.1)


def test_an_answer_stands_through_silence_and_counts_after_it(recognizer, speech, monkeypatch):
    follower = recognizer.follow(RATE)
    follower.push(np.r_[speech[: 4 * RATE], np.zeros(2 * RATE, np.int16)])
    before = follower.result()
    with monkeypatch.context() as patch:
        patch.delattr(Model, "score_sessions")
        for _ in range(30):
            follower.push(np.zeros(RATE))
            assert follower.result().scores == before.scores
    follower.push(speech[4 * RATE : 5 * RATE])
    after = follower.result()
    assert 0.5 < after.scored_seconds - before.scored_seconds < 1.5
    assert after.speech_seconds == pytest.approx(after.scored_seconds, abs=0.3)
    assert after.closest == before.closest


def test_an_answer_on_the_first_syllables_is_less_sure(recognizer, speech):
    follower = recognizer.follow(RATE, closed_set=True)
    follower.push(speech[:RATE])
    plain = recognizer.identify(speech[:RATE], RATE, closed_set=True)
    tempered = np.array([*plain.probabilities.values()]) ** np.sqrt(plain.speech_seconds / 2)
    assert follower.result().probability == pytest.approx(tempered.max() / tempered.sum(), 0.01)


@settings(max_examples=8)
@given(st.lists(st.integers(0, 40_001), max_size=6))
def test_results_do_not_depend_on_how_the_bytes_are_divided(recognizer, speech, cuts):
    data = np.frombuffer(speech.tobytes()[:40_001], np.uint8)
    whole = results(recognizer, data)
    assert [each["seconds"] for each in whole] == [1, 2, 2.5]
    assert results(recognizer, *np.split(data, sorted(cuts))) == whole


def test_a_slow_model_answers_less_often(recognizer, speech, monkeypatch):
    monkeypatch.setattr(call_module, "perf_counter", count(0, 2.5).__next__)
    found = results(recognizer, speech[: 9 * RATE].tobytes())
    assert [each["seconds"] for each in found] == [1, 4, 7, 9]


def test_until_ends_at_the_first_answer_that_sure(model, speech):
    data = speech[: 10 * RATE].tobytes()
    every = listen(model, data, *RAW)
    assert [each["seconds"] for each in every] == list(range(1, 11))
    sure = max(each["probability"] or 0 for each in every[:4])
    first = [each["probability"] for each in every].index(sure)
    expected = [*every[:first], every[first] | {"decided_by": "probability"}]
    assert listen(model, data, *RAW, "--until", sure, "--within", 9) == expected
    assert {each["decided_by"] for each in every} == {None}


@pytest.mark.parametrize("within", [0.5, 2.2, 3, 7.7])
def test_a_deadline_counts_speech_and_does_not_wait_for_a_whole_second(recognizer, speech, within):
    data = np.r_[np.zeros(round(2.3 * RATE), np.int16), speech[: 15 * RATE]].view(np.uint8)
    *earlier, last = results(recognizer, data, within=within)
    assert all(each["speech_seconds"] < within and not each["decided_by"] for each in earlier)
    assert [each["seconds"] for each in earlier] == list(range(1, len(earlier) + 1))
    assert (last["decided_by"], bool(last["language"])) == ("deadline", True)
    assert within <= last["speech_seconds"] < within + 0.4
    assert results(recognizer, *np.array_split(data, 999), within=within) == [*earlier, last]


def test_a_slow_model_keeps_its_deadline(recognizer, speech, monkeypatch):
    monkeypatch.setattr(call_module, "perf_counter", count(0, 9).__next__)
    _, last = results(recognizer, speech.tobytes(), within=3)
    assert (last["decided_by"], last["speech_seconds"] < 3.4) == ("deadline", True)


def test_the_command_takes_a_deadline(model, speech):
    data = speech[: 8 * RATE].tobytes()
    assert listen(model, data, *RAW, "--within=2")[-1]["decided_by"] == "deadline"
    assert listen(model, data[: 4 * RATE], *RAW, "--within=3")[-1]["decided_by"] is None
    assert "positive" in command("listen", model, *RAW, "--within=nan", status=1).stderr


@pytest.mark.parametrize("kind", ["WAV", "NIST", "AU", "AIFF", "CAF", "W64", "RF64", "FLAC", "OGG"])
def test_a_header_is_not_taken_for_samples(model, speech, tmp_path, kind):
    soundfile.write(path := tmp_path / "call", speech[: 2 * RATE], RATE, format=kind)
    assert "header" in command("listen", model, *RAW, stdin=path.read_bytes(), status=1).stderr


@pytest.mark.parametrize(
    ("encoding", "kind"), [("mulaw", "ULAW"), ("alaw", "ALAW"), ("f32le", "FLOAT")]
)
def test_each_encoding_is_read_as_libsndfile_reads_it(model, speech, tmp_path, encoding, kind):
    raw = {"format": "RAW", "subtype": kind, "endian": "LITTLE"}
    soundfile.write(path := tmp_path / "raw", speech[: 3 * RATE] / 32768, RATE, **raw)
    samples, _ = soundfile.read(path, dtype="float32", samplerate=RATE, channels=1, **raw)
    *_, last = listen(model, path.read_bytes(), "--rate", RATE, "--encoding", encoding)
    expected = Recognizer.load(model).identify(samples, RATE)
    assert last["scores"] == pytest.approx(expected.scores, abs=0.01)


def test_the_command_spells_its_answers_in_other_codes(model, speech):
    data, codes = speech[: 3 * RATE].tobytes(), {"English": "eng", "French": "fre", "Korean": "kor"}
    plain, spelled = (listen(model, data, *RAW, *more)[-1] for more in ([], ["--codes=iso639-2"]))
    assert spelled["closest"] == codes[plain["closest"]]


def test_wrong_input_is_named(model):
    assert "8 Hz" in command("listen", model, "--rate=8", "--encoding=alaw", status=1).stderr
    assert "--until" in command("listen", model, *RAW, "--until=95", status=2).stderr
    assert [(each["seconds"], each["language"]) for each in listen(model, b"", *RAW)] == [(0, None)]


def test_results_come_while_the_input_is_open(model, speech):
    arguments = [sys.executable, "-m", "spoken_lid", "listen", model, *RAW, "--until", 0.01]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(list(map(str, arguments)), **pipes) as process:
        process.stdin.write(bytes(2 * RATE))
        assert json.loads(process.stdout.readline())["language"] is None
        process.stdin.write(speech[: 4 * RATE].tobytes())
        assert process.wait(timeout=120) == 0
        assert json.loads(process.stdout.read().splitlines()[-1])["probability"] >= 0.01
