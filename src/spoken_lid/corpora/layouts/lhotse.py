"""Lhotse manifests: supervisions with their recordings, or cuts."""

import gzip
import json
import logging
import math
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from spoken_lid.corpora.layouts.pipes import Excerpt, parse_command
from spoken_lid.corpora.manifest import Row, build_manifest
from spoken_lid.corpora.paths import Tree, locate
from spoken_lid.errors import CorpusError
from spoken_lid.parameters.corpus import CorpusSettings

logger = logging.getLogger(__name__)

Item = dict[str, Any]

_JSON = r".*\.jsonl?(\.gz)?"


def matches(tree: Tree, settings: CorpusSettings) -> bool:
    return bool(_manifests(tree))


def read(tree: Tree, settings: CorpusSettings) -> pd.DataFrame:
    rows: list[Row] = []
    for path in _manifests(tree):
        try:
            split = "train" if tree.is_file else tree.split_of(path)
            rows += [{**row, "split": split} for row in _read_manifest(path)]
        except CorpusError:
            raise
        except (
            LookupError,
            TypeError,
            ValueError,
            OverflowError,
            AttributeError,
            RecursionError,
        ) as error:
            reason = f"{error} is missing" if isinstance(error, KeyError) else error
            raise CorpusError(f"{path} is not a Lhotse manifest: {reason}") from error
        except (OSError, EOFError, zlib.error) as error:
            raise CorpusError(f"cannot read {path}: {error}") from error
    labelled = [row for row in rows if row["language"]]
    if len(labelled) < len(rows):
        logger.warning("Left out %d supervisions without a language", len(rows) - len(labelled))
    return build_manifest(labelled)


def _manifests(tree: Tree) -> list[Path]:
    if tree.is_file:
        supervisions = tree.root.with_name(tree.root.name.replace("recordings", "supervisions"))
        return [supervisions] if tree.named(_JSON) else []
    return tree.named(f".*supervisions{_JSON}") or tree.named(f"(.*[-_.])?cuts{_JSON}")


def _items(path: Path) -> Iterator[Item]:
    name = path.name.lower()
    with (gzip.open if name.endswith(".gz") else open)(path, "rt", encoding="utf-8-sig") as file:
        if ".jsonl" in name:
            yield from (json.loads(line) for line in file if line.strip())
        else:
            yield from json.load(file)


def _read_manifest(path: Path) -> Iterator[Row]:
    recordings: dict[str, Item] = {}
    for item in _items(path):
        if "tracks" in item:
            raise CorpusError(f"{path} holds mixed cuts; give the cuts from before mixing")
        if "recording_id" not in item:
            for supervision in item["supervisions"]:
                yield from _rows(path, supervision, item["recording"], item)
            continue
        if not recordings:
            beside = path.with_name(path.name.replace("supervisions", "recordings"))
            if beside == path or not beside.is_file():
                raise CorpusError(f"{path} needs a file beside it with 'recordings' in its name")
            recordings = {recording["id"]: recording for recording in _items(beside)}
        yield from _rows(path, item, recordings[item["recording_id"]], None)


def _rows(path: Path, supervision: Item, recording: Item, cut: Item | None) -> Iterator[Row]:
    """The supervision's row, unless it is on a copy at another speed, whose times differ."""
    if any(step["name"] in ("Speed", "Tempo") for step in recording.get("transforms") or []):
        return
    start = float(supervision["start"])
    end = start + float(supervision["duration"])
    if cut:
        origin = float(cut["start"])
        start, end = origin + max(start, 0), origin + min(end, float(cut["duration"]))
    if not math.isfinite(start + end):
        raise CorpusError(f"{path}: the times of {supervision['id']} are not finite")
    wanted = supervision.get("channel", 0)
    channels = wanted if isinstance(wanted, list) else [wanted]
    sources = recording["sources"]
    source = next((source for source in sources if channels[0] in source["channels"]), None)
    if source is None:
        raise CorpusError(f"{path}: recording {recording['id']} has no channel {channels[0]}")
    excerpt = _excerpt(path, source, recording["id"]).cut(start, end)
    if len(channels) == 1 and len(source["channels"]) > 1:
        excerpt = excerpt._replace(channel=source["channels"].index(channels[0]))
    yield {
        **excerpt._asdict(),
        **{name: str(supervision.get(name) or "") for name in ("language", "speaker", "gender")},
        "recording": _excerpt(path, sources[0], recording["id"]).path,
        "utterance": str(supervision["id"]),
    }


def _excerpt(path: Path, source: Item, name: str) -> Excerpt:
    bases, where = [*path.parents[:3], Path.cwd()], f"{path}, recording {name}"
    if source["type"] == "command":
        return parse_command(source["source"], bases, where)
    if source["type"] != "file":
        raise CorpusError(f"{where}: a {source['type']!r} source is not read; save it as a file")
    return Excerpt(locate(source["source"], bases))
