"""Any recording to samples, and samples to sessions of speech."""

from spoken_lid.audio.augmentation import AUGMENTATIONS, add_noise, augment, crop_seconds, telephone
from spoken_lid.audio.cutter import SessionCutter, read_sessions
from spoken_lid.audio.decoders import AUDIO_SUFFIXES
from spoken_lid.audio.reading import (
    AudioInfo,
    Source,
    find_audio,
    probe,
    read_blocks,
    read_samples,
)
from spoken_lid.audio.speech import Speech, resample

__all__ = [
    "AUDIO_SUFFIXES",
    "AUGMENTATIONS",
    "AudioInfo",
    "SessionCutter",
    "Source",
    "Speech",
    "add_noise",
    "augment",
    "crop_seconds",
    "find_audio",
    "probe",
    "read_blocks",
    "read_samples",
    "read_sessions",
    "resample",
    "telephone",
]
