"""Writing files so that nothing of the user's is lost, and a killed run leaves no half file."""

import atexit
import hashlib
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from spoken_lid.errors import ParameterError

AnyPath = str | PathLike[str]
Skip = Callable[[Path], bool]
"""Whether to leave a file out of a folder. A file that is itself named is always read."""

_DEVICE_FOLDERS = (Path("/dev"), Path("/dev/fd"))


def check_destination(path: AnyPath, *, replaceable: Callable[[Path], bool]) -> None:
    """Refuse a path that cannot be written, or where writing would lose something.

    Call this before the work. ``replaceable`` is asked only about an existing file that is not
    empty, and says whether it is an earlier output of the same kind. Nothing is created.
    """
    refuse_url(path)
    target = Path(os.path.realpath(path))
    try:
        status = target.stat()
    except FileNotFoundError:
        status = None
    except OSError as error:
        raise ParameterError(f"{path} cannot be written: {error.strerror}") from None
    if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
        raise ParameterError(f"{path} is a folder; give the name of a file to write")
    # /dev/stdout leads to whatever the output is redirected to, which may be an ordinary file.
    if Path(path).absolute().parent in _DEVICE_FOLDERS or (status and not target.is_file()):
        raise ParameterError(f"{path} is not an ordinary file; give the name of a file to write")
    # Replacing a file needs no permission on the file itself, and root may write to any.
    if status and not (status.st_mode & 0o222 and os.access(target, os.W_OK)):
        raise ParameterError(f"{path} is read-only; choose another name")
    folder = next(parent for parent in target.parents if parent.exists())
    if not os.access(folder, os.W_OK | os.X_OK):
        raise ParameterError(f"{path} cannot be written: the folder {folder} is read-only")
    if status and status.st_size and not replaceable(target):
        raise ParameterError(
            f"{path} holds something else, which would be lost; choose another name, or delete it"
        )


def refuse_url(path: AnyPath) -> None:
    """Writing to s3://bucket would quietly make a local folder named "s3:"."""
    if re.match(r"[a-zA-Z][\w+]+:/", os.fspath(path)):
        raise ParameterError(f"cannot write to the URL {path}; use a local or mounted disk")


@contextmanager
def atomic_path(path: AnyPath) -> Iterator[Path]:
    """Yield a scratch path beside ``path`` that replaces it once the block has succeeded.

    If ``path`` is a link, the file that it leads to is replaced. A file keeps its permissions.
    """
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield scratch
        with suppress(FileNotFoundError):
            shutil.copymode(target, scratch)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: AnyPath, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_path(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def conf_folder() -> Path:
    """The project's ``conf/``: inside the package in a wheel, at the root of a checkout."""
    package = Path(__file__).parents[1]
    return package / "conf" if (package / "conf").is_dir() else package.parents[1] / "conf"


def file_digest(*files: AnyPath | BinaryIO) -> str:
    """SHA-256 over the bytes of these files. Names and dates are no guide to what has changed."""
    digest = hashlib.sha256()
    for each in files:
        with (
            Path(each).open("rb") if isinstance(each, str | PathLike) else nullcontext(each) as file
        ):
            while block := file.read(2**20):
                digest.update(block)
    return digest.hexdigest()


def copy_file(source: AnyPath, target: AnyPath) -> None:
    """Copy atomically."""
    with atomic_path(target) as scratch:
        shutil.copyfile(source, scratch)


@cache
def scratch_folder() -> Path:
    """A folder that lasts as long as this process."""
    folder = tempfile.mkdtemp(prefix="spoken-lid-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
