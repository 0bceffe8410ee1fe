"""Class means, and how they grow, on made-up vectors."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spoken_lid.scoring.whitened_means import WhitenedMeans


def fit(vectors, sessions, *count):
    return WhitenedMeans().fit(vectors.__getitem__, sessions, *count)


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


@pytest.mark.parametrize("each", [50, 250])  # for the exact decomposition, and the randomised
def test_scores_are_cosines_under_the_shrunk_covariance(make_sessions, each):
    sessions = make_sessions(list("abcd"), each)
    vectors = clusters(sessions.labels)
    means = class_means(vectors, sessions.labels)
    expected = cosines(vectors, means, vectors - means[sessions.labels])
    ours = fit(vectors, sessions).score(vectors)
    np.testing.assert_allclose(ours / 30, expected, atol=0.06)  # the model keeps 8 bits


@given(st.integers(0, 100))
def test_growing_gives_the_means_of_all_the_speech(make_sessions, seed):
    sessions = make_sessions(list("abc"), 20)
    vectors = clusters(sessions.labels, seed)
    first = np.arange(60) % 20 < np.repeat([20, 10, 5], 20)  # all of a, and some of the others
    known = fit(vectors[first], sessions[first])
    before = known.score(vectors)
    grown = known.grown(vectors[~first].__getitem__, sessions[~first])
    expected = known.whiten(class_means(vectors, sessions.labels))
    lengths = np.linalg.norm(expected, axis=1)
    np.testing.assert_allclose(grown.lengths_, lengths, rtol=0.02)
    np.testing.assert_allclose(unit(grown.means_), expected / lengths[:, None], atol=0.02)
    moved = expected.mean(axis=0) - known.whiten(
        class_means(vectors[first], sessions.labels[first])
    ).mean(axis=0)
    np.testing.assert_allclose(grown.centre_, moved, atol=0.02 * lengths.max())
    np.testing.assert_allclose(grown.speakers_, 20, rtol=1e-4)
    np.testing.assert_array_equal(known.score(vectors), before)


def test_the_gain_of_a_new_class_fades_as_it_gains_speech(make_sessions):
    sessions = make_sessions(list("abc"), 30)
    vectors = clusters(sessions.labels)
    known = fit(vectors[:60], replace(sessions[:60], classes=["a", "b"]))
    noise = 12 * np.sqrt(3 / 100)
    few = known.grown(vectors[60:70].__getitem__, sessions[60:70])
    np.testing.assert_allclose(few.scales_ / 30, [1, 1, np.sqrt(1 + noise / 10)])
    more = few.grown(vectors[70:].__getitem__, sessions[70:])
    at_once = known.grown(vectors[60:].__getitem__, sessions[60:])
    for each in (more, at_once):
        np.testing.assert_allclose(each.scales_ / 30, [1, 1, np.sqrt(1 + noise / 30)])


def test_a_close_relative_does_not_take_the_speech_of_a_known_class(make_sessions):
    sessions, random = make_sessions(list("abcd"), 60), np.random.default_rng(0)
    means = random.normal(size=(4, 300))
    means[3] = 0.8 * means[2] + 0.6 * means[3]
    vectors = (means[sessions.labels] + random.normal(size=(240, 300))).astype(np.float32)
    known = fit(vectors[:180], replace(sessions[:180], classes=list("abc")), 4)
    grown = known.grown(vectors[180:185].__getitem__, sessions[180:185])
    assert (grown.score(vectors).argmax(axis=1) == sessions.labels).all()


def test_a_collections_microphone_is_not_taken_for_a_language(make_sessions):
    sessions = make_sessions(list("abcde"), 40)
    # Only the second collection has e, and only the first has d.
    second = (np.arange(200) % 2 == 1) & (sessions.labels < 3) | (sessions.labels == 4)
    random = np.random.default_rng(0)
    means, microphone = random.normal(size=(5, 40)), 3 * random.normal(size=40)
    vectors = means[sessions.labels] + np.outer(second - second.mean(), microphone)
    vectors += random.normal(size=vectors.shape)
    fitted = fit(vectors, replace(sessions, collections=second.astype(str)))
    expected = fitted.whiten(means)
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    assert (np.vecdot(unit(fitted.means_), expected) > 0.95).all()


def test_a_class_with_no_speech_gets_the_median_score(make_sessions):
    names = list("abcd")
    sessions = replace(make_sessions(names[:3], 10), classes=names, class_targets=names)
    vectors = clusters(sessions.labels)
    scores = fit(vectors, sessions).score(vectors)
    np.testing.assert_allclose(scores[:, 3], np.median(scores[:, :3], axis=1))


def test_a_few_directions_are_those_of_the_whole_decomposition(make_sessions):
    sessions, random = make_sessions(list("ab"), 700), np.random.default_rng(0)
    vectors = (random.normal(size=(1400, 300)) / np.arange(1, 301)).astype(np.float32)
    residuals = vectors - class_means(vectors, sessions.labels)[sessions.labels]
    expected = np.linalg.svd(residuals, full_matrices=False).Vh[:8]
    assert (abs(np.vecdot(unit(fit(vectors, sessions, 8).directions_), expected)) > 0.99).all()


def test_every_session_counts_and_memory_does_not_grow_with_them(make_sessions):
    def peak(count):
        sessions = make_sessions(list("ab"), count)
        numbers = np.arange(len(sessions), dtype=np.float32)
        tracemalloc.start()
        fitted = WhitenedMeans().fit(lambda x: np.outer(numbers[x], np.ones(900, "f")), sessions, 4)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        means = fitted.whiten(np.outer([(count - 1) / 2, (3 * count - 1) / 2], np.ones(900)))
        np.testing.assert_allclose(fitted.lengths_, np.linalg.norm(means, axis=1), rtol=1e-3)
        return used

    assert peak(6000) < 1.3 * peak(600)
