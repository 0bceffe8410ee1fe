"""Estimating what a rival takes from a language, on made-up scores."""

import numpy as np
import pytest

from spoken_lid.recognition.confusability import Confusability


@pytest.mark.parametrize("advantage", [0.0, 2.0])
def test_the_estimate_is_the_share_that_such_a_rival_really_wins(advantage):
    random, count = np.random.default_rng(0), 40
    similar = random.uniform(-0.2, 0.8, (count, count)) * (random.random((count, count)) < 0.2)
    np.fill_diagonal(similar, 1)
    truths = np.arange(4000) % count
    fused = 8 * similar[truths] + random.logistic(size=(4000, count))
    fitted = Confusability.fit(fused, truths, [f"{n:02}" for n in range(count)], similar)
    for similarity in (0.3, 0.7):
        rival = 8 * similarity + advantage + random.logistic(size=4000)
        (estimate,) = fitted.shares_taken({"new": similarity}, np.array([advantage]))
        assert estimate == pytest.approx(np.mean(rival > fused.max(axis=1)), rel=0.4)
