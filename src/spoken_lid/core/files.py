"""Writing files so that a killed run never leaves half of one."""

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

AnyPath = str | PathLike[str]


@contextmanager
def atomic_path(path: AnyPath) -> Iterator[Path]:
    """Yield a scratch path beside ``path`` that replaces it once the block has succeeded."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield scratch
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


def file_digest(path: AnyPath) -> str:
    """A digest of a file's bytes. Its name and dates are no guide to whether it has changed."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
