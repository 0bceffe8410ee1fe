"""The papers' protocol over CallFriend and the NIST test sets."""

import logging
from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd

from spoken_lid.core.files import AnyPath
from spoken_lid.corpora.layouts import callfriend, lre
from spoken_lid.corpora.listing import Listing, Request
from spoken_lid.corpora.manifest import SPLIT_NAMES, build_manifest, some_of, translate
from spoken_lid.corpora.paths import Tree
from spoken_lid.errors import CorpusError
from spoken_lid.formats.tables import cell_error, read_table, refuse
from spoken_lid.parameters.corpus import LdcSettings

logger = logging.getLogger(__name__)

LDC_READERS: dict[str, Callable[[AnyPath], pd.DataFrame]] = {
    "callfriend": callfriend.read_callfriend,
    "lre96": lre.read_lre96,
    "lre03": lre.read_lre03,
    "lre05": lre.read_lre05,
}
"""The reader of each folder in `LdcSettings`."""


def matches(request: Request) -> bool:
    return not request.tree.is_file and bool(_corpora_in(request.tree))


def read(request: Request) -> Listing:
    """Whatever discs a folder holds; with CallFriend among them, under the default protocol."""
    tree = request.tree
    parts = {name: LDC_READERS[name](tree.root) for name in _corpora_in(tree)}
    if "callfriend" in parts and request.labelled:
        return Listing(join_ldc(parts, LdcSettings()))
    return Listing(build_manifest(pd.concat(parts.values())))


def join_ldc(parts: Mapping[str, pd.DataFrame | None], settings: LdcSettings) -> pd.DataFrame:
    """One manifest from the readers' tables, keyed as in `LDC_READERS`; empty ones are ignored.

    CallFriend trains and develops, without the calls that feed a test set. LRE96 calibrates and
    keeps its ``test_set``; LRE03 and LRE05 test. Without LRE96, CallFriend's evaluation calls,
    from which it was cut, are a test set.
    """
    given = {name: part for name, part in parts.items() if part is not None and len(part)}
    if "callfriend" not in given:
        raise CorpusError("there is nothing to train on; set ldc.callfriend to the discs' folder")
    calls = given.pop("callfriend")
    if settings.split_list:
        calls = _with_split_list(calls, settings.split_list)
    elif "lre96" in given and (unknown := calls["disc_split"] == "").any():
        raise CorpusError(
            f"LRE96 was cut from CallFriend's evaluation calls, and nothing says whether "
            f"{some_of(calls.loc[unknown, 'recording'].unique())} are among them; "
            "set ldc.split_list to a table of call and split, or leave ldc.lre96 unset"
        )
    sets = {name: part[part["test_set"] == name] for name, part in given.items()}
    # Even a segment that is filtered out below bars its call, so that all settings train alike.
    feeding = calls["recording"].isin(
        {call for part in sets.values() for call in part["recording"]}
    )
    if "lre96" in sets:
        feeding |= calls["split"] == "test"
        sets["lre96"] = sets["lre96"].assign(split="calibration")
    if feeding.any():
        count = calls.loc[feeding, "recording"].nunique()
        logger.info("Left out %d CallFriend calls that feed a test set", count)
    calls = calls[~feeding].drop(columns="disc_split")
    if sets:
        calls.loc[calls["split"] == "test", "test_set"] = "callfriend"
    trials = [_select_trials(name, part, settings) for name, part in sets.items()]
    return build_manifest(pd.concat([calls, *trials]))


def _corpora_in(tree: Tree) -> list[str]:
    found = [name for name, key in lre.KEYS.items() if tree.named(key)]
    return ["callfriend", *found] if callfriend.is_callfriend(tree) else found


def _with_split_list(calls: pd.DataFrame, path: str) -> pd.DataFrame:
    """The list overrides the folders. A call that neither gives a split is left out."""
    table = read_table(path, required=("call", "split"), aliases={"file_id": "call"})
    splits = translate(table["split"], {**SPLIT_NAMES, "exclude": "exclude"})
    refuse(table["split"], splits.isna(), "is unknown; write train, devtest, evltest or exclude")
    listed: dict[str, str] = {}
    for line, call, split in zip(table.index, table["call"], splits, strict=True):
        if listed.setdefault(Path(call).stem.lower(), split) != split:
            raise cell_error(table["call"], line, "is listed in two splits")
    from_folders = calls["split"].mask(calls["disc_split"] == "", "exclude")
    calls = calls.assign(split=[*map(listed.get, calls["recording"], from_folders)])
    if len(excluded := calls.loc[calls["split"] == "exclude", "recording"].unique()):
        logger.warning("Left out, as %s gives them no split: %s", path, some_of(excluded))
    return calls[calls["split"] != "exclude"]


def _select_trials(name: str, trials: pd.DataFrame, settings: LdcSettings) -> pd.DataFrame:
    keep = trials["duration"].isin([str(seconds) for seconds in settings.durations])
    if settings.sources and name != "lre96":
        keep &= trials["source"].isin(settings.sources)
    if settings.out_of_set == "drop" and len(trials):
        keep &= trials["language"].isin(trials["targets"].iloc[0].split("|"))
    indian = trials["dialect"] == lre.INDIAN_ENGLISH
    if settings.indian_english == "drop":
        keep &= ~indian
    elif settings.indian_english == "out_of_set":
        language = trials["language"].mask(indian, lre.INDIAN_ENGLISH)
        trials = trials.assign(language=language, dialect=trials["dialect"].mask(indian, ""))
    if not keep.any():
        raise CorpusError(
            f"no {name} test segment is left; check ldc.{name}, ldc.sources and ldc.durations"
        )
    return trials[keep]
