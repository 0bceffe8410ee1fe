"""The things that can hold a recording, each reduced to a file of bytes or an array of samples."""

import io
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from spoken_lid.audio.table_rows import file_of, row_bytes, table_row
from spoken_lid.core.arrays import Array
from spoken_lid.core.files import AnyPath, file_digest
from spoken_lid.errors import AudioError

Source = AnyPath | Array | bytes | BinaryIO | Mapping[str, Any]
"""A path, "-" for standard input, "TABLE.parquet#ROW", the bytes of a file, an open binary file, a
Hugging Face audio value, or samples shaped (frames,) or (frames, channels)."""

_COPYING = threading.Lock()


def unwrapped(source: Any, sample_rate: int | None) -> tuple[Any, int | None]:
    """A source and its rate, with a Hugging Face audio value replaced by what it holds."""
    if hasattr(source, "get_all_samples"):  # the decoder that datasets 4 and later give
        samples = source.get_all_samples()
        return samples.data, samples.sample_rate
    if not isinstance(source, Mapping):
        return source, sample_rate
    if source.get("array") is not None:
        return source["array"], source.get("sampling_rate", sample_rate)
    if not (content := source.get("bytes") or source.get("path")):
        raise AudioError("it has no 'array', 'bytes' or 'path'")
    return content, sample_rate


def is_encoded(source: Any) -> bool:
    """Whether a source holds the bytes of a file, and not samples."""
    kinds = str | os.PathLike | bytes | bytearray | memoryview
    return isinstance(source, kinds) or hasattr(source, "read")


def source_name(source: Any) -> str:
    """What to call a source in results and errors."""
    if isinstance(source, str | os.PathLike):
        return "standard input" if str(source) == "-" else os.fsdecode(source)
    if isinstance(source, Mapping):
        return str(source.get("path") or "audio value")
    if isinstance(name := getattr(source, "name", None), str) and is_encoded(source):
        return name
    if source is None or isinstance(source, float):  # as in a table's empty cell
        return "missing value"
    return "audio bytes" if is_encoded(source) else "audio array"


def is_rereadable(source: Any) -> bool:
    """Whether a source can be read again at little cost, which a pipe cannot."""
    if isinstance(source, str | os.PathLike):
        return str(source) != "-" and file_of(source).is_file()
    if hasattr(source, "get_all_samples"):  # it would decode everything for every stretch
        return False
    return not hasattr(source, "read") or _can_seek(source)


@contextmanager
def open_bytes(source: Any) -> Iterator[BinaryIO]:
    """An encoded source as a real, unbuffered file, since decoders need to seek in it."""
    rewind = _can_seek(source)  # an open file may just have been written or read
    with ExitStack() as stack:
        if isinstance(source, bytes | bytearray | memoryview):
            source = io.BytesIO(source)
        elif hasattr(source, "read"):
            _check_open_file(source)
            if path := _path_of_open_file(source):  # a handle of our own, and so no copy
                yield stack.enter_context(io.FileIO(path))
                return
        elif str(source) == "-":
            source = sys.stdin.buffer
        elif "\0" in str(source):
            raise AudioError("no file has a NUL character in its name")
        elif row := table_row(source):
            source = io.BytesIO(row_bytes(file_of(source), row[1]))
        elif file_of(source).is_dir():
            raise AudioError("it is a folder, not a recording")
        else:
            source = stack.enter_context(file_of(source).open("rb", buffering=0))
            if source.seekable():
                yield source
                return
        copy = stack.enter_context(tempfile.TemporaryFile())
        if rewind:
            with _COPYING:  # threads that hear two channels of one open file share its position
                source.seek(0)
                shutil.copyfileobj(source, copy)
        else:
            shutil.copyfileobj(source, copy)
        copy.seek(0)
        yield stack.enter_context(io.FileIO(copy.fileno(), closefd=False))


def source_digest(source: Any) -> str:
    """The SHA-256 of an encoded source's bytes, in hexadecimal."""
    with open_bytes(source) as file:
        return file_digest(file)


def _check_open_file(file: Any) -> None:
    if isinstance(file, io.TextIOBase):
        raise AudioError("it is open as text; open it with mode 'rb'")
    if getattr(file, "closed", False):
        raise AudioError("the file has been closed")


def _path_of_open_file(file: Any) -> str | None:
    """The path that a plain, seekable file was opened by, if it still leads to that very file."""
    with suppress(OSError, AttributeError):
        plain = isinstance(file, io.BufferedReader | io.FileIO) and isinstance(file.name, str)
        if (
            plain
            and file.seekable()
            and os.path.samestat(os.fstat(file.fileno()), Path(file.name).stat())
        ):
            return file.name
    return None


def _can_seek(file: Any) -> bool:
    return not getattr(file, "closed", False) and hasattr(file, "seekable") and file.seekable()
