"""Copies of audio that would not be there, or not the same, by the time that it is read."""

import array
import copy
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from spoken_lid.audio import Source, open_bytes
from spoken_lid.audio.sources import source_name
from spoken_lid.errors import AudioError


def snapshot(source: Any) -> Source:
    """A source that stays as it is when a generator reuses its buffer or closes its file."""
    if isinstance(source, Mapping):
        return {key: snapshot(value) for key, value in source.items()}
    if isinstance(source, bytearray | memoryview):
        return bytes(source)
    if hasattr(source, "read"):
        return in_memory(source)
    if hasattr(source, "__array__") or isinstance(source, list | array.array):
        return copy.deepcopy(source)
    return source


def in_memory(source: Source) -> Source:
    """A file's or a pipe's bytes, under its name. If they cannot be read, the source itself."""
    with suppress(AudioError, OSError), open_bytes(source) as file:
        content = file.read()
        return {"bytes": content, "path": source_name(source)} if content else b""
    return source
