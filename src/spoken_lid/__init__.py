"""Tell which language is spoken in a recording, and train such recognizers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from spoken_lid.errors import SpokenLidError

if TYPE_CHECKING:
    from spoken_lid.audio.recording import Recording
    from spoken_lid.project.training import train
    from spoken_lid.recognition.recognizer import Recognizer

__all__ = ["Recognizer", "Recording", "SpokenLidError", "train"]

_MODULES = {
    "Recognizer": "recognition.recognizer",
    "Recording": "audio.recording",
    "train": "project.training",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `spoken-lid --help` does not wait for NumPy and Numba.
    if name in _MODULES:
        return getattr(import_module(f"spoken_lid.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
