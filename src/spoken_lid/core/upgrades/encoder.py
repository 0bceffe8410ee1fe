"""Format 1's classes of the encoder: each one's tag, the fields it keeps, and those it gains."""

from typing import Any

_POOL_WEIGHTS = {"dict": [["peaks", 1.0], ["spread", 0.8], ["attention", 0.6]]}

CLASSES: dict[str, tuple[str, str, dict[str, Any]]] = {
    "EncoderFrontEnd": (
        "encoder_front_end",
        "checkpoint family depth decoder codes precision",
        {"pooled": None},
    ),
    "Checkpoint": ("checkpoint", "name revision digest", {}),
    "PooledLayers": ("pooled_layers", "layers_ scalers_", {"weights": _POOL_WEIGHTS}),
    "UnitScaler": ("unit_scaler", "centre_ scale_", {}),
    "RidgeCodes": ("ridge_codes", "vectorizer weights_ detectors_", {}),
}
