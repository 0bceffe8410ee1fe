"""Tables that a rerun may replace only as long as nobody has edited them.

People correct and annotate these tables, so we keep the digest of each that we write, in a hidden
folder beside it.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from spoken_lid.core.files import atomic_path, check_destination, file_digest
from spoken_lid.errors import ParameterError

_FORMATS = {
    ".csv": "csv",
    ".parquet": "parquet",
    **dict.fromkeys([".jsonl", ".json", ".jsonl.gz"], "json"),
}


@dataclass(frozen=True)
class Destination:
    """Where a table will go. Make it before the work, since it refuses a bad place at once."""

    path: Path
    inputs: Sequence[str]
    overwrite: bool

    def __post_init__(self) -> None:
        check_destination(self.path, replaceable=self._is_replaceable)
        if not self.format:
            raise ParameterError(f"{self.path} must end in one of {', '.join(_FORMATS)}")

    @property
    def format(self) -> str:
        name = self.path.name.lower()
        return next((kind for suffix, kind in _FORMATS.items() if name.endswith(suffix)), "")

    def side_file(self, suffix: str) -> Path:
        """Where we keep something about the table."""
        return self.path.parent / ".spoken-lid" / (self.path.name + suffix)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """As `atomic_path`. The table's digest is recorded before it takes its name."""
        with atomic_path(self.path) as scratch:
            yield scratch
            check_destination(self.path, replaceable=self._is_replaceable)  # hours may have passed
            digests = self.side_file(".sha256")
            digests.parent.mkdir(exist_ok=True)
            with digests.open("a") as file:
                print(file_digest(scratch), file=file)

    def _is_replaceable(self, file: Path) -> bool:
        if self.overwrite:
            return True
        if any(Path(each).exists() and file.samefile(each) for each in self.inputs):
            raise ParameterError(f"{self.path} is also the input; choose another name")
        with suppress(FileNotFoundError):
            if file_digest(file) in self.side_file(".sha256").read_text().split():
                return True
        raise ParameterError(
            f"{self.path} exists, and may hold your own work; choose another name, "
            "or let --overwrite replace it"
        )
