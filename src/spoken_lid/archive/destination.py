"""Tables that a rerun may replace only as long as nobody has edited them.

People correct and annotate these tables, so we keep the digest of each that we write, in a hidden
folder beside it.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from spoken_lid.core.files import AnyPath, atomic_path, check_destination, file_digest
from spoken_lid.errors import ParameterError

TABLE_SUFFIXES = (".csv", ".parquet", ".jsonl", ".json", ".jsonl.gz")


def side_file(table: Path, suffix: str) -> Path:
    """Where we keep something about a table."""
    return table.parent / ".spoken-lid" / (table.name + suffix)


def check_table_destination(table: Path, inputs: Iterable[AnyPath], *, overwrite: bool) -> None:
    def is_replaceable(file: Path) -> bool:
        if overwrite:
            return True
        if any(Path(each).exists() and file.samefile(each) for each in inputs):
            raise ParameterError(f"{table} is also the input; choose another name")
        with suppress(FileNotFoundError):
            if file_digest(file) in side_file(table, ".sha256").read_text().split():
                return True
        raise ParameterError(
            f"{table} exists, and is not as spoken-lid left it; choose another name, "
            "or let --overwrite replace it"
        )

    check_destination(table, replaceable=is_replaceable)
    if not table.name.lower().endswith(TABLE_SUFFIXES):
        raise ParameterError(f"{table} must end in one of {', '.join(TABLE_SUFFIXES)}")


@contextmanager
def table_path(table: Path) -> Iterator[Path]:
    """As `atomic_path`, and the table's digest is recorded before it takes its name."""
    with atomic_path(table) as scratch:
        yield scratch
        digests = side_file(table, ".sha256")
        digests.parent.mkdir(exist_ok=True)
        with digests.open("a") as file:
            print(file_digest(scratch), file=file)
