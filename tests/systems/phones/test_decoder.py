from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from spoken_lid.errors import ParameterError
from spoken_lid.systems.phones.bag_of_sounds import BagOfSounds
from spoken_lid.systems.phones.decoder import Decoding, decode_loop, force_align, with_posteriors
from spoken_lid.systems.phones.hmm import Utterance, train_hmm
from spoken_lid.systems.phones.language_models import LanguageModels
from spoken_lid.systems.phones.ngrams import count_matrix, count_ngrams, ngram_name, record_blocks


def random_emissions(frames, phones, seed):
    return np.random.default_rng(seed).normal(0, 2, (frames, 3, phones)).astype(np.float32)


def best_segment(emissions, phone):
    """The best score of one phone over all the frames, trying every pair of state changes."""
    own, frames = emissions[:, :, phone].astype(float), len(emissions)
    return max(
        own[:a, 0].sum() + own[a:b, 1].sum() + own[b:, 2].sum()
        for a in range(1, frames - 1)
        for b in range(a + 1, frames)
    )


@given(st.integers(3, 16), st.integers(1, 4), st.floats(-5, 2), st.integers(0, 1000))
def test_the_loop_finds_the_best_of_all_segmentations(frames, phones, penalty, seed):
    emissions = random_emissions(frames, phones, seed)
    best = [0.0] + [-np.inf] * frames
    for end in range(3, frames + 1):
        best[end] = max(
            best[start] + penalty + best_segment(emissions[start:end], phone)
            for start in range(end - 2)
            for phone in range(phones)
        )
    found, boundaries, _ = decode_loop(emissions, penalty)
    assert (boundaries[0], boundaries[-1]) == (0, frames)
    segments = zip(found, boundaries, boundaries[1:], strict=False)
    score = sum(penalty + best_segment(emissions[a:b], phone) for phone, a, b in segments)
    assert score == pytest.approx(best[frames], abs=1e-3)
    states = force_align(emissions, found)
    aligned = emissions.reshape(frames, -1)[np.arange(frames), states].sum() + penalty * len(found)
    assert aligned == pytest.approx(best[frames], abs=1e-3)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_under_three_frames_there_are_no_phones(order):
    emissions = random_emissions(2, 4, 0)
    decoding = with_posteriors(decode_loop(emissions, 0), emissions, 1)
    assert not BagOfSounds("sqrt").raw_vectors([count_ngrams([decoding], [4], order)]).sum()


def test_segment_posteriors_are_means_of_frame_posteriors():
    emissions = random_emissions(40, 5, 0)
    frames = softmax(0.5 * emissions.reshape(40, -1), axis=1).reshape(40, 3, 5).sum(axis=1)
    _, boundaries, posteriors = with_posteriors(decode_loop(emissions, 0), emissions, 0.5)
    expected = [part.mean(axis=0) for part in np.split(frames, boundaries[1:-1])]
    np.testing.assert_allclose(posteriors, expected, atol=1e-5)


@given(st.lists(st.text("abc", max_size=20), min_size=2, max_size=2), st.integers(1, 4))
def test_best_path_counts_equal_a_counter(strings, order):
    decodings = [Decoding(np.array(["abc".index(c) for c in s], int), None) for s in strings]
    inventories = {"first": list("abc"), "second": list("abcd")}
    counts = count_matrix([count_ngrams(decodings, [3, 4], order)]).sum(axis=0)
    found = {ngram_name(inventories, order, c): counts[c] for c in np.flatnonzero(counts)}
    assert found == Counter(
        (name, " ".join(string[i : i + n]))
        for name, string in zip(inventories, strings, strict=True)
        for n in range(1, order + 1)
        for i in range(len(string) - n + 1)
    )


def test_soft_counts_are_outer_products_of_neighbours():
    p = softmax(np.random.default_rng(0).normal(size=(7, 3)), axis=1).astype(np.float32)
    record = count_ngrams([Decoding(p.argmax(axis=1), None, p)], [3], 3)
    expected = [p.sum(axis=0), np.einsum("ta,tb->ab", p[:-1], p[1:])]
    expected.append(np.einsum("ta,tb,tc->abc", p[:-2], p[1:-1], p[2:]))
    flat = np.concatenate([each.ravel() for each in expected])
    np.testing.assert_allclose(count_matrix([record]).toarray()[0], flat, atol=4e-3)
    roots = np.concatenate([np.sqrt(each / each.sum()).ravel() for each in expected])
    np.testing.assert_allclose(BagOfSounds().raw_vectors([record]).toarray()[0], roots, atol=4e-3)


def test_too_many_ngrams_are_refused():
    with pytest.raises(ParameterError, match="past the limit"):
        count_ngrams([], [64] * 8, 4)


def test_language_models_interpolate_with_the_lower_order():
    record = count_ngrams([Decoding(np.array([0, 0, 1, 0]), None)], [2], 2)
    logs = LanguageModels(smoothing=1)._estimate(record["counts"][:, None], record_blocks(record))
    unigram = np.array([3 + 1, 1 + 1]) / 6
    expected = [(np.array([1, 1]) + 2 * unigram) / 4, (np.array([1, 0]) + 2 * unigram) / 3]
    np.testing.assert_allclose(np.exp(logs[2:, 0]), np.ravel(expected), rtol=1e-6)


def spoken(count, seed):
    """Utterances of four made-up phones, whose states have known means."""
    means = np.random.default_rng(0).normal(0, 2, (4, 3, 6))
    rng = np.random.default_rng(seed)
    for number in range(count):
        phones, lengths = rng.integers(4, size=12), rng.integers(2, 5, (12, 3))
        centres = np.repeat(means[phones].reshape(36, 6), lengths.ravel(), axis=0)
        features = (centres + rng.normal(size=centres.shape)).astype(np.float32)
        yield Utterance(features, number % 2, phones, np.append(0, lengths.sum(axis=1).cumsum()))


@pytest.mark.parametrize("components", [1, 4])
@pytest.mark.parametrize("timed", [True, False])
def test_transcripts_teach_a_recognizer_their_phones(timed, components):
    utterances = [u if timed else u._replace(boundaries=None) for u in spoken(60, 1)]
    hmms = train_hmm(
        utterances, list("abcd"), units=0, components=components, iterations=8, penalty=0, seed=0
    )
    assert len(hmms[-1].mixture) == 12 * components
    heard = [
        (decode_loop(hmms[-1].emissions(u.features), 0).phones, u.phones) for u in spoken(20, 2)
    ]
    assert np.mean([np.array_equal(*pair) for pair in heard]) >= 0.9


def test_self_trained_units_stand_for_phones():
    utterances = [Utterance(u.features, u.fold) for u in spoken(60, 1)]
    hmm = train_hmm(utterances, None, units=12, components=1, iterations=8, penalty=0, seed=0)[-1]
    table = np.zeros((12, 4))
    for features, _, phones, boundaries in spoken(20, 2):
        units, edges, _ = decode_loop(hmm.emissions(features), 0)
        np.add.at(
            table, (np.repeat(units, np.diff(edges)), np.repeat(phones, np.diff(boundaries))), 1
        )
    assert table.max(axis=1).sum() / table.sum() > 0.7  # chance is 0.25


def test_a_held_out_recognizer_is_estimated_without_its_fold():
    shifted = [u._replace(features=u.features + np.float32(0.3 * u.fold)) for u in spoken(80, 1)]
    hmms = train_hmm(shifted, list("abcd"), units=0, components=1, iterations=3, penalty=0, seed=0)
    assert (hmms[0].mixture.means - hmms[1].mixture.means).mean() == pytest.approx(0.3, abs=0.04)
