"""Copies of speech as another speaker or channel might have given it."""

from __future__ import annotations  # or `np.random` would be imported with this module

import io

import numpy as np

from spoken_lid.audio.speech import Speech, resample, rms
from spoken_lid.core.arrays import Array
from spoken_lid.errors import ParameterError

# A kind's place in this list seeds its copies, so new kinds go at the end.
AUGMENTATIONS = (
    *("crop", "speed", "noise", "telephone"),
    *("reverberation", "clipping", "rumble", "codec", "pitch", "noisy_telephone"),
)
TELEPHONE_RATE = 8000
_MU = 255
_CODECS = (("WAV", "GSM610"), ("WAV", "G721_32"), ("MP3", "MPEG_LAYER_III"))
_RUMBLE_HERTZ = 150


def augment(speech: Speech, kind: str, *, seed: int) -> Speech:
    """A seeded copy of one of the kinds in `AUGMENTATIONS`, at the standard level."""
    if kind not in AUGMENTATIONS:
        raise ParameterError(
            f"augmentation must be one of {', '.join(AUGMENTATIONS)}, not {kind!r}"
        )
    if kind == "noisy_telephone":
        return augment(augment(speech, "noise", seed=seed), "telephone", seed=seed)
    rng = np.random.default_rng([seed, AUGMENTATIONS.index(kind)])
    samples, rate, spans = speech.samples, speech.sample_rate, speech.spans
    if kind == "crop":
        seconds = crop_seconds(speech.seconds, seed=seed)
        start = rng.random() * (speech.seconds - seconds)
        crop = speech.cut(start, start + seconds)
        samples, spans = crop.samples, crop.spans
    elif kind == "speed":
        samples = resample(samples, from_rate=rate * rng.choice([0.9, 1.1]), to_rate=rate)
    elif kind == "noise":
        samples = add_noise(samples, snr_db=rng.uniform(5, 20), slope=rng.uniform(0, 2), seed=rng)
    elif kind == "telephone":
        samples, rate = telephone(samples, rate), TELEPHONE_RATE
    elif kind == "reverberation":
        samples = reverberate(
            samples, rate, decay_seconds=rng.uniform(0.2, 0.9), tail_db=rng.uniform(-6, 8), seed=rng
        )
        samples = add_noise(samples, snr_db=rng.uniform(8, 30), slope=rng.uniform(0.5, 2), seed=rng)
    elif kind == "clipping":
        ceiling = float(np.abs(samples).max(initial=0) * 10 ** (-rng.uniform(12, 36) / 20))
        samples = samples.clip(-ceiling, ceiling)
    elif kind == "rumble":
        noise = rng.standard_normal(len(samples) * 2 * _RUMBLE_HERTZ // rate + 2, np.float32)
        rumble = resample(noise, from_rate=2 * _RUMBLE_HERTZ, to_rate=rate)
        samples = mix(samples, rumble, snr_db=rng.uniform(-12, 3))
    elif kind == "codec":
        samples, rate = _through_codec(samples, rate, *rng.choice(_CODECS)), TELEPHONE_RATE
    else:  # played faster or slower, as the pitch and formants of a child or a large man
        semitones = rng.choice([-1, 2]) * rng.uniform(1.5, 4)
        samples = resample(samples, from_rate=rate * 2 ** (semitones / 12), to_rate=rate)
    return Speech.normalised(samples, rate, spans)


def crop_seconds(seconds: float, *, seed: int) -> float:
    """The length of the crop that `augment` takes: log-uniform from 1 s to at most 10."""
    longest = max(min(10.0, 0.6 * seconds), min(0.5, seconds))
    return longest * min(1.0, 1 / longest) ** np.random.default_rng([seed, 0, 1]).random()


def add_noise(
    samples: Array, *, snr_db: float, seed: int | np.random.Generator, slope: float = 0.0
) -> Array:
    """(samples,) plus Gaussian noise whose power is ``snr_db`` under their mean power.

    The noise's spectrum falls as 1/f^slope: 0 is white, 1 pink and 2 brown. It is flat below a
    hundredth of the sample rate, so that its power is not spent on inaudible rumble.
    """
    rng = np.random.default_rng(seed)
    noise: Array
    if slope:
        size = _fast_length(len(samples))
        shape = np.fft.rfftfreq(size).astype(np.float32).clip(0.01) ** float(-slope / 2)
        spectrum = rng.standard_normal(2 * len(shape), np.float32).view(np.complex64)
        noise = np.fft.irfft(spectrum * shape, size)[: len(samples)]
    else:
        noise = rng.standard_normal(len(samples), np.float32)
    return mix(samples, noise, snr_db=snr_db)


def mix(samples: Array, sound: Array, *, snr_db: float) -> Array:
    """(samples,) plus a ``sound``, cut or repeated to fit, that is ``snr_db`` weaker."""
    sound = np.resize(sound, len(samples))
    return samples + sound * float(rms(samples) / (rms(sound) or 1) * 10 ** (-snr_db / 20))


def reverberate(
    samples: Array,
    sample_rate: int,
    *,
    decay_seconds: float,
    tail_db: float,
    seed: int | np.random.Generator,
) -> Array:
    """(samples,) as heard across a room.

    The echoes are noise that falls by 60 dB in ``decay_seconds``, with ``tail_db`` more energy
    than the direct sound.
    """
    count = round(decay_seconds * sample_rate)
    response = np.random.default_rng(seed).standard_normal(count) * np.geomspace(1, 1e-3, count)
    response *= 10 ** (tail_db / 20) / np.linalg.norm(response)
    response[0] = 1
    size = _fast_length(len(samples) + count)
    heard = np.fft.irfft(np.fft.rfft(samples, size) * np.fft.rfft(response, size), size)
    return heard[: len(samples)].astype(np.float32)


def telephone(samples: Array, sample_rate: int) -> Array:
    """(samples,) as float32 at 8 kHz, limited to 300-3,400 Hz and through 8-bit mu-law."""
    narrow = resample(samples.astype(np.float32), from_rate=sample_rate, to_rate=TELEPHONE_RATE)
    size = _fast_length(len(narrow) + 400)  # room for the filter to ring without wrapping round
    hertz = np.fft.rfftfreq(size, 1 / TELEPHONE_RATE)
    gain = np.interp(hertz, [200, 300, 3400, 3600], [0, 1, 1, 0]).astype(np.float32)
    band = np.fft.irfft(np.fft.rfft(narrow, size, norm="ortho") * gain, size, norm="ortho")[
        : len(narrow)
    ]
    # A line is set to the speaker's level: peaks just fill the codec's range.
    peak = np.abs(band).max(initial=0) or np.float32(1)
    codes = np.rint(np.log1p(_MU / peak * np.abs(band)) * float(127 / np.log1p(_MU)))
    return np.copysign(np.expm1(codes * float(np.log1p(_MU) / 127)) * (peak / _MU), band)


def _through_codec(samples: Array, sample_rate: int, container: str, codec: str) -> Array:
    """(samples,) at 8 kHz, after one of libsndfile's lossy codecs."""
    import soundfile

    narrow = resample(samples, from_rate=sample_rate, to_rate=TELEPHONE_RATE)
    file = io.BytesIO()
    soundfile.write(file, narrow.clip(-1, 1), TELEPHONE_RATE, codec, format=container)
    file.seek(0)
    return soundfile.read(file, len(narrow), dtype="float32")[0]


def _fast_length(count: int) -> int:
    """A length of at least ``count`` that has only small prime factors."""
    unit = 1 << max(count.bit_length() - 3, 1)
    return max(-(-count // unit), 1) * unit
