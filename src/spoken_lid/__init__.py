"""Tell which language is spoken in a recording, and train such recognizers."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from spoken_lid.errors import AudioError, SpokenLidError

if TYPE_CHECKING:
    from spoken_lid.archive.audit import audit_corpus
    from spoken_lid.archive.grouping import group_archive
    from spoken_lid.archive.labelling import label_archive
    from spoken_lid.audio.recording import Recording
    from spoken_lid.project.training import train
    from spoken_lid.recognition.identification import Identification
    from spoken_lid.recognition.recognizer import Recognizer, identify

__all__ = [
    "AudioError",
    "Identification",
    "Recognizer",
    "Recording",
    "SpokenLidError",
    "audit_corpus",
    "group_archive",
    "identify",
    "label_archive",
    "train",
]

# These libraries report their use unless told not to, and read this only when they are imported.
# Every process of ours imports this package first.
for _library in ("ORT", "HF_HUB", "KEDRO"):
    os.environ.setdefault(f"{_library}_DISABLE_TELEMETRY", "1")

_MODULES = {
    "Identification": "recognition.identification",
    "Recognizer": "recognition.recognizer",
    "Recording": "audio.recording",
    "audit_corpus": "archive.audit",
    "group_archive": "archive.grouping",
    "identify": "recognition.recognizer",
    "label_archive": "archive.labelling",
    "train": "project.training",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `spoken-lid --help` does not wait for NumPy and Numba.
    if name in _MODULES:
        return getattr(import_module(f"spoken_lid.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*__all__, *(name for name in globals() if name.startswith("__"))})
