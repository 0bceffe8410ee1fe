"""Work kept between experiments, under keys that cover everything a result depends on."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from inspect import isfunction
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO, TypeVar, overload

import numpy as np
import safetensors.numpy
import xxhash

from spoken_lid.core import storage
from spoken_lid.core.arrays import Array, chunks
from spoken_lid.core.files import atomic_path
from spoken_lid.core.source import code_digest
from spoken_lid.errors import ModelError, SpokenLidError

Record = dict[str, Array]
"""What a front end makes of one session: named numeric arrays."""

Value = TypeVar("Value")

_CHECKSUM_BYTES = 8


@dataclass(frozen=True)
class Cache:
    """A folder of results. Any file may be deleted, and a damaged one counts as missing."""

    folder: Path

    def path(self, kind: str, key: str) -> Path:
        """Where the result of this kind with this key is kept."""
        return self.folder / kind / key[:2] / key

    def remember(
        self,
        kind: str,
        key: str,
        compute: Callable[[], Value],
        is_whole: Callable[[Value], bool] = lambda _: True,
    ) -> Value:
        """The stored result, computed first if there is none.

        ``is_whole`` checks any other files that the result refers to.
        """
        path = self.path(kind, key)
        with suppress(ModelError):
            if is_whole(stored := storage.load(path)):
                return stored
        storage.save(compute(), path)
        return storage.load(path)


def cache_key(*inputs: Any) -> str:
    """The key of a result that goes stale when these values, stages or functions change.

    It covers the code of the stages and functions, and of all that they import.
    """
    values = [each for each in inputs if not isfunction(each)]
    return storage.fingerprint(*values, code_digest(*inputs))


def seal(scratch: Path) -> None:
    """End a finished file with a checksum of its bytes, for `is_sound`."""
    with scratch.open("r+b") as file:
        file.write(_checksum(file, scratch.stat().st_size))


def is_sound(path: Path) -> bool:
    """Whether a file exists and is as it was when it was sealed."""
    try:
        with path.open("rb") as file:
            return _checksum(file, path.stat().st_size - _CHECKSUM_BYTES) == file.read()
    except OSError:
        return False


def _checksum(file: BinaryIO, size: int) -> bytes:
    checksum = xxhash.xxh3_64()  # ten times as quick as SHA-256, and enough to notice damage
    for part in chunks(size, 2**20):
        checksum.update(file.read(part.stop - part.start))
    return checksum.digest()


def write_record(record: Record, path: Path) -> None:
    with atomic_path(path) as scratch:
        arrays = {name: np.asarray(array, order="C") for name, array in record.items()}
        scratch.write_bytes(safetensors.numpy.save(arrays))
        seal(scratch)


def read_record(path: Path | str) -> Record:
    with suppress(FileNotFoundError):
        content = Path(path).read_bytes()
        body = content[:-_CHECKSUM_BYTES]
        if _checksum(BytesIO(body), len(body)) == content[-_CHECKSUM_BYTES:]:
            return safetensors.numpy.load(body)
    raise SpokenLidError(
        f"{path}: this file of the cache is missing or damaged; a run from the start remakes it"
    )


class Records(Sequence[Record]):
    """Cached records, read one at a time so that memory does not grow with the corpus."""

    def __init__(self, paths: Sequence[str]) -> None:
        self.paths = list(paths)

    def __len__(self) -> int:
        return len(self.paths)

    def __iter__(self) -> Iterator[Record]:
        return map(read_record, self.paths)

    @overload
    def __getitem__(self, rows: int) -> Record: ...
    @overload
    def __getitem__(self, rows: slice | Array) -> "Records": ...
    def __getitem__(self, rows: int | slice | Array) -> "Record | Records":
        if isinstance(rows, int | np.integer):
            return read_record(self.paths[rows])
        return Records([self.paths[row] for row in np.arange(len(self))[rows]])

    @property
    def keys(self) -> list[str]:
        """The records' cache keys, which identify their contents."""
        return [Path(path).name for path in self.paths]
