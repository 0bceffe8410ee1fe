import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import log_softmax, softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.svm import SVC
from support import clustered_vectors

from spoken_lid.ensemble.partitions import all_partitions
from spoken_lid.metrics import detection_llrs
from spoken_lid.parameters.back_end import FusionSettings
from spoken_lid.scoring.calibration import join_sessions
from spoken_lid.scoring.detectors import GaussianDetectors, HammingDetectors
from spoken_lid.scoring.fusion import Fuser, PolynomialSvms, merge_classes
from spoken_lid.scoring.logistic import fit_logistic


@pytest.mark.parametrize(("systems", "name"), [("a", "calibration_a"), ("ab", "fusion_ab")])
def test_logistic_fusion_equals_focal(shared, systems, name):
    folder = shared / "formats" / "scoring_example"
    expected = json.loads((folder / "expected.json").read_text())
    table, languages = pd.read_csv(folder / "scores.csv")[:12], expected["languages"]
    scores = np.stack([table[[f"{s}_{name}" for name in languages]] for s in systems], axis=1)
    weights, offsets = fit_logistic(scores, table["truth"].map(languages.index).to_numpy())
    np.testing.assert_allclose(weights, expected["focal_multiclass"][name]["alpha"], atol=1e-4)
    np.testing.assert_allclose(
        offsets, expected["focal_multiclass"][name]["beta_centred"], atol=1e-4
    )


def test_calibration_recovers_likelihoods_that_grow_with_duration():
    rng = np.random.default_rng(0)
    targets, seconds = rng.integers(4, size=6000), rng.choice([1.0, 3.0, 9.0], 6000)
    precision = (1 + np.log(seconds))[:, None]
    observed = np.eye(4)[targets] + rng.normal(size=(6000, 4)) / np.sqrt(precision)
    streams = (7 * observed + [0, 3, -2, 1])[:, None]
    streams -= streams.mean(axis=0)
    fused = Fuser(FusionSettings()).fit(streams, seconds, targets).transform(streams, seconds)
    assert np.abs(softmax(fused, axis=1) - softmax(observed * precision, axis=1)).mean() < 0.015


def test_scores_worse_than_chance_are_never_inverted():
    targets, seconds = np.arange(20) % 2, np.full(20, 5.0)
    streams = -np.eye(2)[targets][:, None]
    fused = Fuser(FusionSettings()).fit(streams, seconds, targets).transform(streams, seconds)
    np.testing.assert_array_equal(fused.argmax(axis=1), 1 - targets)
    assert softmax(fused, axis=1).max() < 0.51


def test_twenty_separable_clips_do_not_give_certainty():
    targets, seconds = np.arange(20) % 2, np.full(20, 5.0)
    streams = np.eye(2)[targets][:, None]
    fused = Fuser(FusionSettings()).fit(streams, seconds, targets).transform(streams, seconds)
    assert 0.9 < softmax(fused, axis=1).max() < 0.99


def test_polynomial_fusion_is_the_mean_of_three_scikit_learn_svms():
    rng = np.random.default_rng(0)
    targets = rng.integers(3, size=60)
    streams = np.eye(3)[targets][:, None] + rng.normal(size=(60, 2, 3))
    trials = np.column_stack([detection_llrs(streams[:, k]).ravel() for k in range(2)])
    trials /= trials.std(axis=0)
    outputs = [
        SVC(kernel="poly", degree=degree, gamma=0.5, coef0=1, class_weight="balanced")
        .fit(trials, np.eye(3)[targets].ravel())
        .decision_function(trials)
        for degree in (1, 2, 3)
    ]
    fused = PolynomialSvms().fit(streams, targets, seed=0).transform(streams)
    np.testing.assert_allclose(fused.ravel(), np.mean(outputs, axis=0), atol=0.02)


def test_gaussian_detectors_equal_linear_discriminant_analysis():
    codes, labels = clustered_vectors(4, 50, 6, spread=2)
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(codes, labels).predict_log_proba(codes)
    scores = GaussianDetectors(shrinkage=0).fit(codes, labels).score(codes)
    np.testing.assert_allclose(log_softmax(scores, axis=1), expected, atol=1e-3)


def test_a_weight_counts_as_that_many_copies_of_a_code():
    codes, labels = clustered_vectors(4, 50, 6, spread=2)
    copies = np.random.default_rng(0).integers(1, 5, len(codes))
    repeated = GaussianDetectors(0.3).fit(codes.repeat(copies, axis=0), labels.repeat(copies))
    weighted = GaussianDetectors(0.3).fit_weighted(codes, labels, copies)
    np.testing.assert_allclose(weighted.score(codes), repeated.score(codes), atol=1e-4)


def test_hamming_detectors_count_differing_bits():
    partitions, codes = all_partitions(4), np.random.default_rng(0).normal(size=(9, 7))
    distances = (np.sign(codes)[:, :, None] != partitions).sum(axis=1)
    np.testing.assert_array_equal(HammingDetectors(partitions).score(codes), -distances)


def test_a_language_is_the_mean_likelihood_of_its_dialects():
    merged = merge_classes(np.log([[0.2, 0.5, 0.6]]), ["zh", "en", "zh"])
    np.testing.assert_allclose(np.exp(merged), [[0.5, 0.4]])


def test_the_language_spoken_most_wins_over_a_surer_one():
    sessions = np.array([[4.0, 0], [4, 0], [0, 90]])
    assert join_sessions(sessions, np.array([30.0, 30, 30])).argmax() == 0
