"""Vectorizers and scorers, on frames drawn from mixtures whose truth is known."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_selection import RFE
from sklearn.svm import LinearSVC
from support import sessions_for

from spoken_lid.core.cache import Records, write_record
from spoken_lid.gmm import Mixture, Selector
from spoken_lid.gmm.alignment import Alignment
from spoken_lid.gmm.eigenchannels import fit_eigenchannels
from spoken_lid.parameters.acoustic import (
    GmmBigramSettings,
    GmmSvmSettings,
    GmmUbmSettings,
    GmmUnigramSettings,
)
from spoken_lid.systems.acoustic.adapted import MapScorer, normalise_scores
from spoken_lid.systems.acoustic.pushed import PushedScorer
from spoken_lid.systems.acoustic.supervectors import Supervectors
from spoken_lid.systems.acoustic.token_elimination import EliminatingSvms, eliminate
from spoken_lid.systems.acoustic.tokens import Tally, TokenBigrams, TokenUnigrams, ngram_weights

SHAPE = (8, 6)
RNG = np.random.default_rng(0)
UBM = Mixture(np.full(8, 1 / 8), RNG.normal(0, 6, SHAPE), RNG.uniform(0.5, 2, SHAPE))
LANGUAGES = RNG.normal(0, 0.12, (4, *SHAPE))
CHANNELS = RNG.normal(0, 0.5, (3, *SHAPE))
LABELS = np.repeat(np.arange(4), 30)


def moved(offsets):
    return Mixture(UBM.weights, UBM.means + offsets * UBM.deviations, UBM.variances)


def aligned(mixture, count, rng):
    chosen = rng.integers(8, size=count)
    frames = rng.normal(mixture.means[chosen], mixture.deviations[chosen]).astype(np.float32)
    components, scores = Selector(UBM).best(frames, 8)
    return Alignment(frames, components, scores[:, :1] - scores, slice(0, 8), 8)


def stored(alignments, folder):
    paths = [folder / str(row) for row in range(len(alignments))]
    for alignment, path in zip(alignments, paths, strict=True):
        write_record(alignment.to_record(), path)
    return Records([str(path) for path in paths])


def tokens(sequence, size=4):
    column = np.array(sequence)[:, None]
    return Alignment(0.0 * column, column, 0.0 * column, slice(0, size), size)


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    """Sessions whose planted channel offsets are far larger than their languages'."""
    rng = np.random.default_rng(1)
    offsets = LANGUAGES[LABELS] + np.tensordot(rng.normal(size=(len(LABELS), 3)), CHANNELS, 1)
    alignments = [aligned(moved(each), 400, rng) for each in offsets]
    return stored(alignments, tmp_path_factory.mktemp("records"))


def accuracy(scores, labels=LABELS):
    return np.mean(scores.argmax(axis=1) == labels)


@pytest.mark.parametrize("shift", [None, CHANNELS[0].astype(np.float32)], ids=["plain", "shifted"])
def test_top_n_ratios_match_scoring_the_whole_mixtures(shift):
    alignment = aligned(UBM, 200, np.random.default_rng(0))
    base = 0 if shift is None else shift
    fits = [moved(base + each).log_likelihood(alignment.frames).mean() for each in (0, *LANGUAGES)]
    for n in 8, 2:
        ratios = alignment.head(n).log_ratios(UBM, LANGUAGES.astype(np.float32), shift=shift)
        assert ratios == pytest.approx(np.array(fits[1:]) - fits[0], abs=1e-3)


def test_eigenchannels_recover_a_planted_offset_and_leave_the_language():
    rng = np.random.default_rng(2)
    planted = np.tensordot(rng.normal(size=(len(LABELS), 3)), CHANNELS, 1)
    offsets = (10 * LANGUAGES[LABELS] + planted).astype(np.float32)
    batches = [(offsets[start::2], LABELS[start::2]) for start in range(2)]
    channels = fit_eigenchannels(lambda: batches, UBM.weights, rank=3, seed=0)
    statistics = aligned(moved(planted[0]), 5000, rng).statistics(UBM, 1.0)
    assert np.linalg.norm(channels.shift(statistics) - planted[0]) < 0.05 * np.linalg.norm(
        planted[0]
    )


def test_compensation_removes_planted_channels_from_gmm_ubm_scores(records):
    def held_out(rank):
        scorer = MapScorer(GmmUbmSettings(eigenchannels=rank))
        return accuracy(scorer.fit_score(records, None, sessions_for(LABELS)))

    assert held_out(0) < 0.7
    assert held_out(3) > 0.95


def test_compensation_helps_pushed_models(records):
    sessions = sessions_for(LABELS)
    vectors = Supervectors(GmmSvmSettings()).fit(records, sessions).transform(records)
    plain, compensated = (
        PushedScorer(GmmSvmSettings(eigenchannels=rank, c=1)).fit_score(records, vectors, sessions)
        for rank in (0, 3)
    )
    assert accuracy(plain) < accuracy(compensated) > 0.95


def test_pushed_models_are_alpha_weighted_means_of_the_support_vectors(records):
    settings, sessions = GmmSvmSettings(eigenchannels=0, c=1e-4), sessions_for(LABELS)
    vectors = Supervectors(settings).fit(records, sessions).transform(records)
    scorer = PushedScorer(settings)
    scorer.fit_score(records, vectors, sessions)
    # At so low a cost every session is a support vector at its bound, so the means are plain.
    adapter = scorer.adapter_
    offsets = np.array([adapter.statistics(adapter.alignment(r)).offsets(1) for r in records])
    assert scorer.offsets_[1] == pytest.approx(offsets[LABELS == 1].mean(axis=0), abs=1e-4)
    assert scorer.offsets_[4 + 1] == pytest.approx(offsets[LABELS != 1].mean(axis=0), abs=1e-4)


@pytest.mark.parametrize(
    "scorer",
    [
        MapScorer(GmmUbmSettings(eigenchannels=3)),
        PushedScorer(GmmSvmSettings(eigenchannels=3, c=1)),
        EliminatingSvms(keep=0.3, c=1),
    ],
    ids=lambda scorer: type(scorer).__name__,
)
def test_a_folds_scores_do_not_depend_on_its_labels(scorer, records):
    sessions = sessions_for(LABELS)
    vectors = Supervectors(GmmSvmSettings()).fit(records, sessions).transform(records)
    fold = sessions.folds == 0
    relabelled = replace(sessions, labels=np.where(fold, (LABELS + 1) % 4, LABELS))
    before, after = (scorer.fit_score(records, vectors, each) for each in (sessions, relabelled))
    # Only each class's bias, which all sessions share, is learnt from every fold.
    assert np.ptp(after[fold] - before[fold], axis=0) == pytest.approx(0, abs=1e-4)
    assert after[~fold] != pytest.approx(before[~fold], abs=1e-4)


def test_supervectors_give_the_kl_kernel(records):
    settings = GmmSvmSettings(kernel="kl", relevance=16, posterior_scale=1)
    vectorizer = Supervectors(settings).fit(records, sessions_for(LABELS))
    prior, expected = vectorizer.adapter_.background_, []
    for record in records[:3]:
        statistics = Selector(UBM).accumulate(record["frames"].astype(np.float32))
        change = statistics.adapt_means(prior, relevance=16).means - prior.means
        vector = (np.sqrt(prior.weights[:, None] / prior.variances) * change).ravel()
        expected.append(vector / np.linalg.norm(vector))
    assert vectorizer.transform(records[:3]) == pytest.approx(np.array(expected), abs=2e-3)


def test_score_normalisation():
    scores = np.log([[1.0, 2.0, 6.0]])
    assert np.exp(normalise_scores(scores, "llr"))[0] == pytest.approx([1 / 4, 2 / 3.5, 6 / 1.5])
    assert np.exp(normalise_scores(scores, "max"))[0] == pytest.approx([1 / 6, 2 / 6, 6 / 2])


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"weighting": "sqrt"}, [1, 2, 4]),
        ({"weighting": "sqrt", "t2": 3}, [1, 2, 3]),
        ({"weighting": "log"}, np.log(np.e * 21 / np.array([16, 4, 1])) / np.log(np.e * 21 / 16)),
        ({"weighting": "idf", "t1": 0}, [1, np.log(8 / 7) / np.log(2), 3]),
        ({"weighting": "idf", "t1": 0.5}, [1, 0.5, 3]),
        ({"weighting": "none"}, [1, 1, 1]),
    ],
)
def test_ngram_weights(changes, expected):
    tally = Tally(np.arange(3), frequencies=np.array([16.0, 4, 1]), sessions=np.array([4, 7, 1]))
    assert ngram_weights(tally, 7, GmmUnigramSettings(**changes)) == pytest.approx(expected)


def test_each_of_the_n_best_counts_once_at_a_posterior_scale_of_zero():
    components, gaps = np.array([[2, 0, 1], [2, 3, 0]]), np.array([[0, 5, 9], [0, 1, 2.0]])
    record = Alignment(np.zeros((2, 1)), components, gaps, slice(0, 4), 4).to_record()
    numbers, shares = TokenUnigrams(GmmUnigramSettings(n_best=2, posterior_scale=0)).count(record)
    assert dict(zip(numbers, shares, strict=True)) == {0: 0.25, 2: 0.5, 3: 0.25}


def test_bigram_counts_are_those_of_consecutive_tokens():
    sequence = np.random.default_rng(0).choice([3, 70_000, 99_999], 51).tolist()
    record = tokens(sequence, size=100_000).to_record()
    numbers, shares = TokenBigrams(GmmBigramSettings(lag=1)).count(record)
    counts = {divmod(n, 100_000): round(50 * s) for n, s in zip(numbers, shares, strict=True)}
    assert counts == Counter(pairwise(sequence))


def test_bigram_vectors_are_sparse_and_drop_what_training_never_saw(tmp_path):
    training = stored([tokens([0, 1, 0, 1]), tokens([1, 2, 2])], tmp_path)
    settings = GmmBigramSettings(lag=1, weighting="none", square_root=False)
    vectorizer = TokenBigrams(settings).fit(training, sessions_for([0, 1]))
    vectors = vectorizer.transform([tokens(each).to_record() for each in ([0, 1, 3, 3], [3])])
    assert sparse.issparse(vectors)
    assert vectors.toarray().tolist() == [[1, 0, 0, 0], [0, 0, 0, 0]]
    vectorizer = TokenBigrams(GmmBigramSettings(lag=1, max_bigrams=1))
    assert vectorizer.fit(training, sessions_for([0, 1])).ngrams_.tolist() == [0 * 4 + 1]


def test_elimination_keeps_the_columns_that_scikit_learn_keeps():
    rng = np.random.default_rng(0)
    signs, vectors = rng.choice([-1, 1], 200), rng.normal(0, 0.1, (200, 64)).astype(np.float32)
    vectors[:, [5, 20, 41, 60]] += 0.08 * signs[:, None]
    columns, _ = eliminate(sparse.csr_array(vectors), signs[:, None], c=1, keep=1 / 16)
    peer = RFE(LinearSVC(loss="hinge"), n_features_to_select=4, step=8).fit(vectors, signs)
    assert columns.tolist() == np.flatnonzero(peer.support_).tolist() == [5, 20, 41, 60]
