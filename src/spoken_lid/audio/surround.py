"""Hearing surround sound, which keeps the dialogue in its centre channel and the music around."""

from collections.abc import Iterator

import numpy as np

from spoken_lid.audio.detection import detect_speech
from spoken_lid.audio.samples import ChannelMixer, as_float
from spoken_lid.audio.speech import resample
from spoken_lid.core.arrays import Array

SURROUND_CHANNELS = range(5, 9)  # 5.0 to 7.1
_CENTRE = 2  # after front left and front right
_STRETCH_SECONDS = 10
_RATE = 8000


def centre_or_mix(blocks: Iterator[Array], sample_rate: int) -> Iterator[Array]:
    """(frames, channels) blocks to mono: the centre where it carries the speech, else the mix.

    The choice is made for each stretch, because a broadcast may hold stereo programmes too, and
    six channels may as well be six microphones.
    """
    mixer, use_centre = ChannelMixer(), False
    for frames in _stretches(blocks, _STRETCH_SECONDS * sample_rate):
        centre, mix = as_float(frames[:, _CENTRE]), mixer.mix(frames)
        in_centre, in_mix = (_speech_frames(each, sample_rate) for each in (centre, mix))
        if in_centre or in_mix:
            use_centre = 2 * in_centre >= in_mix
        # At its level in the mix, so that the speech does not jump where the choice changes.
        yield centre / frames.shape[1] if use_centre else mix


def _stretches(blocks: Iterator[Array], length: int) -> Iterator[Array]:
    """Blocks joined into stretches of this many frames. The last takes what is left over too."""
    held: list[Array] = []
    for block in blocks:
        held.append(block)
        if sum(map(len, held)) >= 2 * length:
            stretch, rest = np.split(np.concatenate(held), [length])
            held = [rest]
            yield stretch
    if held:
        yield np.concatenate(held)


def _speech_frames(samples: Array, sample_rate: int) -> int:
    narrow = resample(samples, from_rate=sample_rate, to_rate=_RATE)
    if len(narrow) < _RATE // 10:
        return 0
    return int(detect_speech(narrow, sample_rate=_RATE, margin_seconds=0, pause_seconds=0).sum())
