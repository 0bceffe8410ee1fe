"""The work folder: keeping it out of Git, and keeping runs out of each other's way."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import BaseFileLock, FileLock, Timeout
from joblib.externals.loky.backend import resource_tracker

from spoken_lid.core.arrays import use_device
from spoken_lid.core.files import write_text
from spoken_lid.core.parallel import use_workers
from spoken_lid.parameters.root import Parameters

logger = logging.getLogger(__name__)

_CACHE_TAG = (
    "Signature: 8a477f597d28d172789f06886806bc55\n"
    "# spoken-lid made this folder. Backups may skip it: see https://bford.info/cachedir/\n"
)


def mark_work_folder(folder: Path) -> None:
    """Tell Git to pass over the work, and backup programs to pass over the cache alone."""
    ignore = "# spoken-lid's work, which holds a copy of the speech.\n*\n"
    marks = {"cache/.gitignore": ignore, "experiments/.gitignore": ignore}
    for name, text in (marks | {"cache/CACHEDIR.TAG": _CACHE_TAG}).items():
        if not (folder / name).exists():
            write_text(folder / name, text)
    # Earlier releases left these, which keep trained models out of backups.
    for tag in (folder / "CACHEDIR.TAG", folder / "experiments/CACHEDIR.TAG"):
        with suppress(FileNotFoundError):
            if tag.read_bytes() == _CACHE_TAG.encode():
                tag.unlink()


@contextmanager
def temporary_work_folder() -> Iterator[str]:
    """A folder that is deleted after the block, even if this process is killed."""
    with TemporaryDirectory(prefix="spoken-lid-") as folder:
        # joblib's tracker is a process of its own, which outlives this one and its workers.
        resource_tracker.register(folder, "folder")
        try:
            yield folder
        finally:
            resource_tracker.unregister(folder, "folder")


def experiment_lock(folder: Path) -> BaseFileLock:
    """One object in this process, which knows whether it is held. A killed run's is free again."""
    return FileLock(folder / ".lock", is_singleton=True)


@contextmanager
def hold_experiment(parameters: Parameters, folder: Path) -> Iterator[None]:
    """Wait until no other run uses this experiment, and use its device and workers."""
    with use_device(parameters.device), use_workers(parameters.workers, parameters.scheduler):
        mark_work_folder(folder.parents[1])
        folder.mkdir(exist_ok=True)
        lock = experiment_lock(folder)
        try:
            held = lock.acquire(blocking=False)
        except Timeout:
            logger.warning("Waiting for another run of the experiment %s to finish", folder.name)
            held = lock.acquire()
        with held:
            yield
