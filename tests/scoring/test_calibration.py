"""What the calibration learns from, and that it stays honest on scarce and uneven classes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from support import clustered_vectors, read_manifest, sessions_for, train_model, trials

from spoken_lid.ensemble.partitions import one_versus_rest
from spoken_lid.parameters.back_end import DetectorSettings, EnsembleSettings, FusionSettings
from spoken_lid.scoring.calibration import Calibration
from spoken_lid.scoring.detectors import fit_detectors
from spoken_lid.scoring.output_codes import OneVersusRest, OutputCodes


def spoken_by(speakers, labels):
    """Sessions whose folds keep each of the numbered speakers whole."""
    return replace(sessions_for(labels), speakers=speakers.astype(str), folds=speakers % 10)


def calibrate(scores, sessions, **options):
    return Calibration.fit(
        scores, sessions, sessions.calibration_rows, FusionSettings(), 0, **options
    )


def test_noise_is_not_learnt_as_a_foreign_language():
    rng = np.random.default_rng(0)
    labels = np.tile([0, 1, 2, -1], 100)
    noisy = np.arange(400) >= 200
    scores = np.where(noisy, 0.5, 3)[:, None] * (labels[:, None] == np.arange(3))
    scores = (scores + rng.normal(size=(400, 3)))[:, None]
    sessions = replace(
        sessions_for(labels), labels=labels, targets=labels, copies=np.where(noisy, "noise", "")
    )
    with_copies = calibrate(scores, sessions).out_of_set
    without = calibrate(scores[~noisy], sessions[~noisy]).out_of_set
    np.testing.assert_allclose(with_copies.weights_, without.weights_)


def test_chance_scores_of_a_few_voices_give_no_confidence():
    """Five streams that know no language, but that give each voice scores of its own."""
    rng = np.random.default_rng(0)
    speakers = np.repeat(np.arange(146), 10)
    sessions = spoken_by(speakers, np.repeat([0, 1, 2], [30, 1400, 30]))
    confidences = []
    for _ in range(10):
        scores = rng.normal(size=(146, 5, 3))[speakers] + 0.3 * rng.normal(size=(1460, 5, 3))
        fused = calibrate(scores, sessions).log_likelihoods(
            rng.normal(size=(200, 5, 3)), np.full(200, 5.0)
        )
        confidences.append(softmax(fused, axis=1).max(axis=1).mean())
    assert np.mean(confidences) < 0.47  # chance is 1/3


@pytest.mark.parametrize(
    ("voices", "absolute", "low", "high"),
    [(1, False, 0.5, 0.8), (1, True, 0.98, 1), (50, False, 0.98, 1)],
)
def test_separable_scores_are_trusted_only_with_many_voices_or_from_outside(
    voices, absolute, low, high
):
    labels = np.repeat([0, 1], 100)
    sessions = spoken_by(np.arange(200) * voices // 100, labels)
    scores = np.eye(2)[labels][:, None]
    fused = calibrate(scores, sessions, absolute=[absolute]).log_likelihoods(
        scores, sessions.seconds
    )
    assert low < softmax(fused, axis=1)[0, 0] < high


def test_without_class_offsets_targets_that_have_no_sessions_compete():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=3000)
    scores = 2 * np.eye(20)[labels] + rng.normal(size=(3000, 20))
    sessions = spoken_by(np.arange(3001), np.append(labels, 19))[:3000]
    calibration = calibrate(scores[:, None], sessions, absolute=[True], class_offsets=False)
    assert not calibration.fuser.offsets_.any()
    assert not calibration.out_of_set.offsets_.any()
    best = minimize_scalar(lambda w: -log_softmax(w * scores, axis=1)[range(3000), labels].mean())
    assert calibration.fuser.stream_weights()[0] == pytest.approx(best.x, rel=0.02)


def test_detectors_do_not_learn_the_mark_that_holding_out_leaves_on_a_scarce_class():
    """The SVMs that lack one of a class's three speakers score that class low."""
    labels = np.repeat([0, 1, 2], 30)
    sessions, partitions = spoken_by(np.arange(90) // 10, labels), one_versus_rest(3)
    held_out = 0.3 * np.random.default_rng(0).normal(size=(90, 3)) - np.eye(3)[labels]
    detectors, _ = fit_detectors(held_out, sessions, partitions, DetectorSettings(), 0)
    assert list(detectors.score(np.eye(3)).argmax(axis=1)) == [0, 1, 2]


def uneven(sizes, spread):
    """Training vectors with their sessions, and 30 new vectors a class with their labels."""
    vectors, labels = clustered_vectors(len(sizes), max(sizes) + 30, 400, spread=spread)
    place = np.arange(len(labels)) % (max(sizes) + 30)
    train, new = place < np.array(sizes)[labels], place >= max(sizes)
    return (
        vectors[train],
        spoken_by(np.arange(sum(sizes)), labels[train]),
        vectors[new],
        labels[new],
    )


def test_scarce_classes_do_not_crowd_the_large_ones_out_of_the_output_code():
    vectors, sessions, new, truth = uneven([40] * 5 + [3] * 10, spread=3)
    scorer = OutputCodes(EnsembleSettings(c=1), DetectorSettings())
    scorer.fit_score(None, vectors, sessions)
    assert len(np.unique(scorer.ranking_.partitions, axis=0)) == 105
    answers = scorer.score(None, new)[:, :5].argmax(axis=1)
    assert np.mean((answers == truth)[truth < 5]) > 0.95


def test_a_scarce_dialect_can_be_the_answer():
    vectors, sessions, new, truth = uneven([100, 10, 100], spread=4)
    sessions = replace(sessions, class_targets=["a", "a", "b"], targets=sessions.labels // 2)
    scorer = OneVersusRest(c=1)
    calibration = calibrate(scorer.fit_score(None, vectors, sessions)[:, None], sessions)
    scores = scorer.score(None, new[truth == 1])[:, None, None]
    answers = [calibration.dialect(each, np.array([5.0]), "a") for each in scores]
    assert answers.count("class001") >= 24


def test_three_clips_beside_many_of_real_speech(shared, tmp_path):
    """Cut shorter than the others, the scarce classes would be told by their length."""
    rows = read_manifest(shared / "speech" / "main15.csv")
    parts = [
        rows[(rows["language"] == language) & (rows["split"] == split)].head(count)
        for language, clips in {"de": 3, "fr": 70, "it": 3}.items()
        for split, count in {"train": clips, "test": 15}.items()
    ]
    pd.concat(parts).to_csv(tmp_path / "uneven.csv", index=False)
    parameters = {"data_dir": tmp_path, "workers": 1, "recognizers.count": 3}
    model = train_model(tmp_path / "uneven.csv", ["ppr_vsm"], parameters)
    table = trials(model.parents[1], "ppr_vsm")
    probabilities = softmax(table.filter(like="score").to_numpy(), axis=1)
    right = probabilities.argmax(axis=1) == pd.factorize(table["language"], sort=True)[0]
    assert probabilities.max(axis=1).mean() < right.mean() + 0.2
    assert np.mean(probabilities.argmax(axis=1) == 1) < 0.8
