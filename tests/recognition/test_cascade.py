"""A cascade of unlike systems, on made-up scores."""

import copy
from dataclasses import replace

import numpy as np
import pytest

from spoken_lid.audio import Speech
from spoken_lid.core import storage
from spoken_lid.core.arrays import log_softmax
from spoken_lid.core.upgrades import format_2
from spoken_lid.parameters.back_end import FusionSettings
from spoken_lid.recognition.cascade import Cascade, Step, excerpt
from spoken_lid.scoring.calibration import Calibration


@pytest.fixture
def scored(make_sessions):
    """Sessions of 1 to 12 s, and four streams of rising quality."""
    sessions, random = make_sessions(list("abcd"), 60), np.random.default_rng(0)
    sessions = replace(sessions, seconds=random.uniform(1, 12, 240))
    truth = np.eye(4)[sessions.labels][:, None] * np.array([1, 1.5, 2, 3])[:, None]
    return sessions, truth + random.normal(size=truth.shape) + np.arange(4)[:, None]


def fit(sessions, scores, absolute=()):
    everything = np.ones(len(sessions), bool)
    return Calibration.fit(scores, sessions, everything, FusionSettings(), 0, absolute, False)


def cascade_of(sessions, scores, **first):
    """The first system has three streams, and the second has one."""
    whole, alone = fit(sessions, scores), fit(sessions, scores[:, :3])
    return Cascade(**vars(whole), earlier=[Step(0, [0, 1, 2], alone, **first)]), alone, whole


def ask(cascade, sessions, scores, allowed=None):
    asked = []

    def score(step, rows):
        asked.append(rows)
        return np.split(scores[rows], [3], axis=1)[step.system]

    return cascade.ask(score, sessions.seconds, allowed), asked


@pytest.mark.parametrize("allowed", [None, np.array([True, True, False, False])])
def test_only_doubt_among_the_candidates_asks_the_next_system(scored, allowed):
    sessions, scores = scored
    cascade, alone, whole = cascade_of(sessions, scores, sure=0.9)
    first = alone.log_likelihoods(scores[:, :3], sessions.seconds)
    unsure = log_softmax(first if allowed is None else first[:, :2]).max(axis=1) < np.log(0.9)
    heard, asked = ask(cascade, sessions, scores, allowed)
    assert 20 < unsure.sum() < 220
    assert asked[1].tolist() == np.flatnonzero(unsure).tolist()
    expected = np.where(unsure[:, None], whole.log_likelihoods(scores, sessions.seconds), first)
    np.testing.assert_allclose(cascade.log_likelihoods(heard, sessions.seconds), expected)
    assert np.isfinite(cascade.class_scores(heard)).all()
    assert np.isfinite(cascade.judge(heard, sessions.seconds).out_of_set)


def test_speech_that_may_be_in_another_language_is_passed_on(scored):
    sessions, scores = scored
    cascade, alone, _ = cascade_of(sessions, scores, most_out_of_set=0.4)
    foreign = alone.by_session(scores[:, :3], sessions.seconds)[1] > 0.4
    assert ask(cascade, sessions, scores)[1][1].tolist() == np.flatnonzero(foreign).tolist()


def test_a_sure_excerpt_is_trusted_as_the_few_seconds_that_it_is(scored, tmp_path):
    sessions, scores = scored
    cascade, alone, _ = cascade_of(sessions, scores, sure=0.9)
    cascade.earlier.insert(0, Step(0, [4, 5, 6], alone, excerpt_seconds=4.0))
    storage.save(cascade, tmp_path / "cascade")
    heard, asked = ask(storage.load(tmp_path / "cascade"), sessions, scores)
    long = sessions.seconds > 6
    assert [rows.tolist() for rows in asked[:2]] == [
        np.flatnonzero(x).tolist() for x in (long, ~long)
    ]
    expected = alone.log_likelihoods(scores[long, :3], np.full(long.sum(), 4.0))
    np.testing.assert_allclose(cascade.log_likelihoods(heard, sessions.seconds)[long], expected)


def test_an_excerpt_is_spread_over_its_session():
    samples = np.random.default_rng(0).normal(size=12000).astype(np.float32)
    part = excerpt(Speech(samples, 1000, np.array([[10.0, 22.0]])), 4)
    assert part.spans.tolist() == [[12, 14], [18, 20]]
    assert np.corrcoef(part.samples, np.r_[samples[2000:4000], samples[8000:10000]])[0, 1] > 0.999


def test_a_released_second_opinion_keeps_its_calibration(scored):
    """In format 2, the first system's scores stood in for those of a second one like it."""
    sessions, scores = scored
    old = fit(sessions, scores, [False, True, False, True])
    tree, arrays = storage._encode(copy.deepcopy(old), for_training=False)
    for part in ("fuser", "out_of_set"):
        fields = tree["fields"][part]["fields"]
        fields |= {k: arrays[v["array"]] for k, v in fields.items() if "array" in str(v)[:9]}
    cascade = storage._decode(format_2._cascade(tree, 0.9), arrays, lambda tag: None)
    heard = np.concatenate([scores[:, :2], np.full_like(scores[:, 2:], np.nan)], axis=1)
    twice = np.concatenate([scores[:, :2]] * 2, axis=1)
    answers = cascade.by_session(heard, sessions.seconds), old.by_session(twice, sessions.seconds)
    for ours, expected in zip(*answers, strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-9)
