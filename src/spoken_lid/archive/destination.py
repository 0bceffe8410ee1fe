"""Tables that a rerun may replace only as long as nobody has edited them.

People correct and annotate these tables, so we keep the digest of each that we write, in a hidden
folder beside it.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from spoken_lid.archive.own_output import is_untouched
from spoken_lid.core.files import atomic_path, check_destination, file_digest
from spoken_lid.core.marks import side_file
from spoken_lid.errors import ParameterError

_FORMATS = {
    ".csv": "csv",
    ".parquet": "parquet",
    ".rttm": "rttm",
    **dict.fromkeys([".jsonl", ".json", ".jsonl.gz"], "json"),
}


@dataclass(frozen=True)
class Destination:
    """Where a table will go. Make it before the work, since it refuses a bad place at once."""

    path: Path
    inputs: Sequence[str]
    overwrite: bool
    by_span: bool = False
    """Whether it has a row for each span, and so may be RTTM."""

    def __post_init__(self) -> None:
        check_destination(self.path, replaceable=self._is_replaceable)
        suffixes = [suffix for suffix in _FORMATS if self.by_span or suffix != ".rttm"]
        if not self.path.name.lower().endswith(tuple(suffixes)):
            raise ParameterError(f"{self.path} must end in one of {', '.join(suffixes)}")
        check_destination(side_file(self.path, ".sha256"), replaceable=Path.exists)

    @property
    def format(self) -> str:
        name = self.path.name.lower()
        return next(kind for suffix, kind in _FORMATS.items() if name.endswith(suffix))

    @property
    def is_input(self) -> bool:
        """A table that is labelled in place stays the user's own."""
        existing = filter(os.path.exists, self.inputs)
        return self.path.exists() and any(map(self.path.samefile, existing))

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """As `atomic_path`. The table's digest is recorded before it takes its name."""
        with atomic_path(self.path) as scratch:
            yield scratch
            check_destination(self.path, replaceable=self._is_replaceable)  # hours may have passed
            (digests := side_file(self.path, ".sha256")).parent.mkdir(exist_ok=True)
            if self.is_input:
                digests.unlink(missing_ok=True)
            else:
                with digests.open("a") as file:
                    file.write(file_digest(scratch) + "\n")

    def _is_replaceable(self, _: Path) -> bool:
        if self.is_input and not self.overwrite:
            raise ParameterError(f"{self.path} is also the input; choose another name")
        if self.overwrite or is_untouched(self.path):
            return True
        raise ParameterError(
            f"{self.path} exists, and may hold your own work; choose another name, "
            "or let --overwrite replace it"
        )
