"""Any recording to samples, and samples to sessions of speech."""

from spoken_lid.audio.augmentation import AUGMENTATIONS, add_noise, augment, crop_seconds, telephone
from spoken_lid.audio.cutter import SessionCutter
from spoken_lid.audio.decoders import AUDIO_SUFFIXES
from spoken_lid.audio.folders import find_audio
from spoken_lid.audio.raw import SAMPLE_BYTES, decode_raw
from spoken_lid.audio.reading import probe, read_blocks, read_samples, read_sessions
from spoken_lid.audio.recording import Recording
from spoken_lid.audio.signatures import header_format
from spoken_lid.audio.sources import Source, open_bytes, source_digest
from spoken_lid.audio.speech import Speech, resample
from spoken_lid.audio.table_rows import file_of, table_row

READER_VERSION = "7"
"""Part of the cache key of cut recordings. Change it with the decoders or the speech detector."""

__all__ = [
    "AUDIO_SUFFIXES",
    "AUGMENTATIONS",
    "READER_VERSION",
    "SAMPLE_BYTES",
    "Recording",
    "SessionCutter",
    "Source",
    "Speech",
    "add_noise",
    "augment",
    "crop_seconds",
    "decode_raw",
    "file_of",
    "find_audio",
    "header_format",
    "open_bytes",
    "probe",
    "read_blocks",
    "read_samples",
    "read_sessions",
    "resample",
    "source_digest",
    "table_row",
    "telephone",
]
