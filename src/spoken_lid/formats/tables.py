"""Tables as people type them or save them from a spreadsheet, and CSV that is safe to open in one.

pandas is imported on use, because ``identify`` writes CSV and has to start quickly.
"""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from statistics import median_high
from typing import TYPE_CHECKING, Any, Literal

from spoken_lid.core.arrays import Array
from spoken_lid.core.files import AnyPath, write_text
from spoken_lid.errors import CorpusError
from spoken_lid.formats.records import Cells, Record, parquet_cells, read_json, record_cells
from spoken_lid.formats.text import escape_name, stream_lines

if TYPE_CHECKING:
    import pandas as pd

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson", ".json.gz", ".jsonl.gz")
PARQUET_SUFFIXES = (".parquet", ".pq")
WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods", ".numbers")

_DELIMITERS = ",;\t| "
_MAX_TITLE_ROWS = 50
_PIECE_ROWS = 5000
_FILE_SUFFIX = re.compile(r"\w(\.[A-Za-z][A-Za-z0-9]{1,3})(?=[,;|]|$)", re.MULTILINE)
# Where the list separator is a semicolon, a spreadsheet also starts a cell after each one.
_FORMULA = re.compile(r"(?:^|(?<=;))(?=['\s]*[=+\-@])")
_QUOTED_FORMULA = re.compile(r"(?:^|(?<=;))'(?=['\s]*[=+\-@])")
_NUMBER = re.compile(r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|inf(?:inity)?)", re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,'’ ])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d+)?")
_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_TIME_COLUMN = re.compile("start|begin|onset|offset|end|stop|dur|tmin|tmax", re.IGNORECASE)
_HARMLESS = re.compile(r"[\w .:/+-]+")
_INVISIBLE = str.maketrans("", "", "\ufeff\u200b\x1a")
_MINUS_SIGNS = str.maketrans("−–", "--")


class MissingColumnError(CorpusError):
    """A table has no header row that names the required columns."""


class _KeptAsText(str):
    """A cell typed as ="0069", which is how exports stop a spreadsheet from dropping the zeros."""


def table_kind(path: AnyPath) -> Literal["text", "json", "parquet"]:
    """The format that a table's name gives."""
    name = Path(path).name.lower()
    if name.endswith((*PARQUET_SUFFIXES, ".arrow")):
        return "parquet"
    return "json" if name.endswith(JSON_SUFFIXES) else "text"


def is_table(path: AnyPath) -> bool:
    return Path(path).name.lower().endswith((".csv", ".tsv", *PARQUET_SUFFIXES, *JSON_SUFFIXES))


def is_manifest(path: AnyPath) -> bool:
    """Whether a file's name is that of a list of recordings, and not of a recording."""
    others = ("wav.scp", ".arrow", ".eaf", ".textgrid", *WORKBOOK_SUFFIXES)
    return is_table(path) or Path(path).name.lower().endswith(others)


def is_binary_table(path: AnyPath) -> bool:
    return Path(path).suffix.lower() in (*PARQUET_SUFFIXES, *WORKBOOK_SUFFIXES, ".gz")


def read_table(
    path: AnyPath,
    *,
    required: Collection[str] = (),
    aliases: Mapping[str, str] | None = None,
    quoted: bool = True,
) -> pd.DataFrame:
    """Read CSV, TSV, JSON lines or Parquet as text, with "" for an empty cell and no outer spaces.

    The header is the first row that names the ``required`` columns. Its names are put in lower
    case with underscores, up to any colon; ``aliases`` maps other names to those that it lacks.
    The index holds line numbers, and ``attrs["headers"]`` maps each name to its spelling as typed.
    Without ``quoted``, a quotation mark is a character like any other, unless the header has some.
    """
    cells = read_cells(Path(path), required, aliases or {}, quoted=quoted)
    return tabulate(cells, required, aliases or {})


def read_cells(
    path: Path, required: Collection[str], aliases: Mapping[str, str], *, quoted: bool = True
) -> Cells:
    """A table's header as typed, and its rows. The arguments are those of `read_table`."""
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        raise CorpusError(f"{path} is a workbook; save the sheet as 'CSV UTF-8'")
    if table_kind(path) == "parquet":
        return parquet_cells(path)
    if table_kind(path) == "json":
        return record_cells(escape_name(path), lambda: read_json(path))
    lines = stream_lines(path)
    top = list(islice(lines, _MAX_TITLE_ROWS)) or [""]
    delimiter, title_lines = _find_header(top, required, aliases)
    rows = _text_rows(path, deque(top[title_lines:]), lines, delimiter, title_lines, quoted)
    _, header = next(rows, (0, []))
    width = max((column + 1 for column, name in enumerate(header) if name), default=0)

    def body() -> Iterator[tuple[int, list[str]]]:
        for line, cells in rows:
            if any(cells[width:]):
                raise CorpusError(
                    f"{path}, line {line}: there are more cells than the header has names; "
                    f"name every column, and put quotes around a cell that holds {delimiter!r}"
                )
            if cells[:width] != header[:width]:  # joined files repeat their header
                yield line, cells[:width] + [""] * (width - len(cells))

    return Cells(escape_name(path), header[:width], body(), delimiter=delimiter)


def typed_rows(cells: Cells) -> Iterator[Record]:
    """A text table's rows under its own names, to be written into a table of any other format."""
    # pandas and R write their index first, with no name.
    names = [name or (f"column_{n + 1}" if n else "") for n, name in enumerate(cells.header)]
    times = [name for name in names if cells.delimiter == ";" and _TIME_COLUMN.match(name)]
    for _, row in cells.rows:
        record = dict(zip(names, row, strict=True))
        # Only the semicolons showed that 1,250 is a decimal. 1,2500 shows it by itself.
        yield record | {
            name: record[name] + "0" for name in times if _EITHER_MARK.fullmatch(record[name])
        }


def has_identified_dialect(names: Iterable[str]) -> bool:
    """Whether the column ``dialect`` lies among those that ``identify`` adds to a table."""
    ours = ["identified", "dialect", "warnings"]
    return [name for name in names if name in ours] == ours


def column_names(cells: Cells, required: Collection[str], aliases: Mapping[str, str]) -> list[str]:
    """Our name for each column, checked. A column of audio values is the ``path``."""
    names = _column_names(cells.header, {} if cells.audio else aliases)
    if cells.audio:
        names = ["stated_path" if name == "path" else name for name in names]
        names[cells.header.index(cells.audio)] = "path"
        names = _column_names(names, aliases)
    if has_identified_dialect(names):  # it is no label for the language that a user gave
        names[names.index("dialect")] = "identified_dialect"
    if not any(names):
        raise MissingColumnError(f"{cells.source} is empty")
    if missing := [name for name in required if name not in names]:
        found = ", ".join(filter(None, cells.header))[:200]
        raise MissingColumnError(
            f"{cells.source} has no column named {' or '.join(map(repr, missing))} "
            f"(found: {found!r}); it needs a header row that names {', '.join(required)}"
        )
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise CorpusError(
            f"{cells.source} has two columns named {repeated[0]!r}; rename or remove one"
        )
    return names


def tabulate(cells: Cells, required: Collection[str], aliases: Mapping[str, str]) -> pd.DataFrame:
    """Rows of text from any source, as `read_table` gives them."""
    import pandas as pd

    names, rows = column_names(cells, required, aliases), iter(cells.rows)
    # In pieces, because a cell takes far more memory as a Python string than in a DataFrame.
    pieces = [pd.DataFrame([], pd.Index([], int), names, dtype=str)]
    while piece := dict(islice(rows, _PIECE_ROWS)):
        pieces.append(pd.DataFrame(list(piece.values()), list(piece), names, dtype=str))
    table = pd.concat(pieces)[[name for name in names if name]]
    headers = {name: typed for name, typed in zip(names, cells.header, strict=True) if name}
    table.attrs = {"source": cells.source, "delimiter": cells.delimiter, "headers": headers}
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
    if isinstance(cell, _KeptAsText) and _HARMLESS.fullmatch(cell):
        return f'="{cell}"'
    text = str(cell).replace("\r\n", "\n").replace("\r", "\n")
    return text if _NUMBER.fullmatch(text) else _FORMULA.sub("'", text)


def _clean(cell: str) -> str:
    cell = (cell if cell.isascii() else cell.translate(_INVISIBLE)).strip()
    if cell.startswith('="') and cell.endswith('"'):
        return _KeptAsText(cell[2:-1])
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
    lines: list[str], required: Collection[str], aliases: Mapping[str, str]
) -> tuple[str, int]:
    """The delimiter and the number of lines above the row that looks most like the header."""
    lines = [line[: csv.field_size_limit()] for line in lines]
    best, choice = (0, False, False, 0), (",", 0)
    for delimiter in _DELIMITERS:
        rows = [
            next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True))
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
    path: Path, ahead: deque[str], rest: Iterator[str], delimiter: str, done: int, quoted: bool
) -> Iterator[tuple[int, list[str]]]:
    """Each row that holds anything, with the number of its first line.

    After ``done`` lines of the file come those that were read ``ahead``, and then the ``rest``.
    """
    taken: list[str] = []  # the lines of the latest row

    def lines() -> Iterator[str]:
        while (text := ahead.popleft() if ahead else next(rest, None)) is not None:
            taken.append(text)
            yield text + "\n"

    def reader(lines: Iterable[str], quoted: bool) -> Any:
        mark = '"' if quoted else None
        return csv.reader(
            lines, delimiter=delimiter, quotechar=mark, skipinitialspace=True, strict=True
        )

    # A program that puts quotes around the header's names is careful with all of them.
    quotes_all = ahead[0].startswith('"')
    quoted = quoted or quotes_all
    rows, width = reader(lines(), quoted), 0
    while True:
        line = done + 1
        try:
            if (row := next(rows, None)) is None:
                return
            if '"' in taken[0] and _swallows_cells(row, taken[0], delimiter, width):
                raise csv.Error("the cell would swallow those after it")
        except csv.Error as error:
            if delimiter != "\t" or quotes_all or len(taken[0]) > csv.field_size_limit():
                raise CorpusError(
                    f"{path}, line {line}: a quotation mark is not closed at the end of its cell "
                    f"({error}); close it, or double it if it is part of the text"
                ) from error
            # Most programs that write TSV quote nothing, so the mark is part of the text.
            while len(taken) > 1:
                ahead.appendleft(taken.pop())
            row, rows = next(reader(taken, False)), reader(lines(), quoted)
        done += len(taken)
        taken.clear()
        cells = [_clean(cell) for cell in row]
        is_comment = width and cells and cells[0].startswith("# ") and not any(cells[1:])
        if any(cells) and not is_comment:
            width = width or len(cells)
            yield line, cells


def _swallows_cells(row: list[str], first_line: str, delimiter: str, width: int) -> bool:
    """Whether two stray quotation marks seem to have made one cell of several."""
    joined = [cell for cell in row if delimiter in cell]
    if delimiter == "\t":
        return any(
            "\n" in cell or len(row) < width == first_line.count("\t") + 1 for cell in joined
        )
    # Real text has commas and line breaks too, but does not go on to name another such file.
    suffixes = set(_FILE_SUFFIX.findall(first_line))
    return any(suffixes & set(_FILE_SUFFIX.findall(cell.partition("\n")[2])) for cell in joined)
