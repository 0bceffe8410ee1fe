import numpy as np
import pandas as pd

from spoken_lid.reporting.scored_recordings import language_results


def test_each_language_is_judged_under_the_prior_and_silence_is_wrong():
    trials = pd.DataFrame(
        [("de", 1, 0, 3), ("de", 0, 1, 3), ("de", 0, 0, 0), ("en", 0, 5, 3), ("xx", 9, 0, 3)],
        columns=["truth", "score:de", "score:en", "speech_seconds"],
    )
    assert language_results(trials).to_dict("index") == {
        "de": {"clips": 3, "accuracy": 1 / 3, "mistake": "en"},
        "en": {"clips": 1, "accuracy": 1, "mistake": ""},
    }
    with_prior = language_results(trials, np.log([0.9, 0.1]))
    assert with_prior.loc["de"].tolist() == [3, 2 / 3, "no speech"]
