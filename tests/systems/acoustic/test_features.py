import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft, signal

from spoken_lid.audio import Speech, telephone
from spoken_lid.features.filterbank import cosine_transform, log_band_powers, quadrature_filters
from spoken_lid.features.rasta import rasta
from spoken_lid.parameters.acoustic import GmmFeatureSettings
from spoken_lid.systems.acoustic.features import gmm_features
from spoken_lid.systems.acoustic.gender import median_pitch

RATE = 8000
TIME = np.arange(RATE) / RATE
MELS = np.linspace(2595 * np.log10(1 + 100 / 700), 2595 * np.log10(1 + 3800 / 700), 21)
CENTRES = 700 * (10 ** (MELS[1:-1] / 2595) - 1)
FILTERS = quadrature_filters(sample_rate=RATE, bands=19, low=100.0, high=3800.0)
PAPER = GmmFeatureSettings(
    cepstra=19, sdc_d=3, sdc_p=3, sdc_centred=False, dynamic_range=None, stride=1
)


def speech(samples):
    return Speech(samples.astype(np.float32), RATE, np.array([[0, len(samples) / RATE]]))


def noise(count):
    return np.random.default_rng(0).normal(size=count)


def test_filters_have_linear_phase():
    assert FILTERS[::-1, 0] == pytest.approx(FILTERS[:, 0])
    assert FILTERS[::-1, 1] == pytest.approx(-FILTERS[:, 1])


@pytest.mark.parametrize("band", range(19))
def test_a_tone_gives_steady_power_in_its_own_mel_band(band):
    powers = log_band_powers(np.sin(2 * np.pi * CENTRES[band] * TIME), sample_rate=RATE)[5:-5]
    assert set(powers.argmax(axis=1)) == {band}
    assert np.ptp(powers[:, band]) < 0.01


def test_band_powers_match_direct_convolution():
    samples = noise(RATE) * (1.1 + np.sin(2 * np.pi * 4 * TIME))
    window = signal.windows.hann(17)[1:-1]
    powers = log_band_powers(samples, sample_rate=RATE)
    for band in 0, 9, 18:
        envelope = sum(np.convolve(samples, taps, "same") ** 2 for taps in FILTERS[:, :, band].T)
        expected = np.log(np.convolve(envelope[8::16], window, "same")[2::5])
        assert powers[1:-1, band] == pytest.approx(expected[1:-1], abs=5e-3)


def test_cepstra_are_the_dct():
    powers = noise((7, 19))
    assert cosine_transform(powers) == pytest.approx(fft.dct(powers, norm="ortho"), abs=1e-5)


def test_rasta_is_the_classic_filter_without_its_delay_and_ignores_gain():
    powers = noise((200, 3))
    centred = np.pad(powers - powers.mean(axis=0), ((0, 2), (0, 0)))
    expected = signal.lfilter([0.2, 0.1, 0, -0.1, -0.2], [1, -0.94], centred, axis=0)[2:]
    assert rasta(powers + np.array([5, -20, 0]), pole=0.94) == pytest.approx(expected, abs=1e-4)


def test_the_papers_features_are_68_normalised_values_100_times_a_second():
    features = gmm_features(speech(noise(3 * RATE)), PAPER)
    assert features.shape == (300, 68)
    assert features.mean(axis=0) == pytest.approx(0, abs=1e-4)
    assert features.std(axis=0) == pytest.approx(1, abs=1e-3)


def test_quiet_frames_are_dropped():
    samples = noise(2 * RATE) * np.repeat([1, 0.001], RATE)
    assert len(gmm_features(speech(samples), GmmFeatureSettings(stride=1))) in range(100, 104)


@given(st.integers(1, 2000), st.sampled_from([0, 1e-6, 1]), st.sampled_from([8000, 16000]))
def test_any_sound_gives_finite_frames(length, level, rate):
    features = gmm_features(speech(level * noise(length)), GmmFeatureSettings(sample_rate=rate))
    assert len(features) >= 1
    assert np.isfinite(features).all()


@pytest.mark.parametrize("pitch", [85, 120, 210, 300])
def test_pitch_is_found_though_a_telephone_removes_the_fundamental(pitch):
    voice = sum(np.sin(2 * np.pi * k * pitch * TIME) / k**2 for k in range(1, 12))
    assert median_pitch(speech(telephone(voice, RATE))) == pytest.approx(pitch, rel=0.03)


@pytest.mark.parametrize("samples", [noise(RATE), np.ones(100)], ids=["noise", "short"])
def test_unvoiced_sound_has_no_pitch(samples):
    assert np.isnan(median_pitch(speech(samples)))
