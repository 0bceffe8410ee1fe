"""Saving fitted objects without pickle: one safetensors file, described by JSON in its header.

Loading builds only subclasses of `Stored` that are already imported, and runs none of their code
but the validation of settings.
"""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, get_origin, get_type_hints

import numpy as np
import safetensors
import safetensors.numpy
from pydantic import BaseModel

from spoken_lid.core.arrays import Array
from spoken_lid.core.fields import first_mismatch
from spoken_lid.core.files import AnyPath, atomic_path
from spoken_lid.core.upgrades import UPGRADES
from spoken_lid.errors import ModelError

FORMAT_VERSION = len(UPGRADES) + 1
_HEADER_KEY = "spoken-lid"
_TYPES: dict[str, type["Stored"]] = {}


class Stored:
    """Base of whatever can be saved.

    A subclass gives its ``tag``, which names it in files and never changes, and annotates its
    fields; loading checks them. Fields listed in ``training_only`` count in cache keys but are not
    saved. A class without a tag is saved under its own name, with all its attributes, unchecked.

    Fields may be None, numbers, strings, numeric arrays, other `Stored` objects, and lists and
    dicts of those. Names that start with an underscore are neither saved nor sent to workers, so
    values derived on demand belong in a private ``cached_property``.
    """

    __slots__ = ()
    _tag: ClassVar[str | None]
    _training_only: ClassVar[frozenset[str]] = frozenset()

    def __init_subclass__(cls, tag: str | None = None, training_only: str = "") -> None:
        super().__init_subclass__()
        if tag in _TYPES and repr(_TYPES[tag]) != repr(cls):
            raise TypeError(f"{cls} cannot take the tag {tag!r}, which {_TYPES[tag]} has")
        cls._tag, cls._training_only = tag, cls._training_only | set(training_only.split())
        _TYPES[tag or cls.__name__] = cls

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


def save(value: Any, path: AnyPath) -> None:
    """Write ``value`` to one file, atomically."""
    from importlib.metadata import version

    content, arrays = _encode(value, for_training=False)
    header = {"format": FORMAT_VERSION, "version": version("spoken-lid")}
    header |= {"sha256": _digest(content, arrays), "content": content}
    with atomic_path(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(arrays, {_HEADER_KEY: json.dumps(header)}))


def read_header(path: AnyPath) -> dict[str, Any]:
    """A file's ``format``, its writer's ``version`` (from format 2), ``sha256`` and ``content``."""
    if not Path(path).is_file():
        cause = "is a folder, not a model file" if Path(path).is_dir() else "no such model file"
        raise ModelError(f"{path}: {cause}")
    if not is_stored(path):
        raise ModelError(f"{path}: not a spoken-lid model")
    with _reading(path), safetensors.safe_open(path, "numpy") as file:
        header = dict(json.loads(file.metadata()[_HEADER_KEY]))
        if header["format"] > FORMAT_VERSION:
            raise ModelError(
                f"saved in format {header['format']} by a newer spoken-lid; "
                f"this one reads up to format {FORMAT_VERSION}, so upgrade it"
            )
    return header


def load(path: AnyPath, define: Callable[[str], object] = lambda _: None) -> Any:
    """Read what `save` wrote, in this format or an earlier one.

    ``define`` is given any tag that no class has yet, and may import the class.
    """
    header = read_header(path)
    with _reading(path):
        content, arrays = header["content"], safetensors.numpy.load_file(path)
        if _digest(content, arrays) != header["sha256"]:
            raise ModelError("the model is damaged (its checksum does not match)")
        for upgrade in UPGRADES[header["format"] - 1 :]:
            content = upgrade(content, arrays)
        return _decode(content, arrays, define)


@contextmanager
def _reading(path: AnyPath) -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        raise ModelError(f"{path}: {error}") from None
    except Exception as error:
        raise ModelError(f"{path}: damaged, or not a spoken-lid model ({error!r:.120})") from error


def is_stored(path: AnyPath) -> bool:
    """Whether `save` wrote this file, whatever has happened to its end since."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return f'"{_HEADER_KEY}":'.encode() in file.read(64)


def fingerprint(*values: Any) -> str:
    """A digest of storable values, for cache keys."""
    return _digest(*_encode(list(values), for_training=True))[:32]


def _digest(content: Any, arrays: dict[str, Array]) -> str:
    digest = hashlib.sha256(json.dumps(content, sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(f"{name}{arrays[name].dtype}{arrays[name].shape}".encode())
        digest.update(arrays[name].reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _encode(root: Any, *, for_training: bool) -> tuple[Any, dict[str, Array]]:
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
        if isinstance(value, Stored):
            state = dict(value) if isinstance(value, BaseModel) else value.__getstate__()
            names = sorted(state.keys() - (set() if for_training else value._training_only))
            fields = {name: encode(state[name]) for name in names}
            return {"type": value._tag or type(value).__name__, "fields": fields}
        raise TypeError(f"cannot store a {type(value).__name__}")

    return encode(root), arrays


def _decode(content: Any, arrays: dict[str, Array], define: Callable[[str], object]) -> Any:
    if isinstance(content, list):
        return [_decode(item, arrays, define) for item in content]
    if not isinstance(content, dict):
        return content
    if "array" in content:
        return arrays[content["array"]]
    if "dict" in content:
        return {key: _decode(item, arrays, define) for key, item in content["dict"]}
    if content["type"] not in _TYPES:
        define(content["type"])
    if content["type"] not in _TYPES:
        raise ModelError(
            f"not a spoken-lid model, or its stage {content['type']!r:.60} is not installed"
        )
    cls = _TYPES[content["type"]]
    fields = {name: _decode(value, arrays, define) for name, value in content["fields"].items()}
    if cls._tag:
        _check_fields(cls, fields)
    if issubclass(cls, BaseModel):
        return cls.model_validate(fields)
    instance = object.__new__(cls)
    vars(instance).update(dict.fromkeys(cls._training_only), **fields)
    return instance


def _check_fields(cls: type[Stored], fields: dict[str, Any]) -> None:
    """A missing setting must not quietly take today's default, nor a missing array crash later."""
    hints = _saved_fields(cls)
    if differing := sorted(hints.keys() ^ fields.keys()):
        raise ModelError(f"damaged: its {cls._tag} has missing or unknown fields {differing}")
    if wrong := first_mismatch(fields, hints):
        raise ModelError(f"damaged: its {cls._tag} has a wrong type or shape in {wrong}")


def _saved_fields(cls: type[Stored]) -> dict[str, Any]:
    if issubclass(cls, BaseModel):  # these check their own values
        hints: dict[str, Any] = dict.fromkeys(cls.model_fields, Any)
    else:
        hints = get_type_hints(cls, include_extras=True)
    return {
        name: hint
        for name, hint in hints.items()
        if get_origin(hint) is not ClassVar and name not in cls._training_only
    }
