from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from spoken_clips import RATE

from spoken_lid import Recording
from spoken_lid.audio import Speech
from spoken_lid.errors import ParameterError
from spoken_lid.recognition import segmenter, timeline
from spoken_lid.recognition.candidates import Candidates
from spoken_lid.recognition.changes import cut_windows, has_change_of_voice, locate_change
from spoken_lid.recognition.identification import conclude
from spoken_lid.recognition.segments import Segment, score_speech
from spoken_lid.recognition.timeline import find_turns, join_speech
from spoken_lid.scoring.calibration import Calibration

LANGUAGES = ["a", "b", "c"]


class AsScored(Calibration):
    """Takes scores for log-likelihoods."""

    def __init__(self):
        super().__init__(LANGUAGES, LANGUAGES, None, None)

    def log_likelihoods(self, scores, seconds):
        return scores[:, 0]

    def by_session(self, scores, seconds, allowed):
        return np.where(allowed, scores[:, 0], -np.inf), np.full(len(scores), 0.1)

    def class_scores(self, scores):
        return scores[:, 0]


def segment(*spans, scores=(0, 0, 0), quiet=()):
    times = np.concatenate([np.arange(start + 0.05, end, 0.1) for start, end in spans])
    power = [0.01 if any(abs(time - each) < 0.15 for each in quiet) else 1 for time in times]
    return Segment(
        np.array([scores], float), np.diff(spans).sum(), np.array(spans, float), np.c_[times, power]
    )


def in_a_row(rows, seconds=6):
    return [segment((seconds * i, seconds * (i + 1)), scores=row) for i, row in enumerate(rows)]


def answer_to(segments, priors=None, **options):
    candidates = Candidates.choose(LANGUAGES, priors=priors, closed_set=True)
    return conclude(AsScored(), segments, candidates, **options)


def noise(seconds, smoothing=1):
    """A sound whose spectrum depends on ``smoothing``."""
    white = np.random.default_rng(smoothing).standard_normal(round(seconds * RATE))
    return np.convolve(white, np.ones(smoothing), "same") / smoothing**0.5


def speech_of(samples, *spans):
    return Speech.normalised(samples, RATE, np.array(spans or [(0, len(samples) / RATE)], float))


@given(st.lists(st.lists(st.floats(-20, 20), min_size=3, max_size=3), min_size=1, max_size=12))
def test_the_answer_is_the_language_of_most_of_the_timeline(rows):
    answer = answer_to(in_a_row(rows), timeline=True)
    assert replace(answer, timeline=None) == answer_to(in_a_row(rows))
    seconds = {}
    for span in answer.timeline:
        seconds[span.language] = seconds.get(span.language, 0) + span.end - span.start
        assert 0 <= span.probability <= 1
    assert answer.shares == pytest.approx(
        {k: each / (6 * len(rows)) for k, each in seconds.items()}
    )
    assert answer.language == next(iter(answer.shares))
    assert seconds[answer.language] == max(seconds.values())
    if len(seconds) == 1:
        assert answer.timeline[0].probability == pytest.approx(answer.probability)


def test_priors_settle_doubt_but_do_not_outvote_the_language_spoken_most():
    clear = answer_to(in_a_row([(30, 0, 0)] * 3 + [(0, 30, 0)]), {"b": 0.99})
    assert clear.language == "a"
    assert clear.shares == pytest.approx({"a": 0.75, "b": 0.25})
    assert clear.probabilities["b"] == pytest.approx(0.25, abs=1e-3)
    assert answer_to(in_a_row([(0, 0, 0)] * 4), {"b": 0.99}).probabilities["b"] == pytest.approx(
        0.99
    )


def test_a_span_is_as_sure_as_its_own_speech():
    rows = [(9, 0, 0)] * 5 + [(0, 0, 0)] * 10
    sure, *_, doubtful = answer_to(in_a_row(rows), max_seconds=31, timeline=True).timeline
    assert sure.language == doubtful.language == "a"
    assert sure.probability > 0.95 > 0.7 > doubtful.probability


@pytest.mark.parametrize(("seconds", "nats", "turns"), [(2, 30, 1), (6, 3, 1), (6, 15, 3)])
def test_a_turn_takes_clear_evidence_from_more_than_a_few_words(seconds, nats, turns):
    rows = np.array([(15, 0, 0)] * 4 + [(0, nats, 0)] + [(15, 0, 0)] * 4, float)
    assert len(find_turns(rows, in_a_row(rows, seconds))) == turns


def test_spans_run_across_short_pauses_only():
    segments = [segment((0, 1), (2, 3)), segment((3.5, 6), (20, 21))]
    assert join_speech(segments) == [(0, 6), (20, 21)]


def test_a_long_span_is_cut_in_its_longest_pause_or_else_its_quietest_moment():
    long = segment((0, 12), (12.3, 20), (21, 65), quiet=[5, 44])
    first, second, third = join_speech([long], 30)
    assert first == (0, 20)
    assert second == (21, third[0]) and third == pytest.approx((44, 65), abs=0.1)


@given(st.lists(st.tuples(st.floats(0, 4), st.floats(0.1, 40)), min_size=1), st.floats(1, 40))
def test_cut_spans_are_short_enough_and_lose_no_speech(pieces, most):
    pieces = np.cumsum(pieces).reshape(-1, 2).round(3)
    spans = np.array(join_speech([segment(*pieces)], most))
    assert (np.diff(spans) > 0).all() and np.diff(spans).max() <= most
    assert (np.diff(spans.ravel()) >= 0).all()
    kept = sum(np.diff(pieces.clip(*span)).sum() for span in spans)
    assert kept == pytest.approx(np.diff(pieces).sum())


def test_windows_end_at_pauses_and_at_changes_of_voice():
    speech = speech_of(np.r_[noise(13.03), noise(7, 6)], (0, 6.03), (8, 22))
    first, second, third = cut_windows(speech)
    np.testing.assert_allclose(first.spans, [[0, 6.03]], atol=1e-3)
    np.testing.assert_allclose([second.spans, third.spans], [[[8, 15]], [[15, 22]]], atol=0.15)
    assert has_change_of_voice(speech) and not has_change_of_voice(speech_of(noise(20)))


@given(st.floats(2, 12))
def test_probes_find_a_change_that_nothing_else_marks(change):
    def lead(part):
        before = np.diff(part.spans.clip(max=change)).sum()
        return 10 * (2 * before / part.seconds - 1)

    speech = speech_of(noise(14))
    known = [(start, start + 7, lead(speech.cut(start, start + 7))) for start in (0, 7)]
    end, start = locate_change(speech, known, lead)
    assert change - 1.2 < end < change + 0.5 and change - 0.5 < start < change + 1.2


@pytest.mark.parametrize(("first", "second", "pause"), [(25, 17, 2), (13, 30, 5)])
def test_a_change_falls_in_the_pause(recognizer, two, first, second, pause):
    before, after = two.values()
    samples = np.r_[before[: first * RATE], np.zeros(pause * RATE), after[: second * RATE]]
    answer = recognizer.identify(samples, RATE, timeline=True)
    assert [span.language for span in answer.timeline] == [*two]
    assert first - 1 < answer.timeline[0].end < first + 0.3
    assert first + pause - 0.3 < answer.timeline[1].start < first + pause + 1
    assert replace(answer, timeline=None) == recognizer.identify(samples, RATE)


def test_a_clip_of_two_voices_shows_both_languages(recognizer, two, monkeypatch):
    monkeypatch.setattr(timeline, "_MIXTURE_NATS", 0)  # the small model is never sure of 9 s
    model, (before, after) = recognizer.model, two.values()
    model.audio = model.audio.model_copy(update={"session_seconds": 14})
    answer = recognizer.identify(np.r_[before[: 9 * RATE], after[: 10 * RATE]], RATE, timeline=True)
    assert [span.language for span in answer.timeline] == [*two]
    assert answer.timeline[0].end < 9.5 and answer.timeline[1].start > 8.5


def test_max_seconds_changes_only_the_spans(recognizer, two):
    samples = np.concatenate([*two.values()])
    answer = recognizer.identify(samples, RATE, max_seconds=8)
    assert replace(answer, timeline=None) == recognizer.identify(samples, RATE)
    assert all(2 < span.end - span.start <= 8 for span in answer.timeline)
    for wrong in (0, float("nan")):
        with pytest.raises(ParameterError, match="at least 1"):
            recognizer.identify(samples, RATE, max_seconds=wrong)


@pytest.mark.parametrize(
    ("session_seconds", "seconds", "sure"), [(8, 20, 0), (30, 140, 0), (8, 60, 1)]
)
def test_sessions_judge_a_clip_a_doubtful_recording_and_all_for_a_model_of_long_ones(
    recognizer, two, monkeypatch, session_seconds, seconds, sure
):
    monkeypatch.setattr(segmenter, "_SURE", sure)
    model = recognizer.model
    model.audio = model.audio.model_copy(update={"session_seconds": session_seconds})
    recording = Recording(np.resize(next(iter(two.values())), seconds * RATE), RATE)
    sessions = list(recording.sessions(model.audio))
    lengths = np.array([each.seconds for each in sessions])
    verdict = model.calibration.judge(model.score_sessions(sessions), lengths)
    probabilities = recognizer.identify(recording).probabilities
    np.testing.assert_allclose(
        np.log([*probabilities.values()]), verdict.log_likelihoods, atol=1e-3
    )


@pytest.mark.parametrize("sure", [0, 2])
def test_a_long_recording_gets_sessions_only_in_doubt_however_they_arrive(
    recognizer, two, monkeypatch, sure
):
    monkeypatch.setattr(segmenter, "_SURE", sure)
    model = recognizer.model
    model.audio = model.audio.model_copy(update={"session_seconds": 14})
    recording = Recording(np.resize(next(iter(two.values())), 170 * RATE), RATE)
    sessions = list(recording.sessions(model.audio))
    assert sum(each.seconds for each in sessions) > 140
    candidates, lengths = Candidates.choose(model.calibration.targets), []
    for size in (1, 7, len(sessions)):
        cutter = segmenter.Segmenter(model, candidates, partial(score_speech, model, candidates))
        for first in range(0, len(sessions), size):
            cutter.add(sessions[first : first + size])
        lengths.append([each.seconds for each in cutter.segments()])
    assert lengths[0] == lengths[1] == lengths[2]
    assert (lengths[0] == [each.seconds for each in sessions]) == (sure > 1)
