import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.special import logsumexp
from sklearn.metrics import roc_curve

from spoken_lid import metrics
from spoken_lid.errors import ParameterError

LANGUAGES = ["english", "german", "tamil"]
tied_scores = st.lists(st.integers(-6, 6), min_size=1, max_size=25)


def random_trials(seed, segments=60, languages=4):
    random = np.random.default_rng(seed)
    truth = random.integers(-1, languages, segments)
    scores = random.normal(size=(segments, languages)) + 1.5 * (truth[:, None] == range(languages))
    return scores, truth


def test_every_value_of_the_reference_scorers(shared):
    folder = shared / "formats/scoring_example"
    table = pd.read_csv(folder / "scores.csv")
    sections = json.loads((folder / "expected.json").read_text()).values()
    focal = next(one for one in sections if "cavg_closed_top1" in one)
    llreval = next(one for one in sections if "pooled_min_cllr" in one)
    sklearn = next(one for one in sections if "eer_per_target" in one)
    truth = pd.Index(LANGUAGES).get_indexer(table["truth"])
    a, b = (table[[f"{system}_{name}" for name in LANGUAGES]].to_numpy() for system in "ab")
    closed, opened = metrics.detection_llrs(a), metrics.detection_llrs(a, out_of_set=table["a_oos"])
    llrs = pd.read_csv(folder / "expected_llr.csv")
    np.testing.assert_allclose(closed[:12], llrs.filter(like="closed_")[:12], atol=1e-8)
    np.testing.assert_allclose(opened, llrs.filter(like="open_"), atol=1e-8)
    pooled = metrics.split_trials(closed, truth)
    ours, theirs = zip(
        (metrics.cavg(closed, truth), focal["cavg_closed"]),
        (metrics.cavg(opened, truth, open_set=True), focal["cavg_open"]),
        (metrics.cavg(metrics.top_decisions(a), truth), focal["cavg_closed_top1"]),
        (metrics.average_cllr(closed, truth), focal["lre07_cllr_closed"]),
        (metrics.average_cllr(opened, truth, open_set=True), focal["lre07_cllr_open"]),
        (metrics.multiclass_cllr(a, truth), focal["multiclass_cllr_a"]),
        (metrics.multiclass_cllr(b[:12], truth[:12]), focal["multiclass_cllr_b"]),
        (metrics.pooled_eer(closed, truth), llreval["pooled_eer_rocch"]),
        (metrics.average_eer(closed, truth), llreval["average_eer_rocch"]),
        (metrics.binary_cllr(*pooled), llreval["pooled_cllr"]),
        (metrics.min_cllr(*pooled), llreval["pooled_min_cllr"]),
        (metrics.pooled_eer(closed, truth, method="interpolated"), sklearn["pooled_eer"]),
        (metrics.average_eer(closed, truth, method="interpolated"), sklearn["average_eer"]),
        strict=True,
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-7)


@given(st.lists(st.floats(-2000, 2000), min_size=2, max_size=6))
def test_llrs_follow_the_formula_however_far_apart_the_scores(scores):
    naive = [
        score - logsumexp(np.delete(scores, index)) + np.log(len(scores) - 1)
        for index, score in enumerate(scores)
    ]
    np.testing.assert_allclose(metrics.detection_llrs(scores), naive, atol=1e-9)


@given(tied_scores, tied_scores)
def test_both_eers_agree_with_independent_routes(targets, nontargets):
    labels = [1] * len(targets) + [0] * len(nontargets)
    false_alarms, hits, _ = roc_curve(labels, targets + nontargets)
    misses = 1 - hits
    crossing = np.interp(0, false_alarms - misses, false_alarms)
    ours = metrics.equal_error_rate(targets, nontargets, method="interpolated")
    assert ours == pytest.approx(crossing)
    # The hull's EER is the highest, over priors, of the lowest error rate at any threshold.
    limits = np.column_stack([np.ones_like(misses), false_alarms - misses])
    minimax = linprog([-1, 0], A_ub=limits, b_ub=false_alarms, bounds=(0, 1)).x[0]
    assert metrics.equal_error_rate(targets, nontargets) == pytest.approx(minimax, abs=1e-8)
    x, y = metrics.det_points(targets, nontargets)
    assert -np.trapezoid(y, x) == pytest.approx(np.trapezoid(misses, false_alarms))


@pytest.mark.parametrize(
    "measure",
    [
        metrics.accuracy,
        metrics.average_cllr,
        metrics.average_eer,
        metrics.cavg,
        metrics.expected_calibration_error,
        metrics.multiclass_cllr,
        metrics.pooled_eer,
    ],
)
def test_a_weight_is_the_same_as_repeating_the_segment(measure):
    scores, truth = random_trials(0)
    counts = np.random.default_rng(1).integers(0, 3, (4, len(truth)))
    counts[0, truth == 2] = 0
    repeated = [measure(scores.repeat(row, axis=0), truth.repeat(row)) for row in counts]
    assert np.isfinite(repeated).all()
    np.testing.assert_allclose(measure(scores, truth, weights=counts.astype(float)), repeated)
    assert np.isnan(measure(scores, np.full_like(truth, -1)))


def test_a_language_without_trials_still_pays_for_false_alarms():
    accepted = [[1, 0, 1], [0, 1, 0]]
    assert metrics.cavg(accepted, [0, 1]) == pytest.approx(0.5 * 1 / 4)
    assert metrics.cavg(np.ones((2, 3)), [0, 1]) == metrics.cavg(np.zeros((2, 3)), [0, 1]) == 0.5


@pytest.mark.parametrize("languages", [2, 3, 7, 15, 100])
def test_equal_scores_accept_nothing_and_are_never_right(languages):
    scores = np.zeros((1, languages))
    assert not metrics.detection_llrs(scores).any()
    assert metrics.accuracy(scores, [0]) == 0


def test_calibration_error_of_a_worked_case():
    # Four segments at 90%, three of them right; one at 55%, wrong.
    scores = np.log([[0.9, 0.1]] * 4 + [[0.45, 0.55]])
    error = metrics.expected_calibration_error(scores, [0, 0, 0, 1, 0])
    assert error == pytest.approx(0.8 * 0.15 + 0.2 * 0.55)
    confidence, right, counts = metrics.reliability(scores, [0, 0, 0, 1, 0])
    assert (confidence[13], right[13], counts[13]) == pytest.approx((0.9, 0.75, 4))


@pytest.mark.parametrize(
    ("scores", "truth", "message"),
    [([[0, np.nan]], [0], "NaN"), ([[0, 1]], [2], "column numbers"), ([0, 1], [0], "must be")],
)
def test_bad_arrays_are_refused(scores, truth, message):
    with pytest.raises(ParameterError, match=message):
        metrics.cavg(scores, truth)


def test_importing_needs_numpy_alone():
    check = "import sys, spoken_lid.metrics; assert not {'scipy', 'pandas'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
