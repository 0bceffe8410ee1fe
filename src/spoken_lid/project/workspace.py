"""The work folder: keeping it out of Git and backups, and keeping runs out of each other's way."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from spoken_lid.core.files import write_text

logger = logging.getLogger(__name__)

_FOLDERS = ("cache", "experiments")
_MARKS = {
    ".gitignore": "# spoken-lid's work, which holds a copy of the speech.\n*\n",
    "CACHEDIR.TAG": "Signature: 8a477f597d28d172789f06886806bc55\n"
    "# spoken-lid made this folder. Backups may skip it: see https://bford.info/cachedir/\n",
}


def mark_work_folder(folder: Path) -> None:
    """Tell Git, backup programs and our corpus readers to pass over the work.

    Only our subfolders are marked if the folder holds anything of the user's, or is ``data``,
    where Kedro's users keep their own.
    """
    folder.mkdir(parents=True, exist_ok=True)
    is_ours = all(entry.name in (*_FOLDERS, *_MARKS) for entry in folder.iterdir())
    for place in (
        [folder] if is_ours and folder.name != "data" else [folder / name for name in _FOLDERS]
    ):
        for name, text in _MARKS.items():
            if not (place / name).exists():
                write_text(place / name, text)


@contextmanager
def lock_experiment(folder: Path) -> Iterator[None]:
    """Wait until no other run uses this experiment. A killed run's lock is free again."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        logger.warning("Waiting for another run of the experiment %s to finish", folder.name)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
