"""Estimating what a rival takes from a language, on made-up scores."""

import numpy as np
import pytest

from spoken_lid.recognition.confusability import Confusability


@pytest.mark.parametrize(("advantage", "gain"), [(0.0, 1.0), (2.0, 1.0), (0.0, 1.7)])
def test_the_estimate_is_the_share_that_such_a_rival_really_wins(advantage, gain):
    random, count = np.random.default_rng(0), 40
    similar = random.uniform(-0.2, 0.8, (count, count)) * (random.random((count, count)) < 0.2)
    np.fill_diagonal(similar, 1)
    truths = np.arange(4000) % count
    fused = 8 * similar[truths] + random.logistic(size=(4000, count))
    fitted = Confusability.fit(fused, fused, truths, [f"{n:02}" for n in range(count)], similar)
    for similarity in (0.3, 0.7):
        rival = gain * (8 * similarity + random.logistic(size=4000)) + advantage
        (estimate,) = fitted.shares_taken({"new": gain * similarity}, np.array([advantage]), gain)
        assert estimate == pytest.approx(np.mean(rival > fused.max(axis=1)), rel=0.4, abs=0.005)
