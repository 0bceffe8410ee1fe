import numpy as np
import pytest
from audio.sounds import voice
from scipy.signal import welch

from spoken_lid.audio import AUGMENTATIONS, Speech, add_noise, augment, telephone
from spoken_lid.errors import ParameterError

RATE = 16000
VOICE = voice(20, RATE).astype(np.float32)


def speech_of(samples):
    return Speech.normalised(samples, RATE, np.array([[2, 2 + len(samples) / RATE]]))


def sine(hertz):
    return np.sin(2 * np.pi * hertz * np.arange(2 * RATE) / RATE).astype(np.float32)


@pytest.mark.parametrize("seconds", [0.1, 3])
@pytest.mark.parametrize("kind", AUGMENTATIONS)
def test_a_copy_is_seeded_and_at_the_standard_level(kind, seconds):
    speech = speech_of(VOICE[: round(seconds * RATE)])
    copy = augment(speech, kind, seed=5)
    np.testing.assert_array_equal(copy.samples, augment(speech, kind, seed=5).samples)
    assert copy.samples.dtype == np.float32
    assert copy.samples.std() == pytest.approx(0.05, rel=0.02)


@pytest.mark.parametrize(("seconds", "longest"), [(20, 10), (5, 3), (1, 0.6), (0.3, 0.3)])
def test_crops_are_log_uniform(seconds, longest):
    speech = Speech(VOICE[: round(seconds * 1000)], 1000, np.array([[0, seconds]]))
    lengths = [augment(speech, "crop", seed=seed).seconds for seed in range(1500)]
    expected = np.geomspace(min(1, longest), longest, 5)
    np.testing.assert_allclose(np.percentile(lengths, [0, 25, 50, 75, 100]), expected, rtol=0.15)


def test_speed_moves_pitch_and_length_together():
    copies = [augment(speech_of(sine(1000)), "speed", seed=seed) for seed in range(8)]
    assert {round(2 / copy.seconds, 3) for copy in copies} == {0.9, 1.1}
    assert {np.abs(np.fft.rfft(copy.samples)).argmax() for copy in copies} == {2000}


@pytest.mark.parametrize("slope", [0, 1, 2])
def test_noise_has_the_level_and_colour_asked_for(slope):
    noise = add_noise(VOICE, snr_db=10, slope=slope, seed=0) - VOICE
    assert VOICE.var() / noise.var() == pytest.approx(10, rel=0.01)
    hertz, power = welch(noise, RATE)
    assert np.polyfit(np.log(hertz[5:-1]), np.log(power[5:-1]), 1)[0] == pytest.approx(
        -slope, abs=0.05
    )


@pytest.mark.parametrize(("hertz", "gain"), [(100, 0), (320, 1), (3350, 1), (3800, 0), (6000, 0)])
def test_the_telephone_band(hertz, gain):
    assert telephone(sine(hertz), RATE).std() * np.sqrt(2) == pytest.approx(gain, abs=0.02)


def test_the_telephone_has_eight_bits_and_mu_laws_noise():
    line = telephone(sine(1013), RATE)
    assert len(line) == 16000
    assert len(np.unique(line)) <= 256
    error = (line - sine(1013)[::2])[500:-500]
    assert 10 * np.log10(0.5 / error.var()) == pytest.approx(38, abs=2)


def test_an_unknown_kind_is_refused():
    with pytest.raises(ParameterError, match="crop, speed, noise, telephone"):
        augment(speech_of(VOICE), "reverb", seed=0)
