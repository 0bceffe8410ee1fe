"""Work kept between experiments, under keys that cover everything a result depends on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, overload

import numpy as np
import safetensors.numpy

from spoken_lid.core import storage
from spoken_lid.core.arrays import Array
from spoken_lid.core.files import atomic_path

Record = dict[str, Array]
"""What a front end makes of one session: named numeric arrays."""

Value = TypeVar("Value")


@dataclass(frozen=True)
class Cache:
    """A folder of results. Every file is written atomically, and any may be deleted."""

    folder: Path

    def path(self, kind: str, key: str) -> Path:
        """Where the result of this kind with this `storage.fingerprint` is kept."""
        return self.folder / kind / key[:2] / key

    def remember(self, kind: str, inputs: Sequence[Any], compute: Callable[[], Value]) -> Value:
        """The stored result for these inputs, computed first if there is none."""
        path = self.path(kind, storage.fingerprint(*inputs))
        if not path.exists():
            storage.save(compute(), path)
        return storage.load(path)


def write_record(record: Record, path: Path) -> None:
    with atomic_path(path) as scratch:
        arrays = {name: np.asarray(array, order="C") for name, array in record.items()}
        scratch.write_bytes(safetensors.numpy.save(arrays))


def read_record(path: Path | str) -> Record:
    return safetensors.numpy.load_file(path)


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
