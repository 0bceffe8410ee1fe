import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from spoken_clips import RATE

from spoken_lid import Identification, Recording
from spoken_lid.recognition.stretches import cut_stretches, is_settled, rounds


class Lasting(Recording):
    """A recording that is nothing but its length."""

    def seekable_seconds(self):
        return self.source


def answer_for(shares):
    chances = {"a": np.mean(shares), "b": 1 - np.mean(shares)}
    return Identification("a", speech_seconds=1, probabilities=chances, out_of_set=0)


def poll(is_first, seconds=3600):
    """Sample a recording whose languages are heard without error: (first's share, share heard)."""
    stretches, shares = cut_stretches(Lasting(seconds)), []
    for group in rounds(stretches):
        shares += [
            is_first(np.linspace(each.start, each.end or seconds, 31)[1::2]).mean()
            for each in group
        ]
        if is_settled(answer_for(shares), [answer_for([each]) for each in shares], len(stretches)):
            break
    return np.mean(shares), len(shares) / len(stretches)


@given(st.floats(0, 1000), st.floats(481, 20_000))
def test_stretches_cover_the_recording_once_and_the_first_are_spread_out(start, seconds):
    stretches = cut_stretches(Lasting(30_000, start=start, end=start + seconds))
    drawn = [each for group in rounds(stretches) for each in group]
    assert sorted(drawn, key=lambda each: each.start) == stretches
    starts, ends = np.sort([(each.start, each.end) for each in stretches], axis=0).T
    assert (starts[0], ends[-1]) == (start, start + seconds)
    assert (starts[1:] == ends[:-1]).all()
    first = sorted(each.start for each in next(rounds(stretches)))
    assert np.diff([start, *first, start + seconds]).max() < seconds / 5


def test_what_is_short_or_cannot_be_sought_in_is_heard_whole():
    for recording in (Lasting(400), Lasting(None), Lasting(3600, start=3300), Lasting(3600, end=9)):
        assert cut_stretches(recording) == []


def test_a_file_too_small_to_be_long_is_not_opened_for_its_length(tmp_path):
    class Hour(Recording):
        def seekable_seconds(self):
            return 3600

    for size, count in ((239_999, 0), (240_000, 240)):
        (path := tmp_path / "file").write_bytes(bytes(size))
        assert len(cut_stretches(Hour(path))) == count


def test_an_hour_in_one_language_is_settled_by_a_twentieth_of_it():
    assert poll(lambda times: times >= 0) == (1, 0.05)


@pytest.mark.parametrize("share", [0.6, 2 / 3, 0.8])
def test_a_mixture_is_measured_whatever_its_rhythm(share):
    random, errors = np.random.default_rng(0), []
    for period in [*range(30, 181, 15), *np.geomspace(20, 1000, 25)]:
        for minutes in (13, 21, 34, 55, 89):
            phase, seconds = random.random(), 60 * minutes

            def is_first(times, period=period, phase=phase):
                return (times / period + phase) % 1 < share

            whole = is_first(np.arange(0.5, seconds)).mean()
            errors.append(poll(is_first, seconds)[0] - whole)
    assert np.sqrt(np.mean(np.square(errors))) < 0.08
    assert np.abs(errors).max() < 0.3


def test_a_long_recording_is_sampled_unless_all_of_it_is_asked_for(recognizer, two, tmp_path):
    language, samples = next(iter(two.items()))
    soundfile.write(path := tmp_path / "long.wav", np.tile(samples, 17), RATE)
    sampled, whole = recognizer.identify(path), recognizer.identify(path, thorough=True)
    assert sampled.language == whole.language == language
    assert whole.scored_seconds == whole.speech_seconds > 2 * sampled.scored_seconds
    assert sampled.speech_seconds == pytest.approx(whole.speech_seconds, rel=0.05)
    assert recognizer.identify(path, workers=1) == sampled


def test_a_sample_notices_that_a_long_file_was_cut_short(recognizer, two, tmp_path):
    soundfile.write(path := tmp_path / "long.wav", np.tile(next(iter(two.values())), 17), RATE)
    path.write_bytes(path.read_bytes()[: -10 * 2 * RATE])
    answer = recognizer.identify(path)
    assert answer.scored_seconds < answer.speech_seconds
    damage, caveat = answer.warnings
    assert damage.startswith("About 10.0 s of it is damaged or missing")
    assert "--thorough" in caveat


def test_the_language_spoken_most_wins_though_it_comes_last(recognizer, two):
    (_, less), (language, more) = two.items()
    answer = recognizer.identify(np.append(np.tile(less, 7), np.tile(more, 10)), RATE)
    assert answer.language == language
    assert answer.probability == pytest.approx(0.6, abs=0.1)


def test_a_little_speech_in_a_long_silence_is_found(recognizer, two):
    language, samples = next(iter(two.items()))
    recording = np.zeros(500 * RATE)
    recording[107 * RATE :][: 10 * RATE] = samples[: 10 * RATE]
    answer = recognizer.identify(recording, RATE)
    assert answer.language == language
    assert 5 < answer.speech_seconds == answer.scored_seconds < 11


def test_a_stray_voice_at_the_edge_of_a_stretch_is_judged_with_its_context(recognizer, two):
    recording = np.zeros(495 * RATE)
    time = np.arange(15 * RATE) / RATE
    recording[90 * RATE :][: len(time)] = 0.3 * np.sin(2 * np.pi * 1000 * time) * (time % 1 < 0.8)
    recording[107 * RATE :][: RATE // 2] = next(iter(two.values()))[RATE:][: RATE // 2]
    assert recognizer.identify(Recording(recording, RATE, start=105, end=120)).language
    assert recognizer.identify(recording, RATE).language is None
