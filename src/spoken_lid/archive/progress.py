"""The answers of a long job so far, on disk, so that a killed job goes on where it stopped."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spoken_lid.audio import file_of
from spoken_lid.audio.recording import Recording
from spoken_lid.errors import ParameterError

# The exclusive lock keeps a second job out, and lets the write-ahead log work on a network disk.
_SET_UP = """
PRAGMA locking_mode = EXCLUSIVE;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS answers (key INTEGER PRIMARY KEY, answer TEXT, is_final INTEGER);
"""


@dataclass(frozen=True)
class Progress:
    """Answers by `key`. Each is safe from a kill as soon as it is added."""

    database: sqlite3.Connection
    settings: str
    """A digest of everything but the recording that decides an answer."""

    def key(self, recording: Recording) -> int:
        """A number that changes with the settings, the file, and the part of it that is heard."""
        path = recording.name
        try:
            status = file_of(path).stat()
            version = status.st_size, status.st_mtime_ns
        except (OSError, ValueError):
            version = 0, 0
        text = ascii([self.settings, str(Path(path).absolute()), version, recording])
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], signed=True)

    def is_done(self, key: int) -> bool:
        query = "SELECT 1 FROM answers WHERE key = ? AND is_final"
        return self.database.execute(query, [key]).fetchone() is not None

    def add(self, key: int, answer: dict[str, Any], *, is_final: bool) -> None:
        """An answer that is not final serves this run alone."""
        row = key, json.dumps(answer), is_final
        self.database.execute("INSERT OR REPLACE INTO answers VALUES (?, ?, ?)", row)

    def answer(self, key: int) -> dict[str, Any]:
        query = "SELECT answer FROM answers WHERE key = ?"
        return json.loads(self.database.execute(query, [key]).fetchone()[0])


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
