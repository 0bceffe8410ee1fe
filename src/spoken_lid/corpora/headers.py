"""What can be learnt quickly about audio files: their headers, and which are the same."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, TypeVar

import pandas as pd

from spoken_lid.audio import file_of, open_bytes, probe, read_blocks
from spoken_lid.core.parallel import map_jobs
from spoken_lid.errors import SpokenLidError, without_path

Result = TypeVar("Result")

_FILES_PER_JOB = 200
_OPENING_SECONDS = 0.25
_CLOSING_BYTES = 1024
_ID3V1_BYTES = 128
_LOSSY_SUFFIXES = (".mp3", ".ogg", ".oga", ".opus", ".m4a", ".mp4", ".aac", ".webm")


class Header(NamedTuple):
    sample_rate: int = 0
    channels: int = 0
    seconds: float = 0.0
    fault: str = ""
    """Why the file cannot be used, or ""."""


def inspect_files(paths: Sequence[str]) -> pd.DataFrame:
    """Each distinct path's `Header`, and in ``original`` the first path with the same samples.

    Only files of the same length are compared, by a small part and then in full. So a copy is
    found under other tags or in another lossless format, but not after lossy coding.
    """
    headers = dict(zip(paths, _each(read_header, paths, "Checking audio"), strict=True))
    keys: dict[str, Hashable] = {path: h for path, h in headers.items() if h.seconds}
    for digest in (_glimpse, _digest):
        counts = Counter(keys.values())
        # In their own order, because the rows of a table are quick to read only forwards.
        alike = [path for path, key in keys.items() if counts[key] > 1]
        digests = _each(digest, alike, "Looking for copies")
        keys = {path: (keys[path], d) for path, d in zip(alike, digests, strict=True) if d}
    first: dict[Hashable, str] = {}
    originals = {path: first.setdefault(key, path) for path, key in keys.items()}
    files = pd.DataFrame(list(headers.values()), list(paths), Header._fields)
    return files.assign(original=[originals.get(path, path) for path in paths])


def _each(function: Callable[[str], Result], paths: Sequence[str], task: str) -> list[Result]:
    jobs = [paths[i : i + _FILES_PER_JOB] for i in range(0, len(paths), _FILES_PER_JOB)]
    results = map_jobs(lambda job: list(map(function, job)), jobs, task)
    return [result for job in results for result in job]


def read_header(path: str) -> Header:
    try:
        if not file_of(path).is_file():
            return Header(fault="no such file")
        info = probe(path)
    except (SpokenLidError, OSError) as error:
        return Header(fault=without_path(error, path))
    return Header(*info[:3], fault="" if info.seconds else "it has no samples")


def _glimpse(path: str) -> bytes:
    """A cheap digest that copies share. Lossy files are slow to decode, so their bytes serve."""
    if not path.lower().endswith(_LOSSY_SUFFIXES):
        return _digest(path, _OPENING_SECONDS)
    with open_bytes(path) as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _CLOSING_BYTES - _ID3V1_BYTES, 0))
        closing = file.read()
    if closing[-_ID3V1_BYTES:].startswith(b"TAG"):
        closing = closing[:-_ID3V1_BYTES]
    return hashlib.blake2b(closing[-_CLOSING_BYTES:], digest_size=16).digest()


def _digest(path: str, end: float | None = None) -> bytes:
    """A digest of the samples; empty if they cannot be read or the whole file is silent."""
    digest, has_sound = hashlib.blake2b(digest_size=16), end is not None
    try:
        for samples, _ in read_blocks(path, end=end):
            digest.update(samples.tobytes())
            has_sound = has_sound or bool(samples.any())
    except SpokenLidError:
        return b""
    return digest.digest() if has_sound else b""
