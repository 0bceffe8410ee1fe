"""Class means, and how they and Whisper's scores grow, on made-up vectors."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spoken_lid.core.arrays import log_softmax
from spoken_lid.systems.encoder.languages import pack_codes
from spoken_lid.systems.encoder.resemblance import WhitenedMeans
from spoken_lid.systems.encoder.whisper_scores import WhisperScores

CODES = ["en", "de", "nl", "eu"]


def clusters(labels, seed=0, size=10):
    random = np.random.default_rng(seed)
    noise = random.normal(size=(len(labels), size)) @ random.normal(size=(size, size))
    return (noise + 3 * random.normal(size=(labels.max() + 1, size))[labels]).astype(np.float32)


def cosines(vectors, means, residuals):
    """In the metric of the inverse of the shrunk covariance within classes."""
    scatter = residuals.T @ residuals
    metric = np.linalg.inv(scatter + np.trace(scatter) / 800 * np.eye(len(scatter)))
    lengths = [np.sqrt(np.einsum("ij,jk,ik->i", x, metric, x)) for x in (vectors, means)]
    return vectors @ metric @ means.T / np.outer(*lengths)


def unit(rows):
    return rows / np.linalg.norm(rows.astype(float), axis=1, keepdims=True)


def class_means(vectors, labels):
    return np.array([vectors[labels == label].mean(axis=0) for label in np.unique(labels)])


def test_scores_are_cosines_under_the_shrunk_covariance(make_sessions):
    sessions = make_sessions(list("abcd"), 50)
    vectors = clusters(sessions.labels)
    means = class_means(vectors, sessions.labels)
    expected = cosines(vectors, means, vectors - means[sessions.labels])
    ours = WhitenedMeans().fit(vectors, sessions).score(vectors)
    np.testing.assert_allclose(ours / 30, expected, atol=0.06)  # the model keeps 8 bits


@given(st.integers(0, 100))
def test_growing_gives_the_means_of_all_the_speech(make_sessions, seed):
    sessions = make_sessions(list("abc"), 20)
    vectors = clusters(sessions.labels, seed)
    first = np.arange(60) < 30  # all of a, and half of b
    known = WhitenedMeans().fit(vectors[first], replace(sessions[first], classes=["a", "b"]))
    before = known.score(vectors)
    grown = known.grown(vectors[~first], sessions[~first])
    expected = known._whiten(class_means(vectors, sessions.labels))
    lengths = np.linalg.norm(expected, axis=1)
    np.testing.assert_allclose(grown.support_.lengths, lengths, rtol=0.02)
    np.testing.assert_allclose(unit(grown.means_), expected / lengths[:, None], atol=0.02)
    moved = expected.mean(axis=0) - known._whiten(
        class_means(vectors[first], sessions.labels[first])
    ).mean(axis=0)
    np.testing.assert_allclose(grown.support_.centre, moved, atol=0.02 * lengths.max())
    np.testing.assert_allclose(grown.support_.voices, 20, rtol=1e-4)
    np.testing.assert_array_equal(known.score(vectors), before)


def test_the_boost_of_a_new_class_fades_as_it_gains_speech(make_sessions):
    sessions = make_sessions(list("abc"), 30)
    vectors, rows = clusters(sessions.labels), np.arange(90)
    known = WhitenedMeans().fit(vectors[:60], replace(sessions[:60], classes=["a", "b"]))
    few = known.grown(vectors[60:70], sessions[rows[60:70]], boost=0.3)
    plain = known.grown(vectors[60:70], sessions[rows[60:70]])
    np.testing.assert_allclose(few.score(vectors), plain.score(vectors) * [1, 1, 1.3], rtol=1e-5)
    more = few.grown(vectors[70:], sessions[70:], boost=0.3)
    np.testing.assert_allclose(more.support_.boosts, [0, 0, 0.1], atol=1e-5)
    at_once = known.grown(vectors[60:], sessions[60:], boost=0.3)
    np.testing.assert_allclose(at_once.support_.boosts, [0, 0, 0.15])


def test_a_close_relative_of_a_known_class_gets_no_boost(make_sessions):
    sessions = make_sessions(list("abcd"), 30)
    vectors = clusters(sessions.labels.clip(max=2))  # d is spoken just as c is
    known = WhitenedMeans().fit(vectors[:90], replace(sessions[:90], classes=list("abc")))
    assert not known.grown(vectors[90:100], sessions[90:100], boost=0.6).support_.boosts.any()


def test_a_collections_microphone_is_not_taken_for_a_language(make_sessions):
    sessions = make_sessions(list("abcde"), 40)
    # Only the second collection has e, and only the first has d.
    second = (np.arange(200) % 2 == 1) & (sessions.labels < 3) | (sessions.labels == 4)
    random = np.random.default_rng(0)
    means, microphone = random.normal(size=(5, 40)), 3 * random.normal(size=40)
    vectors = means[sessions.labels] + np.outer(second - second.mean(), microphone)
    vectors += random.normal(size=vectors.shape)
    fitted = WhitenedMeans().fit(vectors, replace(sessions, collections=second.astype(str)))
    expected = fitted._whiten(means)
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    assert (np.vecdot(unit(fitted.means_), expected) > 0.95).all()


def heard_as(codes, strength):
    logits = strength * (np.array(codes)[:, None] == np.array(CODES))
    return [{"languages": row, "language_codes": pack_codes(CODES)} for row in log_softmax(logits)]


def test_a_language_with_no_speech_rests_on_whisper_alone(make_sessions):
    names = ["de", "en", "nl", "eu"]
    sessions = replace(make_sessions(names[:3], 10), classes=names, class_targets=names)
    vectors = clusters(sessions.labels)
    scores = WhitenedMeans().fit(vectors, sessions).score(vectors)
    np.testing.assert_allclose(scores[:, 3], np.median(scores[:, :3], axis=1))
    whisper = WhisperScores(as_odds=False)
    whisper.fit_score(heard_as(np.array(names)[sessions.labels], 6.0), None, sessions)
    (sure,), (doubtful,) = (whisper.score(heard_as(["eu"], x), None) for x in (5.0, -3.0))
    odds = np.exp(5) / 3
    assert sure[3] == pytest.approx(np.log(odds / (1 + odds)) + 3.5 * np.log1p(odds), rel=1e-4)
    assert doubtful[3] == pytest.approx(-3 - np.log(3), abs=0.2)


def test_whisper_scores_grow_into_those_of_all_the_speech(make_sessions):
    sessions = make_sessions(["de", "nl", "Frisian", "English"], 10)
    records = heard_as(np.array(["de", "nl", "nl", "en"])[sessions.labels], 4.0)
    whole, part = WhisperScores(), WhisperScores()
    whole.fit_score(records, None, sessions)
    part.fit_score(records[:20], None, make_sessions(["de", "nl"], 10))
    grown = part.grown(records[20:], None, sessions[20:])
    np.testing.assert_allclose(grown.score(records, None), whole.score(records, None), atol=1e-5)
