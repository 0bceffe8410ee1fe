"""Tables with a row for each recording: our own manifests, Hugging Face's, NeMo's and others."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path, PurePosixPath

import pandas as pd

from spoken_lid.core.marks import origins
from spoken_lid.corpora.columns import ALIASES, names_of
from spoken_lid.corpora.group_names import is_table_of_groups, named_rows, with_pieces
from spoken_lid.corpora.layouts.times import NO_NUMBER, with_times
from spoken_lid.corpora.listing import Listing, Request
from spoken_lid.corpora.manifest import SPLIT_NAMES, build_manifest, translate
from spoken_lid.corpora.paths import SPLIT_WORDS, first_line, locate, split_in_name
from spoken_lid.errors import CorpusError
from spoken_lid.formats import records
from spoken_lid.formats.labels import is_label_file
from spoken_lid.formats.records import Cells, Record, is_arrow, read_arrow
from spoken_lid.formats.tables import (
    MissingColumnError,
    cell_error,
    column_names,
    parse_numbers,
    read_cells,
    refuse,
    table_kind,
    tabulate,
    typed_rows,
)

_SPLIT = f"({'|'.join(sorted(SPLIT_WORDS))}|val)"
_USUAL_NAMES = (
    rf"(manifest|metadata|corpus|labels|{_SPLIT}|{_SPLIT}[-_.]manifest|manifest[-_.]{_SPLIT})"
    r"\.(csv|tsv|parquet|jsonl?(\.gz)?)"
)
_ROWS_TO_SNIFF = 100
_PIECE_ROWS = 4000
_CHANNEL_NAMES = {
    **dict.fromkeys(("a", "l", "left"), "0"),
    **dict.fromkeys(("b", "r", "right"), "1"),
    **dict.fromkeys(("mix", "mono"), ""),
}
# Columns that later steps add to a manifest, and that a user's own must not be taken for.
_OURS = re.compile(r"label|truth|fold|fault|pieces|speech_seconds|out_of_set|score:.*")


def matches(request: Request) -> bool:
    return request.tree.is_file or bool(_tables_in(request))


def read(request: Request) -> Listing:
    tree = request.tree
    if tree.is_file and tree.audio:
        raise CorpusError(f"{tree.root} is one recording; name a manifest or a folder of languages")
    tables = [tree.root] if tree.is_file else _tables_in(request)
    listing = Listing.joined([_list_file(path, request) for path in tables])
    if request.labelled and listing.path_column is None and "client_id" in listing.columns:
        return Listing(request.without_leaks(listing.manifest))  # Common Voice, from the Hub
    return listing


def read_pieces(request: Request) -> Iterator[Listing]:
    """One table, a few thousand rows at a time. Each piece's `Listing.rows` are the whole table's.

    How times are written is inferred from a piece's rows, so the last piece is never a scrap.
    """
    cells = read_cells(request.tree.root, _required(request.labelled), ALIASES)
    rows = iter(cells.rows)
    held = list(islice(rows, 2 * _PIECE_ROWS))
    while len(held) == 2 * _PIECE_ROWS:
        yield _list_file(request.tree.root, request, cells._replace(rows=held[:_PIECE_ROWS]))
        held = [*held[_PIECE_ROWS:], *islice(rows, _PIECE_ROWS)]
    yield _list_file(request.tree.root, request, cells._replace(rows=held))


def _tables_in(request: Request) -> list[Path]:
    """The tables that describe a folder. Other tables may lie in it, such as lists of speakers."""
    tree = request.tree
    usual = tree.named(_USUAL_NAMES)
    if found := [p for p in usual if p.parent == tree.root and _has_columns(p, request)]:
        return found
    # A Hugging Face audio folder has a table in each split's folder.
    found = [p for p in usual if p.parent != tree.root and _has_columns(p, request)]
    described, folders = {path.parent for path in found}, {file.parent for file in tree.audio}
    if found and not any(described.isdisjoint([folder, *folder.parents]) for folder in folders):
        return found
    shards = tree.named(r".+-\d+-of-\d+.*\.parquet" if tree.audio else r".+\.parquet")
    found = [path for path in shards if records.audio_column(records.parquet_schema(path))]
    return found or [p for p in tree.files if is_arrow(p) and _is_current(p) and _names_audio(p)]


def _is_current(shard: Path) -> bool:
    """Beside a data set's Arrow files may lie those of ``map``, or of an earlier saving."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        state = json.loads(shard.with_name("state.json").read_bytes())
        return {"filename": shard.name} in state["_data_files"]
    return not shard.name.startswith("cache-")


def _names_audio(shard: Path) -> bool:
    schema = read_arrow(shard).schema
    return bool(records.audio_column(schema) or set(schema.names) & set(names_of("path")))


def _has_columns(path: Path, request: Request) -> bool:
    required, is_json = _required(request.labelled), table_kind(path) == "json"
    try:
        if is_json:
            cells = records.record_cells(
                "", lambda: islice(records.read_json(path), _ROWS_TO_SNIFF)
            )
        else:
            cells = read_cells(path, required, ALIASES)
        return bool(column_names(cells, required, ALIASES))
    except MissingColumnError:
        return False
    except CorpusError:
        # A metadata.json, or a table of transcripts in a subfolder, may hold anything.
        is_main_table = request.labelled and path.parent == request.tree.root and not is_json
        if is_main_table or re.search(
            rb"(?i)(?=.*(path|file))(?=.*(lang|label))", first_line(path)[:500]
        ):
            raise
        return False


def _required(labelled: bool) -> tuple[str, ...]:
    return ("path", "language") if labelled else ("path",)


def _list_file(path: Path, request: Request, cells: Cells | None = None) -> Listing:
    tree, kind, required = request.tree, table_kind(path), _required(request.labelled)
    folders = origins(path) if tree.is_file else [*origins(path), tree.root]
    listing = list_cells(
        cells or read_cells(path, required, ALIASES),
        [*folders, Path.cwd()] if kind == "json" else folders,  # as NeMo does
        "train" if tree.is_file else tree.split_of(path),
        request.labelled,
        is_metadata=path.name.lower().startswith("metadata."),
    )
    schema = records.parquet_schema(path) if kind == "parquet" else None
    return replace(listing, kind=kind, schema=schema, own_rows=partial(own_rows, path, required))


def own_rows(path: Path, required: Sequence[str], *, quoted: bool = True) -> Iterator[Record]:
    """A table's rows under its own names, and with its own types."""
    if table_kind(path) == "json":
        yield from (record for _, record in records.read_json(path))
    elif table_kind(path) == "parquet":
        yield from (row for batch in records.parquet_batches(path) for row in batch.to_pylist())
    else:
        yield from typed_rows(read_cells(path, required, ALIASES, quoted=quoted))


def list_cells(
    cells: Cells, folders: Sequence[Path], split: str, labelled: bool, is_metadata: bool = False
) -> Listing:
    """A table's manifest. Relative paths start from ``folders``, and ``split`` fills blank ones."""
    table = tabulate(cells, _required(labelled), ALIASES)
    if labelled and is_table_of_groups(table):
        table = named_rows(table)
    headers, typed = table.attrs["headers"], table["path"]
    table = table.rename(columns=lambda name: f"stated_{name}" if _OURS.fullmatch(name) else name)
    table = table.loc[:, ~table.columns.duplicated()]
    if labelled:
        refuse(table["language"], table["language"] == "", "is empty; fill it in or delete the row")
    table["fault"] = _path_faults(typed)
    find = lru_cache(1000)(partial(locate, folders=folders))  # a file's stretches lie together
    table["path"] = [
        path if fault or path.startswith(f"{cells.source}#") else find(path)
        for path, fault in zip(typed.tolist(), table["fault"].tolist(), strict=True)
    ]
    if "phones" in table:
        table["phones"] = [find(cell) if is_label_file(cell) else cell for cell in table["phones"]]
    if "split" in table:
        table["split"] = parse_splits(table["split"], split, strict=labelled)
    else:
        table["split"] = _folder_splits(typed, split) if is_metadata else split
    if "channel" in table:
        table["channel"] = _parse_channels(table["channel"])
    if headers["path"] == "audio_filepath" and "duration" in table and "start" not in table:
        # To NeMo, no offset is the beginning, and a duration of 0 or less is all the rest.
        offsets = table["offset"] if "offset" in table else pd.Series("", table.index, dtype=str)
        table["offset"] = offsets.str.lower().replace(NO_NUMBER).replace("", "0")
        table["duration"] = table["duration"].replace(r"^(0|-[\d.]+)$", "", regex=True)
    # Beside an audio value, a name like begin_time says where it was cut from a longer recording.
    timed = with_times(table, other_names=not cells.audio)
    backwards = timed["end"] <= timed["start"].fillna(0)
    ends = table["end"] if "end" in table else timed["end"].astype(str)
    ends.attrs = table.attrs
    timed["fault"] = _add_faults(timed["fault"], ends, backwards, "does not come after the start")
    if is_table_of_groups(timed) and "stated_pieces" in timed:
        timed = with_pieces(timed.rename(columns={"stated_pieces": "pieces"}), apart=labelled)
    path_column = None if cells.audio else headers["path"]
    return Listing(build_manifest(timed), path_column=path_column, lines=timed.index)


def parse_splits(column: pd.Series, default: str = "train", *, strict: bool = True) -> pd.Series:
    """Our name for each split. Unless ``strict``, an unknown one stays as it was typed."""
    splits = translate(column, {"": default, **SPLIT_NAMES})
    if strict:
        refuse(column, splits.isna(), "is unknown; write train, dev, calibration or test")
    return splits.fillna(column)


def _folder_splits(paths: pd.Series, default: str) -> list[str]:
    """One table at the top of a Hugging Face audio folder may list train/a.wav and test/b.wav."""
    tops = [PurePosixPath(path.replace("\\", "/")).parent.parts[:2] for path in paths.tolist()]
    splits = {top: [split_in_name(name, "") for name in top] for top in set(tops)}
    if not any("train" in found for found in splits.values()):
        return [default] * len(tops)
    return [next(filter(None, splits[top]), default) for top in tops]


def _path_faults(paths: pd.Series) -> pd.Series:
    faults = pd.Series("", paths.index, dtype=str)
    for wrong, complaint in (
        (paths == "", "is empty; fill it in or delete the row"),
        (paths.str.contains(r"\|$|\x00"), "is a command, not a file"),
        (paths.str.contains("://"), "is an address; download the file"),
    ):
        faults = _add_faults(faults, paths, wrong, complaint)
    return faults


def _add_faults(faults: pd.Series, cells: pd.Series, wrong: pd.Series, complaint: str) -> pd.Series:
    lines = faults.index[wrong & (faults == "")]
    added = pd.Series([str(cell_error(cells, line, complaint)) for line in lines], lines, dtype=str)
    return added.reindex(faults.index).fillna(faults)


def _parse_channels(column: pd.Series) -> pd.Series:
    cells = column.str.lower().replace(_CHANNEL_NAMES | NO_NUMBER)
    complaint = "is not a channel; write 0, 1, ... or A, B, or rename the column"
    refuse(column, cells.str.contains("[a-z]"), complaint)
    channels = parse_numbers(cells).fillna(-1)
    refuse(column, ~channels.isin(range(-1, 1024)), complaint)
    return channels
