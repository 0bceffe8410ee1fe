import numpy as np
import pytest
import python_speech_features as reference
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import PolynomialFeatures

from spoken_lid.features.deltas import deltas, shifted_deltas
from spoken_lid.features.mfcc import mfcc
from spoken_lid.features.normalise import normalise
from spoken_lid.features.spectra import band_energies
from spoken_lid.systems.sdc.glds import mean_monomials


@given(st.integers(1, 9), st.floats(0.1, 1), st.integers(1, 90), st.integers(1, 300))
def test_band_energies_equal_the_discrete_fourier_transform(power, filled, hop, frames):
    random, size = np.random.default_rng(frames), 2**power
    window = random.random(max(1, int(size * filled)))
    bands = random.random((size // 2 + 1, 5)).round()
    samples = random.normal(size=len(window) - 1 + frames * hop)
    cut = np.array([samples[t * hop :][: len(window)] for t in range(frames)])
    waves = np.exp(-2j * np.pi * np.outer(range(len(window)), range(len(bands))) / size)
    found = band_energies(samples, window=window, hop=hop, bands=bands)
    np.testing.assert_allclose(found, abs(cut * window @ waves) ** 2 @ bands, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(("rate", "fft_size"), [(8000, 256), (16000, 512), (22050, 1024)])
@pytest.mark.parametrize("length", [1, 200, 201, 30_000])
def test_mfcc_equals_python_speech_features(rate, fft_size, length):
    samples = np.random.default_rng(0).normal(0, 0.1, length).astype(np.float32)
    samples[length // 2 + 1 : length // 2 + 2000] = 0
    expected = reference.mfcc(
        samples.astype(float), rate, nfilt=24, nfft=fft_size, lowfreq=100, winfunc=np.hamming
    )
    np.testing.assert_allclose(mfcc(samples, sample_rate=rate, low_hz=100), expected, atol=2e-3)


@given(st.integers(1, 30), st.integers(1, 4))
def test_deltas_equal_python_speech_features(frames, width):
    features = np.random.default_rng(frames).normal(size=(frames, 3))
    np.testing.assert_allclose(
        deltas(features, width=width), reference.delta(features, width), atol=1e-12
    )


@given(st.integers(1, 30), *(st.integers(1, 5) for _ in "ndpk"))
def test_shifted_deltas_follow_their_definition(frames, n, d, p, k):
    cepstra = np.random.default_rng(frames).normal(size=(frames, 6))

    def c(t):
        return cepstra[min(max(t, 0), frames - 1), :n]

    expected = [
        np.concatenate([c(t + i * p + d) - c(t + i * p - d) for i in range(k)])
        for t in range(frames)
    ]
    np.testing.assert_array_equal(shifted_deltas(cepstra, n=n, d=d, p=p, k=k), expected)


def test_normalising_a_constant_gives_zeros():
    result = normalise(np.column_stack([np.ones(50), np.arange(50.0)]))
    np.testing.assert_allclose(result.std(axis=0), [0, 1], atol=1e-6)


def test_glds_equals_the_explicit_expansion():
    frames = np.random.default_rng(0).normal(0.2, 1, (1100, 49)).astype(np.float32)
    expansion = PolynomialFeatures(3).fit(frames)
    expected = expansion.transform(frames).mean(axis=0, dtype=float)
    column = {tuple(powers): number for number, powers in enumerate(expansion.powers_)}
    order = [
        column[tuple(np.bincount([i, j, k], minlength=50)[1:])]
        for j in range(50)
        for i in range(j + 1)
        for k in range(j, 50)
    ]
    assert len(set(order)) == 22_100
    np.testing.assert_allclose(mean_monomials(frames), expected[order], atol=1e-5)
