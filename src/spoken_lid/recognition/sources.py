"""From whatever a caller gives to recordings that can be read later, in another thread."""

import array
import copy
from collections.abc import Iterable, Mapping, Sized
from contextlib import suppress
from dataclasses import replace
from typing import Any

from spoken_lid.audio import Recording, Source, open_bytes
from spoken_lid.audio.sources import is_encoded, source_name
from spoken_lid.errors import AudioError


def list_recordings(given: Any) -> tuple[Iterable[Recording | AudioError], int | None]:
    """The recordings of a table, an iterable or a single source, and their number if it is known.

    A table's row that names no usable audio is an error in its place.
    """
    if hasattr(given, "columns") or hasattr(given, "column_names"):
        from spoken_lid.corpora import list_corpus  # loads pandas

        listing = list_corpus(given)
        faults = listing.manifest["fault"]
        rows = zip(listing.recordings(), faults, strict=True)
        return (AudioError(fault) if fault else each for each, fault in rows), len(faults)
    if is_encoded(given) or isinstance(given, Recording | Mapping):
        given = [given]
    recordings = (each if isinstance(each, Recording) else Recording(each) for each in given)
    if not isinstance(given, list | tuple):
        recordings = (replace(each, source=_snapshot(each.source)) for each in recordings)
    return recordings, len(given) if isinstance(given, Sized) else None


def _snapshot(source: Any) -> Source:
    """A source that stays as it is when a generator reuses its buffer or closes its file."""
    if isinstance(source, Mapping):
        return {key: _snapshot(value) for key, value in source.items()}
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
