"""Checking a loaded object's fields against the annotations of its class.

An array names its axes, as in ``Annotated[Array, "components dimensions"]``. Axes of one name must
have one length throughout the object; ``_`` has any length.
"""

from collections.abc import Mapping
from dataclasses import field
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import numpy as np


def learnt() -> Any:
    """Declare a field of a dataclass that ``fit`` sets, and the constructor does not."""
    return field(init=False, repr=False, compare=False)


def first_mismatch(values: Mapping[str, Any], hints: Mapping[str, Any]) -> str | None:
    """The name of the first value that does not fit its annotation."""
    lengths: dict[str, int] = {}
    return next((name for name in hints if not _fits(values[name], hints[name], lengths)), None)


def _fits(value: Any, hint: Any, lengths: dict[str, int]) -> bool:
    kind, arguments = get_origin(hint) or hint, get_args(hint)
    if kind is Annotated:
        axes = arguments[1].split()
        return (
            isinstance(value, np.ndarray)
            and value.ndim == len(axes)
            and all(
                axis == "_" or lengths.setdefault(axis, length) == length
                for axis, length in zip(axes, value.shape, strict=True)
            )
        )
    if kind in (Union, UnionType):
        return any(_fits(value, each, lengths) for each in arguments)
    if kind is Literal:
        return value in arguments
    if kind in (list, dict) and isinstance(value, kind):
        items = value.values() if isinstance(value, dict) else value
        return all(_fits(item, arguments[-1], lengths) for item in items)
    return kind is Any or isinstance(value, int | float if kind is float else kind)
