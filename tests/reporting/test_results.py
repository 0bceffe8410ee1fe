import numpy as np
import pandas as pd
import pytest

from spoken_lid.errors import CorpusError
from spoken_lid.reporting.bootstrap import paired_bootstrap
from spoken_lid.reporting.compare import Experiment, compare_experiments
from spoken_lid.reporting.results import format_results, results_table

SCORES = ["score:de", "score:en", "score:fr"]


def only_row(trials, **options):
    (row,) = results_table({"system": trials}, **options).to_dict("records")
    return row


def test_a_row_for_each_test_set_and_duration_longest_first(make_trials):
    trials = make_trials(test_set=["b", "a"] * 75, duration=["3", "30", "10"] * 50)
    table = results_table({"one": trials, "two": trials})
    assert (table["test_set"] + table["duration"]).tolist()[:4] == ["a30", "a10", "a3", "b30"]
    assert table["trials"].tolist() == [25] * 12


def test_a_test_set_is_scored_among_its_own_targets(make_trials):
    trials = make_trials(targets="de|en")
    by_hand = trials[trials["truth"] != "fr"].drop(columns=["score:fr", "targets"])
    row, expected = only_row(trials), only_row(by_hand)
    assert (row["trials"], row["out_of_set_trials"]) == (100, 50)
    for metric in ("accuracy", "cavg", "pooled_eer", "average_eer", "cllr", "ece"):
        assert row[metric] == pytest.approx(expected[metric])
    with pytest.raises(CorpusError, match="fewer than two of the target languages"):
        only_row(trials.assign(targets="de|xx"))


def test_no_speech_is_wrong_even_for_the_first_language(make_trials):
    trials = make_trials(50, out_of_set=0.01)
    trials.loc[trials["truth"] == "de", [*SCORES, "speech_seconds", "out_of_set"]] = [0] * 4 + [
        None
    ]
    trials.loc[len(trials)] = trials.iloc[-1].to_dict() | {"truth": "xx", "out_of_set": 0.999}
    row = only_row(trials)
    assert (row["accuracy"], row["cavg"], row["no_speech"]) == pytest.approx((2 / 3, 1 / 6, 50))
    assert row["open_set_cavg"] == pytest.approx(1 / 6)


def test_sets_that_cannot_define_every_measure(make_trials):
    trials = make_trials(out_of_set=0.3)
    outside = results_table({"s": trials.assign(truth="xx")}, resamples=20)
    assert outside.filter(regex="cavg|eer|accuracy").isna().all(axis=None)
    assert format_results(outside).split()[-3:] == ["s", "0", "150"]
    one = only_row(trials[trials["truth"] == "en"], resamples=20)
    assert 0 < one["cavg"] < 0.5 and np.isnan(one["average_eer"])
    assert np.isnan(only_row(trials.assign(speaker="one"), resamples=20)["cavg_low"])


def test_the_out_of_set_eer_and_its_interval_follow_the_probability(make_trials):
    trials = make_trials(languages=("de", "xx", "en")).drop(columns="score:xx")
    row = only_row(trials.assign(out_of_set=0.1 + 0.8 * (trials["truth"] == "xx")), resamples=30)
    assert row["out_of_set_eer"] == row["out_of_set_eer_high"] == 0


def test_intervals_count_speakers_and_not_their_clips(make_trials):
    trials = make_trials(1.0, count=300, speaker=[f"s{number}" for number in range(300)])
    once, often = (only_row(pd.concat([trials] * n), resamples=1000) for n in (1, 4))
    width = once["accuracy_high"] - once["accuracy_low"]
    binomial = 2 * 1.96 * np.sqrt(once["accuracy"] * (1 - once["accuracy"]) / 300)
    assert width == pytest.approx(binomial, rel=0.15)
    assert often["accuracy_high"] - often["accuracy_low"] == pytest.approx(width)


@pytest.mark.parametrize("metric", ["cavg", "accuracy", "pooled_eer"])
def test_the_paired_test_finds_a_real_difference_in_any_row_order(make_trials, metric):
    good, poor = make_trials(2.0), make_trials(1.0)
    gap = paired_bootstrap(good, poor.iloc[::-1], metric, resamples=200)
    assert gap.verdict == "better" and gap.same_trials and gap.low < gap.estimate < gap.high
    assert gap.estimate == pytest.approx(only_row(good)[metric] - only_row(poor)[metric])
    assert paired_bootstrap(poor, good, metric, resamples=200).verdict == "worse"
    same = paired_bootstrap(good, good.iloc[::-1], metric, resamples=200)
    assert (same.estimate, same.p, same.verdict) == (0, 1, "within the noise")


def test_the_paired_test_seldom_tells_equal_systems_apart(make_trials):
    pairs = [(make_trials(seed=seed), make_trials(seed=seed + 100)) for seed in range(40)]
    assert sum(paired_bootstrap(*pair, resamples=200).p < 0.05 for pair in pairs) <= 5


def test_a_comparison_ranks_and_shows_only_what_differs(make_trials):
    def experiment(name, trials):
        return Experiment(name, {"experiment": name, "seed": 0, "svm": {"kind": name}}, trials)

    elsewhere = make_trials(0.1, path=[f"/other/{number}" for number in range(150)])
    runs = {
        "ovr": make_trials(1),
        "dar": make_trials(3),
        "ovo": make_trials(0.5)[:90],
        "x": elsewhere,
    }
    comparison = compare_experiments([experiment(*run) for run in runs.items()], resamples=100)
    assert comparison.results.index.tolist() == ["dar", "ovr", "ovo", "x"]
    assert comparison.parameters.columns.tolist() == ["svm.kind"]
    lines = str(comparison).splitlines()
    assert lines[1].endswith("best") and "worse: +" in lines[2]
    assert "no trials in common" in lines[4]
    assert lines[5].startswith("ovo and dar were not") and "the 90 that they share" in lines[5]
    assert str(compare_experiments([experiment("dar", runs["dar"])])).endswith("best")


def test_intervals_hold_their_estimates_with_few_trials_a_language(make_trials):
    names = [f"language {number}" for number in range(60)]
    trials = make_trials(languages=names, count=300, speaker="")
    row = only_row(trials, resamples=100)
    for metric in ("average_eer", "pooled_eer", "ece", "cavg"):
        assert row[f"{metric}_low"] < row[metric] < row[f"{metric}_high"]


def test_dialects_of_a_target_language_are_targets(make_trials):
    trials = make_trials(languages=("north", "south", "de"), targets="en|fr")
    trials["language"] = trials["truth"].replace({"north": "en", "south": "en"})
    assert only_row(trials)["trials"] == 100
