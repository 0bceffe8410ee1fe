"""The answers of a long job so far, on disk, so that a killed job goes on where it stopped."""

import hashlib
import json
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spoken_lid.archive.collection import file_version
from spoken_lid.archive.keeping import Result
from spoken_lid.audio import Recording
from spoken_lid.audio.sources import is_rereadable
from spoken_lid.errors import AudioError, ParameterError, without_path
from spoken_lid.recognition.identification import Identification
from spoken_lid.recognition.timeline import Span

logger = logging.getLogger(__name__)

# The exclusive lock keeps a second job out, and lets the write-ahead log work on a network disk.
_SET_UP = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS results (key INTEGER PRIMARY KEY, result TEXT, is_final INTEGER);
"""


@dataclass(frozen=True)
class Progress:
    """Results by `key`. Each is safe from a kill as soon as it is added."""

    database: sqlite3.Connection
    settings: str
    """Everything but the recording that decides an answer."""

    def key(self, recording: Recording) -> int:
        """A number that changes with the settings, the file, and the part of it that is heard."""
        path = recording.name
        text = ascii([self.settings, str(Path(path).absolute()), file_version(path), recording])
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], signed=True)

    def is_done(self, key: int) -> bool:
        query = "SELECT 1 FROM results WHERE key = ? AND is_final"
        return self.database.execute(query, [key]).fetchone() is not None

    def put(self, key: int, value: str | bytes, is_final: bool) -> None:
        row = key, value, is_final
        self.database.execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?)", row)

    def get(self, key: int) -> Any:
        query = "SELECT result FROM results WHERE key = ?"
        return self.database.execute(query, [key]).fetchone()[0]

    @contextmanager
    def resumable(self) -> Iterator[None]:
        """Tell a user who interrupts the block that nothing is lost."""
        try:
            yield
        except KeyboardInterrupt:
            logger.info("The answers so far are saved. Run the same command again to go on.")
            raise

    def add(self, key: int, recording: Recording, result: Result) -> None:
        """Save all but the figures for every language, which would take kilobytes a recording."""
        if isinstance(result, AudioError):  # it is tried again next time, as its cause may pass
            row = key, json.dumps(without_path(result, recording.name)), False
        else:
            fields: dict[str, object] = vars(result) | {"scores": {}, "probabilities": {}}
            row = key, json.dumps(fields), is_rereadable(recording.source)
        self.put(*row)

    def result(self, key: int) -> Result:
        saved = json.loads(self.get(key))
        if isinstance(saved, str):
            return AudioError(saved)
        spans = saved["timeline"] and [Span(*span) for span in saved["timeline"]]
        return Identification(**saved | {"timeline": spans})


@contextmanager
def open_progress(path: Path, settings: str) -> Iterator[Progress]:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as database:
            database.executescript(_SET_UP)
            yield Progress(database, settings)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise ParameterError(f"another job is writing {path.stem}; wait for it") from None
        is_damaged = error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
        remedy = "; delete it to start afresh" if is_damaged else ""
        raise ParameterError(f"cannot keep the progress in {path}: {error}{remedy}") from None
