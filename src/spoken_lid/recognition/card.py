"""What a model says about itself."""

from dataclasses import dataclass
from typing import Annotated, Any

from spoken_lid.core.arrays import Array
from spoken_lid.core.storage import Stored


@dataclass
class ModelCard(Stored, tag="model_card"):
    version: str
    """Of the spoken-lid that trained it."""
    date: str
    """Of its training, as YYYY-MM-DD."""
    speech_seconds: dict[str, float]
    """Each language's training speech."""
    results: list[dict[str, Any]]
    """Rows of the table of results."""
    recordings: Annotated[Array, "_"]
    """Sorted 64-bit digests of the recordings that trained it."""
    credit: str = ""
