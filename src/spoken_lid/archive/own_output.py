"""Telling the tables and links that we wrote from the user's own, which may lie beside them."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from spoken_lid.audio import AUDIO_SUFFIXES
from spoken_lid.core.files import AnyPath, file_digest
from spoken_lid.core.marks import is_our_link, side_file
from spoken_lid.errors import CorpusError
from spoken_lid.formats.records import parquet_schema
from spoken_lid.formats.tables import is_manifest, is_table, table_kind

PARQUET_MARK = b"spoken-lid"

# How a CSV or JSON table of plain files starts. It holds nothing of the user's.
_PART = "(track|channel|start|end)"
_PLAIN_TABLE = re.compile(
    rf'\ufeff?path,({_PART},)*identified,|{{"path": ".*?", ("{_PART}": [^,]*, )*"identified": '
)


def is_untouched(table: Path) -> bool:
    """Whether we wrote a table, and nobody has edited it since."""
    with suppress(OSError):
        digests = side_file(table, ".sha256").read_text().split()
        return file_digest(table) in digests
    return False


def own_output(folder: AnyPath, out: Path | None = None) -> Callable[[Path], bool]:
    """A test of the files in a folder: whether one is our output, and so not input.

    A folder that holds only our links, or only our tables, was meant as it is. ``out`` is a table
    about to be written, which is ours even if it has been edited.
    """

    @cache
    def is_ours(table: Path) -> bool:
        with suppress(OSError):
            if out and side_file(table, ".sha256").exists() and out.samefile(table):
                return True
        return is_untouched(table) or _looks_like_ours(table)

    has_audio = any(is_audio(file) and not is_our_link(file) for file in visible_files(folder))
    has_input = has_audio or any(
        is_audio(f) or (is_manifest(f) and not is_ours(f.absolute())) for f in visible_files(folder)
    )

    def is_output(path: Path) -> bool:
        if is_table(path):
            return has_input and is_ours(path.absolute())
        return has_audio and is_our_link(path)

    return is_output


def visible_files(folder: AnyPath) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(parent, name) for name in files if not name.startswith("."))


def is_audio(path: Path) -> bool:
    return path.suffix.lower() in AUDIO_SUFFIXES


def _looks_like_ours(table: Path) -> bool:
    """For when the hidden folder has been deleted."""
    with suppress(OSError, CorpusError):
        if table_kind(table) == "parquet":
            return PARQUET_MARK in (parquet_schema(table).metadata or {})
        if table.is_file():
            with table.open(encoding="utf-8", errors="replace") as file:
                line = file.readline(2**16)
            return bool(_PLAIN_TABLE.match(line)) and "language" not in re.split(r'[",\s]', line)
    return False
