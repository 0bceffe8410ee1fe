"""Format 1's classes of a whole model: each one's tag, the fields it keeps, and those it gains."""

from typing import Any

CLASSES: dict[str, tuple[str, str, dict[str, Any]]] = {
    "Model": (
        "model",
        "audio target front_ends systems calibration parameters warnings",
        {"card": None},
    ),
    "System": ("system", "name front_end_name vectorizer scorers", {}),
    "AudioSettings": (
        "audio_settings",
        "session_seconds narrow_band detect_speech margin_seconds pause_seconds",
        {},
    ),
}
