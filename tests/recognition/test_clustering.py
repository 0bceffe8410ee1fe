"""Grouping made-up vectors."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from spoken_lid.recognition import clustering
from spoken_lid.recognition.clustering import cluster


def made_up(sizes, shared=0.0, voices=0.0, seed=0):
    """Unit vectors with cosines of about 0.25 in a language, and their languages.

    ``shared`` weighs what all have in common, and ``voices`` what each five in a row have.
    """
    random, truth = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    language, voice, noise, common = random.normal(size=(4, len(truth), 600))
    vectors = language[truth] + 1.7 * noise + shared * common[0]
    vectors += voices * voice[np.arange(len(truth)) // 5]
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype("f4"), truth


def labels_of(vectors, count=None):
    return cluster(vectors.__getitem__, len(vectors), count).labels


@pytest.mark.parametrize("sizes", [[20] * 8, [80, 30, 10, 5], [60], [6, 5], [10] * 25, [3], [1]])
@pytest.mark.parametrize("extras", [{}, {"shared": 1.0}, {"voices": 0.5}])
def test_the_number_of_groups_is_found(sizes, extras):
    vectors, truth = made_up(sizes, **extras)
    assert adjusted_rand_score(truth, labels_of(vectors)) == 1


def test_groups_count_from_the_largest_and_typicality_is_the_cosine_with_their_mean():
    vectors, truth = made_up([10, 30, 20])
    labels, typicality = cluster(vectors.__getitem__, 60)
    assert labels.tolist() == np.array([2, 0, 1])[truth].tolist()
    mean = vectors[:10].mean(axis=0)
    np.testing.assert_allclose(typicality[:10], vectors[:10] @ mean / np.linalg.norm(mean), 1e-4)


def test_copies_of_a_recording_are_no_language():
    vectors, truth = made_up([20, 20])
    rows = [*range(40), *[3] * 10]
    assert adjusted_rand_score(truth[rows], labels_of(vectors[rows])) == 1


@given(st.lists(st.integers(0, 11), min_size=1, max_size=15), st.data())
def test_any_number_that_is_asked_for_is_given(rows, data):
    vectors, count = made_up([6, 6])[0][rows], data.draw(st.integers(1, len(rows)))
    assert set(labels_of(vectors, count)) == set(range(count))
    assert len(labels_of(vectors)) == len(rows)


def test_a_language_that_the_sample_misses_is_found_in_bounded_memory(monkeypatch):
    monkeypatch.setattr(clustering, "SAMPLE", 100)
    (vectors, truth), reads = made_up([2000, 1000, 8]), []
    labels = cluster(lambda rows: reads.append(len(rows)) or vectors[rows], len(vectors)).labels
    assert labels.tolist() == truth.tolist() and max(reads) <= 200
