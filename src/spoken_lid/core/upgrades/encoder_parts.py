"""What format 3 changed in the encoder's classes."""

from collections.abc import Callable
from typing import Any

import numpy as np

Stored = dict[str, Any]


def _pooling(layers: list[int]) -> Stored:
    """The same three statistics were taken in every pooled layer, and those counted from 0."""
    numbers = [layer + 1 for layer in layers]
    return {"dict": [[name, numbers] for name in ("peaks", "spread", "attention")]}


def _checkpoint(stored: Stored) -> None:
    stored["fields"]["digests"] = {"dict": [["whole", stored["fields"].pop("digest")]]}


def _front_end(stored: Stored) -> None:
    fields = stored["fields"]
    fields["pooled"] = _pooling(fields["pooled"] or list(range(fields["depth"])))
    if fields.pop("family") == "whisper" and fields["precision"] == "auto":
        fields["precision"] = "float32"  # what format 1 meant by it


def _pooled_layers(stored: Stored) -> None:
    fields = stored["fields"]
    fields["pooled_"], fields["weights_"] = _pooling(fields.pop("layers_")), fields.pop("weights")


def _confusions(stored: Stored) -> None:
    """The memberships were worked out on loading."""
    totals, matches = stored["fields"]["totals"], stored["fields"]["matches"]
    named = np.arange(len(totals))[:, None] == matches
    counts = totals + 1.0 * named + 1e-4
    counts /= counts.sum(axis=0)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), counts.max(axis=0))
    stored["fields"]["memberships"] = np.where(matches >= 0, named, shares).astype(np.float32)


def _whisper_scores(stored: Stored) -> None:
    """Format 1 had the memberships alone, and speech for every class."""
    if (members := stored["fields"].pop("members_")) is not None:
        matches = np.full(members.shape[1], -1)
        fields = {"totals": members, "matches": matches, "memberships": members}
        stored["fields"]["confusions_"] = {"type": "confusions", "fields": fields}


CHANGES: dict[str, Callable[[Stored], None]] = {
    "checkpoint": _checkpoint,
    "encoder_front_end": _front_end,
    "pooled_layers": _pooled_layers,
    "confusions": _confusions,
    "whisper_scores": _whisper_scores,
}
