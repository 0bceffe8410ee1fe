"""Tables as people type them or save them from a spreadsheet, and CSV that is safe to open in one.

pandas is imported on use, because ``identify`` writes CSV and has to start quickly.
"""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from statistics import median_high
from typing import TYPE_CHECKING

import webencodings

from spoken_lid.core.arrays import Array
from spoken_lid.core.files import AnyPath, write_text
from spoken_lid.errors import CorpusError

if TYPE_CHECKING:
    import pandas as pd

MAX_TEXT_BYTES = 2**30
PARQUET_SUFFIXES = (".parquet", ".pq")
WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods", ".numbers")

_DELIMITERS = ",;\t| "
_MAX_TITLE_ROWS = 50
# Where the list separator is a semicolon, a spreadsheet also starts a cell after each one.
_FORMULA = re.compile(r"(?:^|(?<=;))(?=['\s]*[=+\-@])")
_QUOTED_FORMULA = re.compile(r"(?:^|(?<=;))'(?=['\s]*[=+\-@])")
_NUMBER = re.compile(r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|inf(?:inity)?)", re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,'’ ])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d+)?")
_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_INVISIBLE = str.maketrans("", "", "\ufeff\u200b\x1a")
_MINUS_SIGNS = str.maketrans("−–", "--")


class MissingColumnError(CorpusError):
    """A table has no header row that names the required columns."""


def read_text(path: AnyPath) -> str:
    """The text of a UTF-8 or UTF-16 file, with its line ends as ``\\n``."""
    try:
        if Path(path).stat().st_size > MAX_TEXT_BYTES:
            raise CorpusError(f"{path} is over the limit of 1 GiB for a text file; split it")
        text, _ = webencodings.decode(Path(path).read_bytes(), "utf-8", errors="strict")
    except OSError as error:
        raise CorpusError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise CorpusError(
            f"{path}, line {line}: this is not UTF-8 text; save the file as UTF-8 "
            "(in a spreadsheet, as 'CSV UTF-8')"
        ) from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_lines(path: AnyPath, *, comment: str = "#") -> Iterator[tuple[int, str]]:
    """The number and stripped text of each line that is not blank or a comment."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if (text := line.lstrip("\ufeff").strip()) and not text.startswith(comment):
            yield number, text


def is_binary_table(path: AnyPath) -> bool:
    return Path(path).suffix.lower() in PARQUET_SUFFIXES + WORKBOOK_SUFFIXES


def read_table(
    path: AnyPath,
    *,
    required: Collection[str] = (),
    aliases: Mapping[str, str] | None = None,
    quoted: bool = True,
) -> pd.DataFrame:
    """Read CSV, TSV or Parquet as text, with "" for an empty cell and no outer spaces.

    The header is the first row that names the ``required`` columns. Its names are put in lower
    case with underscores, up to any colon; ``aliases`` maps other names to those that it lacks.
    The index holds line numbers, and ``attrs["headers"]`` maps each name to its spelling as typed.
    Without ``quoted``, a quotation mark is a character like any other.
    """
    import pandas as pd

    path, aliases, delimiter = Path(path), aliases or {}, ""
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        raise CorpusError(f"{path} is a workbook; save the sheet as 'CSV UTF-8'")
    if path.suffix.lower() in PARQUET_SUFFIXES:
        rows = _parquet_rows(path)
    else:
        text = read_text(path)
        delimiter, title_lines = _find_header(text, required, aliases)
        rows = _text_rows(path, text, delimiter, title_lines, quoted)
    _, header = next(rows, (0, []))
    names = _column_names(header, aliases)
    if not any(names):
        raise MissingColumnError(f"{path} is empty")
    if missing := [name for name in required if name not in names]:
        found = ", ".join(filter(None, header))[:200]
        raise MissingColumnError(
            f"{path} has no column named {' or '.join(map(repr, missing))} (found: {found!r}); "
            f"it needs a header row that names {', '.join(required)}"
        )
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise CorpusError(f"{path} has two columns named {repeated[0]!r}; rename or remove one")
    width = max(column for column, name in enumerate(names) if name) + 1
    body = {}
    for line, cells in rows:
        if any(cells[width:]):
            raise CorpusError(
                f"{path}, line {line}: there are more cells than the header has names; "
                f"name every column, and put quotes around a cell that holds {delimiter!r}"
            )
        if cells[:width] != header[:width]:  # joined files repeat their header
            body[line] = cells[:width] + [""] * (width - len(cells))
    table = pd.DataFrame(list(body.values()), list(body), names[:width], dtype=str)
    table = table[[name for name in names if name]]
    headers = {name: typed for name, typed in zip(names, header, strict=True) if name}
    table.attrs = {"source": str(path), "delimiter": delimiter, "headers": headers}
    return table


def parse_numbers(column: pd.Series) -> pd.Series:
    """A column of `read_table` as floats, NaN where empty, with either decimal mark."""
    import pandas as pd

    cells = [
        unicodedata.normalize("NFKC", cell).translate(_MINUS_SIGNS) for cell in column.tolist()
    ]
    marks = {_decimal_mark(cell) for cell in cells} - {""}
    if not marks and column.attrs.get("delimiter") == ";":
        marks = {",", "."}  # nothing suggests that thousands are grouped
    numbers = []
    for line, cell in zip(column.index, cells, strict=True):
        if either := _EITHER_MARK.fullmatch(cell):
            if either[1] not in (marks or {"."}):
                raise cell_error(
                    column, line, "may be a decimal or thousands; write it as 1.2340 or 1234"
                )
        elif grouped := _GROUPED.fullmatch(cell):
            cell = cell.replace(grouped[1], "")
        cell = cell.replace(",", ".")
        if cell and not _NUMBER.fullmatch(cell):
            raise cell_error(column, line, "is not a number")
        numbers.append(float(cell or "nan"))
    return pd.Series(numbers, column.index, dtype=float, name=column.name)


def cell_error(column: pd.Series, line: int, complaint: str) -> CorpusError:
    """An error that names a cell of a `read_table` column by its file, line and value."""
    source = column.attrs.get("source", "the table")
    return CorpusError(f"{source}, line {line}: {column.name} {column[line][:80]!r} {complaint}")


def refuse(column: pd.Series, wrong: pd.Series | Array, complaint: str) -> None:
    """Stop at the first wrong cell of a column."""
    if wrong.any():
        raise cell_error(column, column.index[wrong.argmax()], complaint)


def format_csv(rows: Iterable[Sequence[object]]) -> str:
    """CSV in which text that a spreadsheet would run as a formula follows an apostrophe."""
    stream = io.StringIO()
    csv.writer(stream, lineterminator="\n").writerows(map(_as_text, row) for row in rows)
    return stream.getvalue()


def write_csv(table: pd.DataFrame, path: AnyPath) -> None:
    """Write a table without its index, atomically. `read_table` gives back the same text."""
    cells = table.astype(str).fillna("").to_numpy().tolist()
    text = format_csv([list(table.columns), *cells])
    # Without the byte order mark, Excel reads UTF-8 as the local code page.
    write_text(path, text if text.isascii() else "\ufeff" + text)


def _as_text(cell: object) -> str:
    text = str(cell).replace("\r\n", "\n").replace("\r", "\n")
    return text if _NUMBER.fullmatch(text) else _FORMULA.sub("'", text)


def _clean(cell: str) -> str:
    cell = (cell if cell.isascii() else cell.translate(_INVISIBLE)).strip()
    if cell.startswith('="') and cell.endswith('"'):  # how exports keep the zeros of 0069
        return cell[2:-1]
    return _QUOTED_FORMULA.sub("", cell) if "'" in cell else cell


def _decimal_mark(cell: str) -> str:
    """The decimal mark of a number, or "" if it shows none beyond doubt."""
    if _EITHER_MARK.fullmatch(cell):
        return ""
    if grouped := _GROUPED.fullmatch(cell):
        return grouped[2] or ""
    return "," if "," in cell else "." if "." in cell else ""


def _column_names(header: Sequence[str], aliases: Mapping[str, str]) -> list[str]:
    names = []
    for cell in header:
        name, _, label = _clean(cell).partition(":")
        name = "_".join(name.strip("#* ").lower().split())
        names.append(f"{name}:{label.strip()}" if label else name)
    for alias, name in aliases.items():
        if alias in names and name not in names:
            names[names.index(alias)] = name
    return names


def _find_header(
    text: str, required: Collection[str], aliases: Mapping[str, str]
) -> tuple[str, int]:
    """The delimiter and the number of lines above the row that looks most like the header."""
    lines = list(islice(io.StringIO(text[: csv.field_size_limit()]), _MAX_TITLE_ROWS))
    best, choice = (0, False, False, 0), (",", 0)
    for delimiter in _DELIMITERS:
        rows = [
            next(csv.reader([line.strip(" \n")], delimiter=delimiter, skipinitialspace=True))
            for line in lines
        ]
        filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
        usual = median_high([count for count in filled if count] or [0])
        for number, (row, count) in enumerate(zip(rows, filled, strict=True)):
            named = len(set(required) & set(_column_names(row, aliases)))
            is_full = count >= usual  # a title has fewer cells than the data
            is_table = is_full and usual > 1 and delimiter != " "
            rank = (named, is_table, is_full and (delimiter != " " or usual > 1), -number)
            if count and rank > best:
                best, choice = rank, (delimiter, number)
    return choice


def _text_rows(
    path: Path, text: str, delimiter: str, title_lines: int, quoted: bool
) -> Iterator[tuple[int, list[str]]]:
    """Each row that holds anything, with the number of its first line."""
    lines = islice(io.StringIO(text), title_lines, None)
    reader = csv.reader(
        lines,
        delimiter=delimiter,
        quotechar='"' if quoted else None,
        skipinitialspace=True,
        strict=True,
    )
    line = first_line = title_lines + 1
    try:
        for row in reader:
            cells = [_clean(cell) for cell in row]
            is_comment = len(cells) > 0 and cells[0].startswith("# ") and line > first_line
            if any(cells) and not (is_comment and not any(cells[1:])):
                yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise CorpusError(
            f"{path}, line {line}: a quotation mark is not closed at the end of its cell "
            f"({error}); close it, or double it if it is part of the text"
        ) from error


def _parquet_rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        table = pq.read_table(path)
        flat = [field.name for field in table.schema if not pa.types.is_nested(field.type)]
        flat = [name for name in flat if not name.startswith("__index_level_")]
        columns = [table[name].cast(pa.string()).fill_null("").to_pylist() for name in flat]
    except (OSError, pa.ArrowException) as error:
        reason = str(error).partition("\n")[0]
        raise CorpusError(f"cannot read {path} as Parquet: {reason}") from error
    yield 0, flat
    for line, row in enumerate(zip(*columns, strict=True), 1):
        yield line, [cell.strip() for cell in row]
