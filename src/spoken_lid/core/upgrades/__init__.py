"""From the JSON tree of an older format to today's, before any object is built.

An upgrade never looks at today's classes, so it stays right when they change again.
"""

from collections.abc import Callable
from typing import Any

from spoken_lid.core.arrays import Array
from spoken_lid.core.upgrades import classic, encoder, encoder_parts, model, scorers

_FORMAT_1_CLASSES = classic.CLASSES | encoder.CLASSES | model.CLASSES
_FORMAT_2_CHANGES = scorers.CHANGES | encoder_parts.CHANGES
"""By tag, a function that changes a {"type": tag, "fields": {...}} in place, innermost first."""


def _from_format_1(tree: Any) -> Any:
    """Give each class its tag, drop what only training used, and add what were constants."""
    if isinstance(tree, list):
        return [_from_format_1(item) for item in tree]
    if not isinstance(tree, dict) or "array" in tree:
        return tree
    if "dict" in tree:
        return {"dict": [[key, _from_format_1(item)] for key, item in tree["dict"]]}
    if "settings" in tree:
        fields = {name: _plain(value) for name, value in tree["settings"].items()}
    else:
        fields = {name: _from_format_1(value) for name, value in tree["state"].items()}
    if tree["class"] not in _FORMAT_1_CLASSES:  # a user's own stage
        return {"type": tree["class"], "fields": fields}
    tag, kept, added = _FORMAT_1_CLASSES[tree["class"]]
    kept_fields = {name: fields[name] for name in kept.split() if name in fields}
    return {"type": tag, "fields": added | kept_fields}


def _plain(value: Any) -> Any:
    """Format 1 held settings as plain JSON."""
    if isinstance(value, dict):
        return {"dict": [[key, _plain(item)] for key, item in value.items()]}
    return [_plain(item) for item in value] if isinstance(value, list) else value


def _from_format_2(tree: Any, arrays: dict[str, Array]) -> Any:
    """Make each class's change. The arrays stand in the tree itself from here on."""
    if isinstance(tree, list):
        return [_from_format_2(item, arrays) for item in tree]
    if not isinstance(tree, dict):
        return tree
    if "array" in tree:
        return arrays[tree["array"]]
    if "dict" in tree:
        return {"dict": [[key, _from_format_2(item, arrays)] for key, item in tree["dict"]]}
    fields = {name: _from_format_2(value, arrays) for name, value in tree["fields"].items()}
    stored = {"type": tree["type"], "fields": fields}
    if change := _FORMAT_2_CHANGES.get(tree["type"]):
        change(stored)
    return stored


UPGRADES: list[Callable[[Any, dict[str, Array]], Any]] = [
    lambda tree, _: _from_format_1(tree),
    _from_format_2,
]
"""From format 1 to 2, from 2 to 3, and so on."""
