"""From the JSON tree of an older format to today's, before any object is built.

An upgrade never looks at today's classes, so it stays right when they change again.
"""

from collections.abc import Callable
from typing import Any

from spoken_lid.core.upgrades import classic, encoder, model

_FORMAT_1_CLASSES = classic.CLASSES | encoder.CLASSES | model.CLASSES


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


UPGRADES: list[Callable[[Any], Any]] = [_from_format_1]
"""From format 1 to 2, from 2 to 3, and so on."""
