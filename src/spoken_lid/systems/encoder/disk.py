"""What is kept in the user's cache folder so that an encoder starts quickly. Any may be deleted."""

import contextlib
import logging
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import BinaryIO

import platformdirs

from spoken_lid.core.cache import is_sound, seal
from spoken_lid.core.files import atomic_path, file_digest, scratch_folder, write_text
from spoken_lid.core.storage import fingerprint

logger = logging.getLogger(__name__)

CACHE_VARIABLE = "SPOKEN_LID_CACHE"
_FIELD_BYTES = 8
# A file's dates are coarse, so they say nothing of a change just after it was written.
_SETTLED_SECONDS = 3


def cache_folder() -> Path:
    chosen = os.environ.get(CACHE_VARIABLE)
    return Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("spoken-lid")


def weights_digest(paths: Sequence[Path]) -> str:
    """SHA-256 over these files, read again only if the file system shows that one has changed."""
    states = [path.stat() for path in paths]
    stamps = [(x.st_dev, x.st_ino, x.st_size, x.st_mtime_ns, x.st_ctime_ns) for x in states]
    note = cache_folder() / "digests" / fingerprint(repr((paths, stamps)))
    with contextlib.suppress(OSError, ValueError):
        known, repeated = note.read_text().split()
        if known == repeated:
            return known
    settled = all(time.time() - state.st_ctime > _SETTLED_SECONDS for state in states)
    digest = file_digest(*paths)
    if settled:
        with contextlib.suppress(OSError):
            write_text(note, f"{digest}\n" * 2)  # twice, so that damage shows
    return digest


def graph_path(folder: Path, name: str) -> Path:
    return folder / "graphs" / name


def prepared_graph(name: str, write: Callable[[BinaryIO], bytes]) -> tuple[Path, bytes]:
    """The file called ``name`` and the graph in it, made by ``write`` if missing or damaged.

    ``write`` puts the weights in the file and returns the graph. That follows them, then its
    length, then a checksum of all three.
    """
    path = graph_path(cache_folder(), name)
    try:
        return path, _read(path) or _build(path, write)
    except OSError as error:
        logger.warning(
            "Cannot keep the prepared encoder in %s (%s), so every start is slow; set %s to a "
            "folder that can be written",
            *(path.parent, error.strerror, CACHE_VARIABLE),
        )
        return scratch_folder() / name, _build(scratch_folder() / name, write)


def _read(path: Path) -> bytes | None:
    if not is_sound(path):
        return None
    with path.open("rb") as file:
        end = file.seek(-2 * _FIELD_BYTES, os.SEEK_END)
        length = int.from_bytes(file.read(_FIELD_BYTES))
        file.seek(end - length)
        return file.read(length)


def _build(path: Path, write: Callable[[BinaryIO], bytes]) -> bytes:
    from filelock import FileLock

    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.parent / ".lock"):
        if graph := _read(path):  # another process has built it meanwhile
            return graph
        for abandoned in path.parent.glob(".*.partial"):
            abandoned.unlink()
        with atomic_path(path) as scratch:
            with scratch.open("wb") as file:
                graph = write(file)
                file.write(graph + len(graph).to_bytes(_FIELD_BYTES))
            seal(scratch)
    return graph
