import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import norm
from sklearn.mixture import GaussianMixture

from spoken_lid.core import storage
from spoken_lid.core.arrays import use_device
from spoken_lid.errors import ParameterError
from spoken_lid.gmm import Accumulator, Mixture, Selector, fit_mixture
from spoken_lid.gmm.em import recover_empty
from spoken_lid.gmm.mlm import concatenate, merge_groups
from spoken_lid.gmm.selection import pool

seeds = st.integers(0, 10_000)


def random_mixture(components, dimensions, seed=0, centre=0.0):
    rng = np.random.default_rng(seed)
    shape = (components, dimensions)
    weights = rng.dirichlet(np.full(components, 5))
    return Mixture(weights, rng.normal(centre, 2, shape), rng.uniform(0.3, 1.5, shape))


def draw(mixture, count, seed=0):
    rng = np.random.default_rng(seed)
    chosen = rng.integers(len(mixture), size=count)
    return rng.normal(mixture.means[chosen], mixture.deviations[chosen]).astype(np.float32)


def naive_scores(mixture, frames):
    densities = norm.logpdf(frames[:, None].astype(float), mixture.means, mixture.deviations)
    return np.log(mixture.weights) + densities.sum(axis=2)


@given(st.integers(1, 20), st.integers(1, 10), seeds, st.sampled_from([0.0, 1000.0]))
def test_likelihoods_match_the_formula_even_far_from_zero(components, dimensions, seed, centre):
    mixture = random_mixture(components, dimensions, seed, centre)
    frames = draw(mixture, 30, seed)
    expected = naive_scores(mixture, frames)
    assert mixture.component_log_likelihoods(frames) == pytest.approx(expected, abs=2e-3)
    assert mixture.log_likelihood(frames) == pytest.approx(logsumexp(expected, axis=1), abs=2e-3)


def test_em_matches_scikit_learn_from_the_same_start():
    frames, mixture = draw(random_mixture(8, 5), 20_000), random_mixture(8, 5, seed=1)
    weights = mixture.weights.astype(float)
    peer = GaussianMixture(
        8,
        covariance_type="diag",
        max_iter=3,
        tol=0,
        reg_covar=0,
        init_params="random_from_data",
        weights_init=weights / weights.sum(),
        means_init=mixture.means,
        precisions_init=1 / mixture.variances,
    )
    with warnings.catch_warnings(action="ignore"):
        peer.fit(frames.astype(float))
    for _ in range(3):
        statistics = Selector(mixture).accumulate(frames)
        mixture = statistics.update(variance_floor=0, min_occupancy=0)
    assert statistics.log_likelihood / len(frames) == pytest.approx(peer.lower_bound_, abs=1e-4)
    assert mixture.weights == pytest.approx(peer.weights_, abs=1e-4)
    assert mixture.means == pytest.approx(peer.means_, abs=2e-3)
    assert mixture.variances == pytest.approx(peer.covariances_, abs=2e-3)


def test_likelihood_rises_with_each_iteration():
    frames = draw(random_mixture(6, 4), 2000)
    fits = [fit_mixture(frames, 6, iterations=n).log_likelihood(frames).mean() for n in range(6)]
    assert np.all(np.diff(fits) > 0)


@given(seeds, st.integers(1, 99))
def test_accumulators_add_and_subtract_as_their_frames_do(seed, cut):
    selector = Selector(random_mixture(4, 3, seed))
    frames = draw(selector.mixture, 100, seed)
    whole, head, tail = map(selector.accumulate, (frames, frames[:cut], frames[cut:]))
    for one, other in (head + tail, whole), (whole - tail, head):
        for name, value in vars(one).items():
            assert value == pytest.approx(getattr(other, name), abs=5e-3)


def test_sparse_and_dense_statistics_agree():
    mixture = random_mixture(5, 3, centre=4)
    frames = draw(mixture, 200)
    scores = naive_scores(mixture, frames)
    sparse, dense = Accumulator.zeros(5, 3), Selector(mixture).accumulate(frames)
    posteriors = np.exp(scores - logsumexp(scores, axis=1, keepdims=True))
    sparse.add_sparse(frames, np.tile(np.arange(5), (200, 1)), posteriors)
    assert sparse.first == pytest.approx(posteriors.T @ frames, rel=1e-5)
    assert sparse.second == pytest.approx(dense.second, rel=1e-4)


def test_update_floors_variances_and_leaves_starved_components_alone():
    previous, statistics = random_mixture(3, 1), Accumulator.zeros(3, 1)
    frames = np.repeat([[-1.0], [1.0]], 10, axis=0)
    statistics.add_sparse(frames, np.repeat([[0], [1]], 10, axis=0), np.ones((20, 1)))
    mixture = statistics.update(previous, variance_floor=0.1)
    assert mixture.means[:, 0] == pytest.approx([-1, 1, previous.means[2, 0]])
    assert mixture.variances[:, 0] == pytest.approx([0.1, 0.1, previous.variances[2, 0]])


def test_an_empty_component_is_recovered():
    frames = draw(Mixture([0.5, 0.5], [[-3], [3]], [[1], [1]]), 1000)
    mixture = Mixture([0.5, 0.5], [[0], [500]], [[10], [1]])
    for _ in range(60):
        statistics = Selector(mixture).accumulate(frames)
        updated = statistics.update(mixture)
        mixture = recover_empty(updated, statistics.counts, 3, np.random.default_rng(3))
    assert sorted(mixture.means[:, 0]) == pytest.approx([-3, 3], abs=0.2)


def test_map_adaptation_goes_half_way_when_the_count_equals_the_relevance():
    prior, statistics = Mixture([0.5, 0.5], [[0], [9]], [[1], [1]]), Accumulator.zeros(2, 1)
    statistics.add_sparse(np.full((16, 1), 2.0), np.zeros((16, 1)), np.ones((16, 1)))
    assert statistics.adapt_means(prior, relevance=16).means[:, 0] == pytest.approx([1, 9])


@pytest.mark.parametrize("frames", [np.zeros((50, 2)), np.eye(2)], ids=["constant", "two"])
def test_degenerate_frames_still_give_a_usable_mixture(frames):
    mixture = fit_mixture(frames, 4)
    assert len(mixture) == 4
    assert np.isfinite(mixture.log_likelihood(frames + 1)).all()


def test_no_frames_is_an_error():
    with pytest.raises(ParameterError, match="no frames"):
        fit_mixture(np.empty((0, 3)), 2)


@given(seeds, st.integers(1, 40))
def test_exact_search_gives_the_best_components_in_order(seed, n):
    mixture = random_mixture(30, 4, seed)
    frames = draw(mixture, 20, seed)
    components, scores = Selector(mixture).best(frames, n)
    expected = naive_scores(mixture, frames)
    assert scores == pytest.approx(-np.sort(-expected)[:, :n], abs=1e-3)
    assert scores == pytest.approx(np.take_along_axis(expected, components, axis=1), abs=1e-3)


@pytest.mark.parametrize("agreement", [0.9, 0.98])
def test_preselection_agrees_as_often_as_it_was_asked_to(agreement, tmp_path):
    mixture = random_mixture(1500, 12)
    storage.save(Selector.fit(mixture, draw(mixture, 2000), agreement=agreement), tmp_path / "s")
    selector, frames = storage.load(tmp_path / "s"), draw(mixture, 5000, seed=1)
    found, exact = (each.best(frames, 3)[0][:, 0] for each in (selector, Selector(mixture)))
    assert np.mean(found == exact) == pytest.approx(agreement, abs=0.03)
    assert np.any(found != exact)


def test_a_preselected_e_step_is_close_to_the_exact_one():
    mixture = random_mixture(1500, 12)
    frames = draw(mixture, 5000)
    exact = Selector(mixture).accumulate(frames)
    sparse = Selector.fit(mixture, frames, agreement=0.99).accumulate(frames)
    assert sparse.counts.sum() == pytest.approx(5000)
    assert 0 < (exact.log_likelihood - sparse.log_likelihood) / 5000 < 0.1
    assert np.abs(sparse.counts - exact.counts).sum() < 0.05 * 5000


def test_pytorch_runs_the_same_kernels():
    pytest.importorskip("torch")
    frames = draw(random_mixture(8, 5), 1000)

    def run():
        mixture = fit_mixture(frames, 8, iterations=3)
        return mixture.means, mixture.log_likelihood(frames), *Selector(mixture).best(frames, 2)

    with use_device("torch"):
        results = run()
    for result, expected in zip(results, run(), strict=True):
        assert isinstance(result, np.ndarray)
        assert result == pytest.approx(expected, abs=2e-3)


def test_an_mlm_weighs_languages_equally_whatever_their_sizes():
    joined = concatenate([random_mixture(2, 3), random_mixture(6, 3)])
    assert [joined.weights[:2].sum(), joined.weights[2:].sum()] == pytest.approx([0.5, 0.5])


def test_components_merge_only_under_the_kl_threshold():
    # The symmetric divergence of N(0, 1) and N(1, 2) is (1/2 + 2 + 1 + 1/2) / 2 - 1 = 1.
    mixture = Mixture([0.25, 0.5, 0.25], [[0], [9], [1]], [[1], [1], [2]])
    assert merge_groups(mixture, 0.99).tolist() == [0, 1, 2]
    merged = pool(mixture, merge_groups(mixture, 1.01))
    assert merged.weights == pytest.approx([0.5, 0.5])
    assert merged.means[:, 0] == pytest.approx([0.5, 9])
    assert merged.variances[:, 0] == pytest.approx([1.75, 1])


@given(seeds, st.floats(0.1, 20))
def test_merging_makes_pairs_and_leaves_no_close_singles(seed, threshold):
    mixture = random_mixture(25, 2, seed)
    groups = merge_groups(mixture, threshold)
    means, variances = mixture.means, mixture.variances
    one_way = (((means[:, None] - means) ** 2 + variances[:, None]) / variances - 1).sum(axis=2) / 2
    divergences, sizes = one_way + one_way.T, np.bincount(groups)[groups]
    assert sizes.max() <= 2
    assert divergences[groups[:, None] == groups].max() < threshold + 1e-3
    singles = np.triu(np.outer(sizes == 1, sizes == 1), 1)
    assert np.all(divergences[singles] > threshold - 1e-3)
