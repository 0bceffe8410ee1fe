"""An encoder's files: its settings in JSON, and its tensors in safetensors.

Tensors are read by their place in a file, so that a file on a server can be read in part too.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO, NamedTuple, cast

import numpy as np

from spoken_lid.core.arrays import Array
from spoken_lid.core.files import file_digest
from spoken_lid.errors import ModelError

WEIGHTS, SHARDS = "model.safetensors", "model.safetensors.index.json"
_LENGTH_BYTES = 8
_LONGEST_HEADER = 100_000_000  # the format's own limit
_TYPES = {"F64": "float64", "F32": "float32", "F16": "float16", "BF16": "bfloat16"}


class Place(NamedTuple):
    """Which bytes of which file hold a tensor."""

    file: str
    start: int
    stop: int
    dtype: str
    shape: list[int]

    def rows(self, rows: range) -> "Place":
        size = (self.stop - self.start) // self.shape[0]
        start, stop = self.start + rows.start * size, self.start + rows.stop * size
        return self._replace(start=start, stop=stop, shape=[len(rows), *self.shape[1:]])

    def load(self) -> Array:
        """The tensor in float32."""
        import ml_dtypes  # noqa: F401 (lets NumPy read bfloat16)

        values = np.frombuffer(read_bytes(*self[:3]), _TYPES[self.dtype])
        return values.reshape(self.shape).astype(np.float32, copy=False)


Tensors = dict[str, Place]


def read_bytes(path: str, start: int, stop: int) -> bytes:
    with Path(path).open("rb") as file:
        file.seek(start)
        return file.read(stop - start)


def list_tensors(*files: str, read: Callable[[str, int, int], bytes] = read_bytes) -> Tensors:
    """What the headers of these safetensors files list."""
    tensors = {}
    for file in files:
        length = int.from_bytes(read(file, 0, _LENGTH_BYTES), "little")
        data = _LENGTH_BYTES + min(length, _LONGEST_HEADER)
        try:
            for name, each in json.loads(read(file, _LENGTH_BYTES, data)).items():
                if name != "__metadata__":
                    start, stop = (data + offset for offset in each["data_offsets"])
                    tensors[name] = Place(file, start, stop, each["dtype"], each["shape"])
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ModelError(f"{file}: damaged, or not safetensors; fetch it again") from error
    return tensors


def part_header(tensors: Tensors) -> bytes:
    """The start of a safetensors file that holds just these tensors, in this order."""
    entries, start = {}, 0
    for name, place in tensors.items():
        offsets = [start, start := start + place.stop - place.start]
        entries[name] = {"dtype": place.dtype, "shape": place.shape, "data_offsets": offsets}
    header = json.dumps(entries, separators=(",", ":")).encode()
    return len(header).to_bytes(_LENGTH_BYTES, "little") + header


def part_blocks(tensors: Tensors) -> Iterator[bytes]:
    """The whole of that file."""
    yield part_header(tensors)
    yield from (read_bytes(*place[:3]) for place in tensors.values())


def part_digest(tensors: Tensors) -> str:
    """The SHA-256 of that file, which is the same whichever files the tensors lie in."""
    blocks = filter(None, part_blocks(tensors))
    return file_digest(cast(BinaryIO, SimpleNamespace(read=lambda _: next(blocks, b""))))


@dataclass(frozen=True)
class EncoderFiles:
    """A folder in the layout that transformers' ``save_pretrained`` writes."""

    name: str
    """What to call it in a message."""
    folder: Path

    def json(self, file: str) -> dict[str, Any]:
        """The contents of a settings file, or nothing if there is none."""
        path = self.folder / file
        try:
            return dict(json.loads(path.read_bytes())) if path.is_file() else {}
        except (OSError, TypeError, ValueError) as error:
            raise ModelError(f"{path}: damaged ({error}); fetch the encoder again") from error

    def weights(self) -> list[Path]:
        """Where the publisher's files of weights belong, whether or not they are there."""
        shards = sorted(
            {Path(name).name for name in self.json(SHARDS).get("weight_map", {}).values()}
        )
        whole = self.folder / WEIGHTS
        return [whole] if whole.is_file() or not shards else [self.folder / x for x in shards]

    def has_weights(self) -> bool:
        return all(path.is_file() for path in self.weights())

    def tensors(self) -> Tensors:
        return list_tensors(*map(str, self.weights()))
