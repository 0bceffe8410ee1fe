"""Saving fitted objects without pickle: one safetensors file, described by JSON in its header.

Loading builds only subclasses of `Stored` that are already imported, and runs none of their code
but the validation of settings.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from pydantic import BaseModel

from spoken_lid.core.arrays import Array
from spoken_lid.core.files import AnyPath, atomic_path
from spoken_lid.errors import ModelError, ParameterError

FORMAT_VERSION = 1
_HEADER_KEY = "spoken-lid"
_CLASSES: dict[str, type] = {}


class Stored:
    """Base of whatever can be saved. Its class name and public attributes are the format.

    Attributes may be None, numbers, strings, numeric arrays, other `Stored` objects, and lists,
    tuples and string-keyed dicts of those. Names that start with an underscore are neither saved
    nor sent to workers, so values derived on demand belong in a private ``cached_property``.
    """

    __slots__ = ()

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        _CLASSES[cls.__name__] = cls

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


def save(value: Any, path: AnyPath) -> None:
    """Write ``value`` to one file, atomically."""
    content, arrays = _flatten(value)
    header = {"format": FORMAT_VERSION, "sha256": _digest(content, arrays), "content": content}
    with atomic_path(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(arrays, {_HEADER_KEY: json.dumps(header)}))


def load(path: AnyPath) -> Any:
    """Read what `save` wrote."""
    if not Path(path).is_file():
        cause = "is a folder, not a model file" if Path(path).is_dir() else "no such model file"
        raise ModelError(f"{path}: {cause}")
    if not is_stored(path):
        raise ModelError(f"{path}: not a spoken-lid model")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads(file.metadata()[_HEADER_KEY])
            if header["format"] > FORMAT_VERSION:
                raise ModelError(
                    f"{path}: saved in format {header['format']} by a newer spoken-lid; "
                    f"this one reads up to format {FORMAT_VERSION}, so upgrade it"
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if _digest(header["content"], arrays) != header["sha256"]:
            raise ModelError(f"{path}: the model is damaged (its checksum does not match)")
        return _decode(header["content"], arrays)
    except ModelError:
        raise
    except Exception as error:
        raise ModelError(f"{path}: damaged, or not a spoken-lid model ({error!r:.120})") from error


def is_stored(path: AnyPath) -> bool:
    """Whether `save` wrote this file, whatever has happened to its end since."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return f'"{_HEADER_KEY}":'.encode() in file.read(64)


def check_replaceable(path: AnyPath) -> None:
    """Refuse to let a model take the place of anything but another model."""
    if Path(path).is_dir():
        raise ParameterError(f"{path} is a folder; give the name of a file to write")
    if Path(path).exists() and Path(path).stat().st_size and not is_stored(path):
        raise ParameterError(f"{path} is not a model and would be lost; choose another name")


def fingerprint(*values: Any) -> str:
    """A digest of storable values, for cache keys."""
    return _digest(*_flatten(list(values)))[:32]


def _digest(content: Any, arrays: dict[str, Array]) -> str:
    digest = hashlib.sha256(json.dumps(content, sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(f"{name}{arrays[name].dtype}{arrays[name].shape}".encode())
        digest.update(arrays[name].reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _flatten(root: Any) -> tuple[Any, dict[str, Array]]:
    arrays: dict[str, Array] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, np.ndarray):
            name = str(len(arrays))
            arrays[name] = np.asarray(value, order="C")
            return {"array": name}
        if isinstance(value, list | tuple):
            return [encode(item) for item in value]
        if isinstance(value, dict):
            return {"dict": [[key, encode(item)] for key, item in value.items()]}
        if isinstance(value, BaseModel):
            return {"class": type(value).__name__, "settings": value.model_dump(mode="json")}
        if isinstance(value, Stored):
            state = sorted(value.__getstate__().items())
            return {"class": type(value).__name__, "state": {k: encode(v) for k, v in state}}
        raise TypeError(f"cannot store a {type(value).__name__}")

    return encode(root), arrays


def _decode(content: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(content, list):
        return [_decode(item, arrays) for item in content]
    if not isinstance(content, dict):
        return content
    if "array" in content:
        return arrays[content["array"]]
    if "dict" in content:
        return {key: _decode(item, arrays) for key, item in content["dict"]}
    cls = _CLASSES[content["class"]]
    if issubclass(cls, BaseModel):
        return cls.model_validate(content["settings"])
    instance: Any = object.__new__(cls)
    vars(instance).update({k: _decode(v, arrays) for k, v in content["state"].items()})
    return instance
