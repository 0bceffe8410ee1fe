import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def make_trials():
    """Made-up trials, five to a speaker; a higher ``skill`` makes fewer errors."""

    def make(skill=2.0, *, languages=("de", "en", "fr"), count=150, seed=0, **columns):
        index = np.arange(count)
        truth = index // 5 % len(languages)
        scores = np.random.default_rng(seed).normal(size=(count, len(languages)))
        scores[index, truth] += skill
        labels = {
            "path": [f"/audio/{number}.wav" for number in index],
            "speaker": [f"s{number // 5}" for number in index],
            "truth": np.array(languages)[truth],
            "speech_seconds": 1.0 + index % 25,
        }
        named = {f"score:{name}": column for name, column in zip(languages, scores.T, strict=True)}
        return pd.DataFrame(labels | columns | named)

    return make
