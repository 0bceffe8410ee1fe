"""From format 2 to format 3."""

from collections.abc import Callable
from itertools import groupby
from typing import Any

import numpy as np

from spoken_lid.core.arrays import Array

Stored = dict[str, Any]


def upgrade(tree: Any, arrays: dict[str, Array]) -> Any:
    """Make each class's change. The arrays stand in the tree itself from here on."""
    if isinstance(tree, list):
        return [upgrade(item, arrays) for item in tree]
    if not isinstance(tree, dict):
        return tree
    if "array" in tree:
        return arrays[tree["array"]]
    if "dict" in tree:
        return {"dict": [[key, upgrade(item, arrays)] for key, item in tree["dict"]]}
    fields = {name: upgrade(value, arrays) for name, value in tree["fields"].items()}
    stored = {"type": tree["type"], "fields": fields}
    if change := _CHANGES.get(tree["type"]):
        change(stored)
    return stored


def _whitened_means(stored: Stored) -> None:
    """The support becomes fields of its own. Format 1 had none, and scored plain cosines."""
    fields = stored["fields"]
    fields["attenuations_"], support = fields.pop("cuts_"), fields.pop("support_")
    ones, origin = np.ones(len(fields["means_"])), np.zeros(fields["means_"].shape[1], np.float32)
    fields |= {"lengths_": ones, "speakers_": ones, "scales_": ones, "centre_": origin}
    if support:
        old = support["fields"]
        fields |= {"lengths_": old["lengths"], "speakers_": old["voices"], "centre_": old["centre"]}
        fields["scales_"] = 30 * (1 + old["boosts"])


def _resemblance(stored: Stored) -> None:
    stored["type"] = "decoder_cosine_scorer"
    if stored["fields"]["scaler_"] is None:
        stored |= {"type": "cosine_scorer", "fields": {"means_": stored["fields"]["means_"]}}


def _out_of_set(stored: Stored) -> None:
    """The bias joins the two constant features, whose shares add up to 1."""
    fields = stored["fields"]
    weights = fields["weights_"].reshape(2, -1).copy()
    weights[:, -1] += fields.pop("bias_")
    fields["weights_"] = weights.ravel()


def _ridge_codes(stored: Stored) -> None:
    stored["own_vectorizer"] = stored["fields"].pop("vectorizer")  # for `_by_vectorizer`


def _model(stored: Stored) -> None:
    fields = stored["fields"]
    fields |= {"prior": None, "unknown_prior": None, "confusability": None}
    fields["systems"] = [part for system in fields["systems"] for part in _by_vectorizer(system)]
    if (sure := fields.pop("ask_below")) is not None:
        for name in ("calibration", "growth"):
            fields[name] = _cascade(fields[name], sure)


def _by_vectorizer(system: Stored) -> list[Stored]:
    """A ridge scorer that had a vectorizer of its own becomes a system of its own."""
    fields = system["fields"]
    scorers = fields["scorers"]["dict"]
    own = {name: each.pop("own_vectorizer", None) for name, each in scorers}
    parts = []
    for _, pairs in groupby(scorers, lambda pair: own[pair[0]] is None):
        run = list(pairs)
        vectorizer = own[run[0][0]] or fields["vectorizer"]
        parts.append(_changed(system, vectorizer=vectorizer, scorers={"dict": run}))
    return parts


def _cascade(calibration: Stored, sure: float) -> Stored:
    """Of two like systems, the first one's scores stood in for the second's unless it was unsure.

    That is a calibration of the first alone, whose weights have taken over the second's.
    """
    fuser, out_of_set = (calibration["fields"][name] for name in ("fuser", "out_of_set"))
    scales, old = fuser["fields"]["scales_"], out_of_set["fields"]
    count, absolute = len(scales) // 2, old["offsets_"].shape[1] // 2

    def first_alone(weights: Array, scale: Array, first: Array, second: Array) -> Array:
        return weights[:, first] + weights[:, second] * scale[first] / scale[second]

    streams = np.arange(count)
    fused = first_alone(
        fuser["fields"]["weights_"].reshape(-1, 2 * count), scales, streams, streams + count
    )
    # Its measures are every stream's lead, then two for each absolute stream, then a constant.
    ones = 2 * count + np.arange(absolute)
    first = np.concatenate([streams, ones, ones + 2 * absolute])
    second = first + np.where(first < count, count, absolute)
    weights, centre, scale = old["weights_"].reshape(2, -1), old["centre_"], old["scale_"]
    shift = weights[:, second] @ ((centre[first] - centre[second]) / scale[second])
    doubt = np.column_stack([first_alone(weights, scale, first, second), weights[:, -1] + shift])
    alone = _changed(
        calibration,
        fuser=_changed(fuser, scales_=scales[:count], weights_=fused.ravel()),
        out_of_set=_changed(
            out_of_set,
            absolute_=old["absolute_"][:count],
            offsets_=old["offsets_"][:, :absolute],
            centre_=centre[first],
            scale_=scale[first],
            weights_=doubt.ravel(),
        ),
    )
    step = {"system": 0, "streams": streams.tolist(), "calibration": alone, "sure": sure}
    step |= {"most_out_of_set": 1.0, "excerpt_seconds": None}
    earlier = [{"type": "cascade_step", "fields": step}]
    return _changed(calibration, earlier=earlier) | {"type": "cascade"}


def _changed(stored: Stored, **fields: Any) -> Stored:
    return stored | {"fields": stored["fields"] | fields}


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


_CHANGES: dict[str, Callable[[Stored], None]] = {
    "whitened_means": _whitened_means,
    "resemblance": _resemblance,
    "out_of_set": _out_of_set,
    "ridge_codes": _ridge_codes,
    "model": _model,
    "checkpoint": _checkpoint,
    "encoder_front_end": _front_end,
    "pooled_layers": _pooled_layers,
    "confusions": _confusions,
    "whisper_scores": _whisper_scores,
}
"""By tag, a function that changes a {"type": tag, "fields": {...}} in place, innermost first."""
