"""Tell which language is spoken in a recording, and train such recognizers."""

from typing import TYPE_CHECKING, Any

from spoken_lid.errors import SpokenLidError

if TYPE_CHECKING:
    from spoken_lid.recognizer import Recognizer

__all__ = ["Recognizer", "SpokenLidError"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `spoken-lid --help` does not wait for NumPy and Numba.
    if name == "Recognizer":
        from spoken_lid.recognizer import Recognizer

        return Recognizer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
