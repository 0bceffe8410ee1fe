"""Reading a corpus, from a path in any layout or from a table in memory."""

import json
import logging
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from spoken_lid.core.files import AnyPath, Skip
from spoken_lid.corpora.group_names import is_table_of_groups
from spoken_lid.corpora.in_memory import list_table, save_table
from spoken_lid.corpora.layouts import LAYOUTS, folders, manifest_file
from spoken_lid.corpora.listing import IN_MEMORY, Listing, Request, is_in_memory
from spoken_lid.corpora.manifest import SPLITS, build_manifest, some_of
from spoken_lid.corpora.paths import Tree
from spoken_lid.errors import CorpusError
from spoken_lid.formats.text import escape_name
from spoken_lid.parameters.corpus import CorpusSettings

logger = logging.getLogger(__name__)

Corpus: TypeAlias = AnyPath | pd.DataFrame | Any
"""A path, a DataFrame, or a Hugging Face ``Dataset`` or ``DatasetDict``."""


def read_corpus(
    path: Corpus, settings: CorpusSettings | None = None, *, labelled: bool = True
) -> pd.DataFrame:
    """Read a corpus into a manifest, without decoding its audio.

    Unless ``labelled``, it needs no languages, and a column ``fault`` says why a row is unusable.
    Audio in memory is written to a temporary file, so that every path can be opened.
    """
    listing = list_corpus(path, settings, labelled=labelled)
    if any(map(is_in_memory, listing.manifest["path"])):
        listing = list_corpus(save_table(listing, None), settings, labelled=labelled)
    return listing.manifest


def save_corpus(source: Corpus, folder: AnyPath, settings: CorpusSettings | None = None) -> Path:
    """Write a labelled table that is in memory into ``folder``, and return the file."""
    return save_table(list_corpus(source, settings, labelled=True), Path(folder))


def list_corpus(
    source: Corpus,
    settings: CorpusSettings | None = None,
    *,
    labelled: bool = False,
    skip: Skip | None = None,
) -> Listing:
    """A corpus's manifest and its own rows.

    If ``labelled``, a row without a language or with a fault is an error. If not, the manifest has
    every row of the input, in order, and the column ``fault``.
    """
    settings = settings or CorpusSettings()

    def listed(labelled: bool) -> tuple[str, Listing]:
        if isinstance(source, str | os.PathLike):
            return _list_path(Request(Tree.at(source, skip), settings, labelled))
        return IN_MEMORY, list_table(source, labelled)

    if labelled and settings.language:
        # A table need have no languages then. Any that has them is read as strictly as ever.
        is_table = not isinstance(source, str | os.PathLike) or has_layout(
            source, settings, skip=skip
        )
        name, listing = listed(not is_table)
        if is_table and (listing.manifest["language"] != "").all():
            name, listing = listed(True)
        listing = replace(listing, manifest=_in_language(listing.manifest, settings.language, name))
    else:
        name, listing = listed(labelled)
    manifest = listing.manifest
    if manifest.empty:
        raise CorpusError(f"{name} lists no {'labelled ' * labelled}recordings")
    faults = _faults(manifest, name)
    if not labelled:
        return replace(listing, manifest=manifest.assign(fault=faults))
    if (faulty := faults != "").any():
        raise CorpusError(faults[faulty.idxmax()])
    if (unlabelled := manifest["language"] == "").any():
        raise CorpusError(f"{name} gives no language for {manifest['path'][unlabelled.idxmax()]}")
    return replace(listing, manifest=manifest.drop(columns="fault", errors="ignore"))


def list_pieces(
    path: AnyPath, settings: CorpusSettings | None = None, *, skip: Skip | None = None
) -> Iterator[Listing]:
    """`list_corpus` without labels. A lone table comes in pieces, and so takes flat memory."""
    request = Request(Tree.at(path, skip), settings or CorpusSettings(), labelled=False)
    if not request.tree.is_file or LAYOUTS[name := _layout_name(request)] is not manifest_file:
        yield list_corpus(path, settings, skip=skip)
        return
    root, count = escape_name(request.tree.root), 0
    for piece in manifest_file.read_pieces(request):
        count += len(piece.manifest)
        faults = _faults(piece.manifest, f"{root}, read as {name},")
        yield replace(piece, manifest=piece.manifest.assign(fault=faults))
    if not count:
        raise CorpusError(f"{root} lists no recordings")
    logger.info("Read %s as %s: %d rows", root, name, count)


def _in_language(manifest: pd.DataFrame, language: str, name: str) -> pd.DataFrame:
    if len(stated := sorted(set(manifest["language"]) - {""})) > 1:
        raise CorpusError(f"{name} lists {some_of(stated)}, so it is not all in {language}")
    if is_table_of_groups(manifest) and manifest["group"].nunique() > 1:
        raise CorpusError(f"{name} has several groups; type their names in it, without --language")
    if unknown := sorted(set(manifest["split"]) - set(SPLITS)):
        raise CorpusError(
            f"{name} has the unknown split {unknown[0]!r}; write train, dev, calibration or test"
        )
    return build_manifest(manifest.assign(language=language))


def has_layout(
    path: AnyPath, settings: CorpusSettings | None = None, *, skip: Skip | None = None
) -> bool:
    """Whether a folder says which recordings it holds, and is more than audio files in folders."""
    name = _layout_name(Request(Tree.at(path, skip), settings or CorpusSettings(), labelled=False))
    return LAYOUTS[name] is not folders


def _layout_name(request: Request) -> str:
    return next(name for name, layout in LAYOUTS.items() if layout.matches(request))


def _list_path(request: Request) -> tuple[str, Listing]:
    """What to call the corpus in a message, and its listing."""
    tree = request.tree
    if request.labelled and tree.unreadable:
        folder, reason = next(iter(tree.unreadable.items()))
        raise CorpusError(f"cannot list {escape_name(folder)}: {reason}; mend it or move it away")
    try:
        name = _layout_name(request)
        listing = LAYOUTS[name].read(request)
    except OSError as error:
        raise CorpusError(f"cannot read {error.filename or tree.root}: {error.strerror}") from error
    root = escape_name(tree.root)
    logger.info("Read %s as %s: %d rows", root, name, len(listing.manifest))
    if LAYOUTS[name] is not folders:  # which warns of its own omissions
        listed = set(listing.manifest["path"].tolist())
        for pieces in filter(None, listing.manifest.get("pieces", ())):  # of a Lhotse cut
            listed.update(piece[0] for piece in json.loads(pieces))
        if others := [path for path in map(escape_name, tree.audio) if path not in listed]:
            logger.warning("%s is read as %s, which leaves out %s", root, name, some_of(others, 3))
    return f"{root}, read as {name},", listing


def _faults(manifest: pd.DataFrame, name: str) -> pd.Series:
    """Each row's fault as its layout gave it, or else that its stretch is empty."""
    faults = manifest.get("fault", pd.Series("", manifest.index, dtype=str)).copy()
    wrong = (faults == "") & (manifest["end"] <= manifest["start"].fillna(0).clip(lower=0))
    faults[wrong] = [
        f"{name} has a stretch of {path} from {start:g} to {end:g} s"
        for path, start, end in manifest.loc[wrong, ["path", "start", "end"]].to_numpy()
    ]
    return faults
