"""Sounds with known content: what a telephone line plays, noise, and a crude voice."""

import numpy as np
from scipy.signal import lfilter

# Frequencies in hertz, and seconds on and off in turn (ITU-T E.180).
TONES = {
    "US dial": ([350, 440], [1, 0]),
    "US ring": ([440, 480], [2, 4]),
    "US busy": ([480, 620], [0.5, 0.5]),
    "US reorder": ([480, 620], [0.25, 0.25]),
    "UK dial": ([350, 450], [1, 0]),
    "UK ring": ([400, 450], [0.4, 0.2, 0.4, 2]),
    "UK busy": ([400], [0.375, 0.375]),
    "European ring": ([425], [1, 4]),
    "European busy": ([425], [0.48, 0.48]),
    "European congestion": ([425], [0.2, 0.2]),
    "Australian ring": ([400, 425, 450], [0.4, 0.2, 0.4, 2]),
    "Japanese ring": ([384, 400, 416], [1, 2]),
    "beep": ([1000], [0.1, 0.9]),
    "buzzer": (range(300, 3600, 600), [0.5, 0.5]),
    "50 Hz hum": (range(50, 1000, 50), [1, 0]),
    "60 Hz hum": (range(60, 2000, 120), [1, 0]),
}
NOISES = {"white": 0, "pink": 1, "brown": 2}
NOT_SPEECH = [*TONES, *NOISES, "DTMF", "fast DTMF", "clicks", "noise bursts", "silence"]


def not_speech(name, seconds, rate, seed=0):
    rng = np.random.default_rng(seed)
    time = np.arange(round(seconds * rate)) / rate
    if name in TONES:
        hertz, cadence = TONES[name]
        on = np.searchsorted(np.cumsum(cadence), (time + 0.007 * seed) % sum(cadence), "right")
        wave = np.mean([np.sin(2 * np.pi * f * time + rng.uniform(0, 6)) for f in hertz], axis=0)
        return 0.2 * wave * (on % 2 == 0)
    if name in NOISES:
        spectrum = np.fft.rfft(rng.standard_normal(len(time)))
        noise = np.fft.irfft(spectrum / np.arange(1, len(spectrum) + 1) ** (NOISES[name] / 2))
        return 0.1 * noise / noise.std()
    if "DTMF" in name:
        period = 0.103 if name == "fast DTMF" else 0.31
        key = (time // period).astype(int)
        rows = rng.choice([697, 770, 852, 941], key[-1] + 1)[key]
        columns = rng.choice([1209, 1336, 1477], key[-1] + 1)[key]
        wave = np.sin(2 * np.pi * rows * time) + np.sin(2 * np.pi * columns * time)
        return 0.1 * wave * (time % period < period / 2)
    if name == "clicks":
        return 0.5 * (rng.random(len(time)) < 5 / rate)
    if name == "noise bursts":
        return 0.1 * rng.standard_normal(len(time)) * (time % 2 < 0.8)
    return np.zeros(len(time))


def voice(seconds, rate, seed=0):
    """Unbroken syllables: a gliding pulse train through three changing formants."""
    rng = np.random.default_rng(seed)
    syllables = []
    for _ in range(round(seconds * 5)):
        pitch = np.linspace(*rng.uniform(100, 180, 2), 1600)
        syllable = np.diff(np.floor(np.cumsum(pitch) / 8000), prepend=0)
        for hertz in rng.uniform([350, 1000, 2300], [800, 2000, 3000]):
            syllable = lfilter([1], [1, -1.92 * np.cos(2 * np.pi * hertz / 8000), 0.92], syllable)
        syllable = np.diff(syllable, prepend=0)
        syllables.append(0.1 * syllable / syllable.std() * np.hanning(1600) ** 0.5)
    spectrum = np.fft.rfft(np.concatenate(syllables))
    return np.fft.irfft(spectrum, len(syllables) * rate // 5) * rate / 8000
