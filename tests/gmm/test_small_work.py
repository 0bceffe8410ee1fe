import numpy as np

from spoken_lid.core import arrays
from spoken_lid.gmm import Mixture, Selector


def test_a_session_is_scored_on_the_cpu_even_when_there_is_a_gpu(monkeypatch):
    random = np.random.default_rng(0)
    mixture = Mixture(np.full(512, 1 / 512), random.normal(size=(512, 56)), np.ones((512, 56)))
    frames = random.normal(size=(3000, 56)).astype(np.float32)
    expected = Selector(mixture).best(frames, 3), mixture.log_likelihood(frames)
    monkeypatch.setattr(arrays, "_device", "cuda")
    monkeypatch.setattr(arrays, "namespace", None)
    np.testing.assert_equal(
        (Selector(mixture).best(frames, 3), mixture.log_likelihood(frames)), expected
    )
    assert mixture.uses_device(np.tile(frames, (20, 1)))
