"""What we note about the tables and links that we write, for when they come back as input."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from spoken_lid.core.files import write_text

SIDE_FOLDER = ".spoken-lid"
# Before the name in a link's target. It changes nothing, and stays with a link that is moved.
_LINK_MARK = "/././"


def side_file(table: Path, suffix: str) -> Path:
    """Where we keep something about a table."""
    return table.parent / SIDE_FOLDER / (table.name + suffix)


def note_origins(table: Path, folders: Sequence[Path]) -> None:
    """Note the other folders from which the relative paths in a table start."""
    note, own = side_file(table, ".origins"), table.parent.resolve()
    if others := [os.path.relpath(each, own) for each in map(Path.resolve, folders) if each != own]:
        write_text(note, json.dumps(others))
    else:
        note.unlink(missing_ok=True)


def origins(table: Path) -> list[Path]:
    """The folders from which a table's relative paths may start: its own, and any noted."""
    with suppress(OSError, ValueError, TypeError):
        noted = json.loads(side_file(table, ".origins").read_bytes())
        return [table.parent, *((table.parent / each).resolve() for each in noted)]
    return [table.parent]


def make_link(link: Path, target: Path) -> None:
    """A symbolic link that `is_our_link` knows."""
    link.symlink_to(f"{target.parent}{_LINK_MARK}{target.name}")


def is_our_link(path: Path) -> bool:
    with suppress(OSError):  # as it is no link
        return os.readlink(path).rpartition("/")[0].endswith(_LINK_MARK[:-1])  # noqa: PTH115
    return False
