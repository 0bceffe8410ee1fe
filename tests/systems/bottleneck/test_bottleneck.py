"""The network and the covariance against their formulas, and the system on real speech."""

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import correlate1d
from support import read_manifest, results, train_model

from spoken_lid import Recognizer
from spoken_lid.audio import Speech, read_samples, resample, telephone
from spoken_lid.parameters.bottleneck import BottleneckSettings
from spoken_lid.systems.bottleneck import front_end, network
from spoken_lid.systems.bottleneck.front_end import BottleneckFrontEnd, covariance_power


@pytest.fixture(scope="module")
def weights():
    stored = safetensors.numpy.load_file(network.WEIGHTS_PATH)
    return {name: values.astype(np.float32) for name, values in stored.items()}


def naive_network(spectrogram, weights):
    def linear(name, values):
        return values @ weights[f"{name}.weight"].astype(float) + weights[f"{name}.bias"]

    def normalised(values):
        return values / np.sqrt(np.mean(values**2, axis=1, keepdims=True) + 1e-5)

    def patch(frame, band):
        frames = np.arange(frame - 1, frame + 3).clip(0, len(spectrogram) - 1)
        bands = np.arange(band - 2, band + 6).clip(0, 63)
        return linear("patch", spectrogram[np.ix_(frames, bands)].ravel()).clip(0)

    def group(frame, band):
        four = [patch(frame + later, band + higher) for later in (0, 2) for higher in (0, 4)]
        return linear("group", np.hstack(four)).clip(0)

    steps = [[group(t, band) for band in range(0, 64, 8)] for t in range(0, len(spectrogram), 4)]
    state, block = linear("step", np.reshape(steps, (len(steps), -1))), 0
    while (taps := weights.get(f"mix{block}")) is not None:
        pairs = zip(state.T, taps.T, strict=True)
        mixed = np.column_stack([correlate1d(x, own, mode="constant") for x, own in pairs])
        state = state + linear(f"down{block}", linear(f"up{block}", normalised(mixed)).clip(0))
        block += 1
    return linear("output", normalised(state))


@pytest.mark.parametrize("frames", [4, 48])
def test_the_network_equals_its_naive_definition(weights, frames):
    spectrogram = np.random.default_rng(0).normal(size=(frames, 64)).astype(np.float32)
    outputs = network.forward(network.patches(spectrogram)[None], weights, np)[0]
    np.testing.assert_allclose(outputs, naive_network(spectrogram, weights), atol=1e-3)


@given(st.integers(1, 40), st.integers(2, 20), st.floats(0.3, 1))
def test_the_covariance_s_power_equals_that_of_its_singular_values(steps, values, power):
    frames = np.random.default_rng(steps).normal(size=(steps, values)).astype(np.float32)
    units = frames / np.linalg.norm(frames, axis=1, keepdims=True)
    _, singular, axes = np.linalg.svd(units / np.sqrt(steps), full_matrices=False)
    expected = axes.T @ np.diag(singular ** (2 * power)) @ axes
    actual = covariance_power(frames, power)
    np.testing.assert_allclose(actual, expected[np.triu_indices(values)], atol=2e-3)


@given(st.integers(0, 2000), st.sampled_from([8000, 16000, 44100]), st.sampled_from([0, 0.05]))
def test_the_shortest_and_silent_sessions_get_a_finite_record(count, rate, level):
    samples = np.random.default_rng(0).normal(0, level, count).astype(np.float32)
    speech = Speech(samples, rate, np.array([[0, count / rate]]))
    (record,) = BottleneckFrontEnd(BottleneckSettings(dimensions=10)).transform([speech])
    assert record["covariance"].shape == (55,)
    assert np.isfinite(record["covariance"]).all()


def test_features_follow_the_words_through_a_telephone(shared, weights):
    for path in read_manifest(shared / "speech/accents.csv")["path"][:3]:
        samples = read_samples(path, sample_rate=16000)
        narrow = resample(telephone(samples, 16000), from_rate=8000, to_rate=16000)
        wide, heard = (network.features(x[: len(samples) - 2], weights) for x in (samples, narrow))
        assert np.corrcoef(wide.ravel(), heard.ravel())[0, 1] > 0.75
        assert np.corrcoef(wide.ravel(), heard[::-1].ravel())[0, 1] < 0.4


def test_it_tells_apart_real_languages_that_the_network_never_heard(shared, small, tmp_path):
    rows = read_manifest(shared / "speech/rare8.csv").query("dialect == ''")
    rows.groupby(["language", "split"]).head(25).to_csv(tmp_path / "rare.csv", index=False)
    path = train_model(tmp_path / "rare.csv", ["bottleneck_vsm"], small | {"augment.copies": []})
    assert results(path.parents[1], "bottleneck_vsm")["accuracy"].item() > 0.7  # chance is 0.25


def test_a_saved_model_does_not_need_the_shipped_weights(corpus, small, monkeypatch):
    changes = {"bottleneck.dimensions": 32, "augment.copies": []}
    path = train_model(corpus, ["bottleneck_vsm"], small | changes)
    monkeypatch.setattr(front_end, "WEIGHTS_PATH", None)
    clip = next(corpus.parent.glob("audio/test/korean-*-10s-0.wav"))
    assert Recognizer.load(path).identify(clip).closest == "Korean"
