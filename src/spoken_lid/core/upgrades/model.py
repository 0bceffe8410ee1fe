"""Format 1's classes of a whole model: each one's tag, the fields it keeps, and those it gains."""

from typing import Any

CLASSES: dict[str, tuple[str, str, dict[str, Any]]] = {
    "Model": (
        "model",
        "audio target front_ends systems calibration parameters warnings",
        {"card": None, "growth": None, "ask_below": None},
    ),
    "System": ("system", "name front_end_name vectorizer scorers", {}),
    "Resemblance": ("resemblance", "scaler_ means_", {}),
    "WhitenedMeans": ("whitened_means", "directions_ cuts_ means_", {"support_": None}),
    "WhisperScores": (
        "whisper_scores",
        "classes_ members_",
        {"confusions_": None, "as_odds": True},
    ),
    "AudioSettings": (
        "audio_settings",
        "session_seconds narrow_band detect_speech margin_seconds pause_seconds",
        {},
    ),
}
