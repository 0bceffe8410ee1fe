"""Digests of source code, so that a cached result goes stale when the code that made it changes."""

import ast
import hashlib
import pickletools
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

from spoken_lid.core.storage import Stored

_STARTED = time.time()
_LIBRARY_FOLDERS = frozenset({"site-packages", "dist-packages"})
# Importing any of these decides nothing about a result.
_WITHOUT_EFFECT = ("spoken_lid.errors", "spoken_lid.core.storage", "spoken_lid.core.source")


def code_digest(*values: Any) -> str:
    """A digest of the code behind these functions and `Stored` objects, and those inside them.

    It covers the modules that define them, and whatever those import, at the top or in a function,
    from their own package, from spoken-lid, or from the user's files. Other libraries are left out.
    """
    digests: dict[str, str] = {}
    definitions = set(_definitions(values))
    modules = [code.__module__ for code in definitions]
    packages = {"spoken_lid", *(name.partition(".")[0] for name in modules)}
    for code in definitions:
        if not _file_of(code.__module__):
            digests[code.__qualname__], imports = _read_from_memory(code)
            modules += imports
    while modules:
        name = modules.pop()
        if name in digests or name in _WITHOUT_EFFECT:
            continue
        package = name.partition(".")[0]
        if (file := _file_of(name)) and (package in packages or _is_users(package, file)):
            digest, imports = _read(name, file, file.stat().st_mtime)
            digests[name] = digest + _edit_mark(name, file)
            modules += imports
    return hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()[:32]


def latest_edit() -> float:
    """When a loaded module outside the installed libraries was last changed; 0 if none has been."""
    names = (getattr(module, "__dict__", {}).get("__file__") for module in [*sys.modules.values()])
    files = (Path(name) for name in names if isinstance(name, str) and "-packages" not in name)
    times = (file.stat().st_mtime for file in files if file.is_file())
    return max((each for each in times if each > _STARTED), default=0.0)


def _definitions(value: Any) -> Iterator[Any]:
    if isinstance(value, Stored):
        yield from (base for base in type(value).__mro__ if issubclass(base, Stored))
        yield from _definitions(Stored.__getstate__(value))
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _definitions(item)
    elif callable(value):
        yield value


def _file_of(module: str) -> Path | None:
    """Where a module's source is. This imports nothing."""
    top, *rest = module.split(".")
    origin = folders = None
    if loaded := sys.modules.get(top):
        origin, folders = vars(loaded).get("__file__"), vars(loaded).get("__path__")
    else:
        with suppress(ImportError):  # as from an import hook that forbids the package
            if spec := find_spec(top):
                origin, folders = spec.origin, spec.submodule_search_locations
    places = [Path(folder, *rest) for folder in folders or ()]
    files = [file for place in places for file in (place / "__init__.py", Path(f"{place}.py"))]
    if origin and not rest:
        files = [Path(origin)]
    return next((file for file in files if file.suffix == ".py" and file.is_file()), None)


def _is_users(package: str, file: Path) -> bool:
    """Whether a package is outside the standard library and the installed libraries."""
    return package not in sys.stdlib_module_names and _LIBRARY_FOLDERS.isdisjoint(file.parts)


@cache
def _read(module: str, file: Path, _modified: float) -> tuple[str, list[str]]:
    """A digest of a module less its comments, and the names that it imports, modules or not."""
    tree = ast.parse(file.read_bytes())
    package = module if file.name == "__init__.py" else module.rpartition(".")[0]
    names, statements = [], list[Any](tree.body)
    while statements:
        statement = statements.pop()
        if isinstance(statement, ast.Import):
            names += [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom) and (package or not statement.level):
            parent = resolve_name("." * statement.level + (statement.module or ""), package)
            names += [parent, *(f"{parent}.{alias.name}" for alias in statement.names)]
        elif getattr(getattr(statement, "test", None), "id", "") != "TYPE_CHECKING":
            for part in ("body", "orelse", "handlers", "finalbody", "cases"):
                statements += getattr(statement, part, [])
    return hashlib.sha256(ast.dump(tree).encode()).hexdigest(), names


def _read_from_memory(code: Any) -> tuple[str, list[str]]:
    """As `_read`, for a class from a notebook: its pickle holds its code and names its imports."""
    import cloudpickle

    pickled = cloudpickle.dumps(code)
    texts = (each for _, each, _ in pickletools.genops(pickled) if isinstance(each, str))
    return hashlib.sha256(pickled).hexdigest(), [text for text in texts if text in sys.modules]


def _edit_mark(module: str, file: Path) -> str:
    """A mark unique to this import of a module, if its file has changed since the program began.

    The code in memory may then be older than the file, and its results must not be kept for it.
    """
    spec = getattr(sys.modules.get(module), "__spec__", None)  # a reload makes a new one
    if spec is None or not _STARTED < file.stat().st_mtime <= time.time():
        return ""
    return vars(spec).setdefault("edit_mark", uuid.uuid4().hex)
