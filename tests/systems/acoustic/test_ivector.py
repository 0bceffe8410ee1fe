"""I-vectors against the textbook formulas, on full matrices in double precision."""

import numpy as np
import pytest
from scipy.linalg import subspace_angles
from support import results, train_model

from spoken_lid import Recognizer
from spoken_lid.gmm.alignment import Statistics
from spoken_lid.systems.acoustic.ivector import TotalVariability

COMPONENTS, DIMENSIONS, RANK, SESSIONS = 6, 4, 3, 200


@pytest.fixture(scope="module")
def drawn():
    """A true matrix, statistics drawn from it, and a random model."""
    rng = np.random.default_rng(0)
    true, start = rng.normal(size=(2, COMPONENTS, DIMENSIONS, RANK)).astype(np.float32)
    counts = rng.uniform(0, 8, (SESSIONS, COMPONENTS, 1))
    offsets = np.einsum("cdr,sr->scd", true, rng.normal(size=(SESSIONS, RANK)))
    deviations = counts * offsets + np.sqrt(counts) * rng.normal(size=offsets.shape)
    statistics = Statistics(counts[:, :, 0].astype(np.float32), deviations.astype(np.float32))
    return true, statistics, TotalVariability(start)


def posteriors(matrix, statistics):
    """Each session's mean and covariance of w."""
    t = matrix.reshape(-1, RANK).astype(float)
    for counts, deviations in zip(*statistics, strict=True):
        covariance = np.linalg.inv(np.eye(RANK) + t.T @ np.diag(counts.repeat(DIMENSIONS)) @ t)
        yield covariance @ t.T @ deviations.ravel(), covariance


def log_likelihood(matrix, statistics):
    """Less the terms that do not depend on the matrix."""
    return sum(
        mean @ np.linalg.solve(covariance, mean) + np.linalg.slogdet(covariance)[1]
        for mean, covariance in posteriors(matrix, statistics)
    )


def test_an_ivector_is_the_posterior_mean(drawn):
    _, statistics, model = drawn
    expected = [mean for mean, _ in posteriors(model.matrix, statistics)]
    np.testing.assert_allclose(model.ivectors(statistics), expected, atol=1e-4)


def test_a_pass_over_streamed_parts_equals_the_em_formulas(drawn):
    _, statistics, model = drawn
    means, covariances = map(np.array, zip(*posteriors(model.matrix, statistics), strict=True))
    seconds = covariances + means[:, :, None] * means[:, None]
    weighted = np.einsum("sc,srq->crq", statistics.counts, seconds)
    expected = np.einsum("scd,sr->cdr", statistics.deviations, means) @ np.linalg.inv(weighted)
    expected = expected @ np.linalg.cholesky(seconds.mean(axis=0))
    first, rest = (
        model.expect(Statistics(*(each[rows] for each in statistics)))
        for rows in (slice(70), slice(70, None))
    )
    np.testing.assert_allclose(model.maximise(first.plus(rest)).matrix, expected, atol=1e-3)


def test_em_raises_the_likelihood_and_finds_the_subspace(drawn):
    true, statistics, model = drawn
    likelihoods = []
    for _ in range(5):
        likelihoods.append(log_likelihood(model.matrix, statistics))
        model = model.maximise(model.expect(statistics))
    assert (np.diff(likelihoods) > -0.01).all()
    assert subspace_angles(true.reshape(-1, RANK), model.matrix.reshape(-1, RANK)).max() < 0.1


def test_a_component_that_no_frame_chose_stays_out_of_the_model(drawn):
    _, (counts, deviations), model = drawn
    used = np.arange(COMPONENTS) > 0
    moments = model.expect(Statistics(counts * used, deviations * used[:, None]))
    matrix = model.maximise(moments).matrix
    assert np.isfinite(matrix).all()
    assert not matrix[0].any()


def test_the_system_trains_and_its_saved_model_identifies(corpus, small):
    path = train_model(corpus, ["ivector"], small)
    assert results(path.parents[1], "ivector")["accuracy"].item() > 0.8
    clip = next(corpus.parent.glob("audio/test/korean-*-10s-0.wav"))
    assert Recognizer.load(path).identify(clip).closest == "Korean"
