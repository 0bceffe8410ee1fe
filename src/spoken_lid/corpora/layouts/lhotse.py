"""Lhotse manifests: supervisions with their recordings, cuts, or recordings alone."""

import logging
import math
import re
from collections.abc import Iterator
from pathlib import Path

from spoken_lid.corpora.columns import names_of
from spoken_lid.corpora.layouts.pipes import Excerpt, parse_command
from spoken_lid.corpora.listing import Listing, Request
from spoken_lid.corpora.manifest import Row, build_manifest
from spoken_lid.corpora.paths import locate
from spoken_lid.errors import CorpusError
from spoken_lid.formats.records import Record, read_json

logger = logging.getLogger(__name__)

_JSON = r".*\.jsonl?(\.gz)?"
_OWN_KEYS = {"recording_id", "supervisions", "sources", "tracks"}
_LABELS = ("language", "speaker", "gender")
_COMMON_VOICE = re.compile(r"(cv|common.?voice)[-_]")  # how the recipe's files are named
_NOT_A_SPLIT = re.compile(r"[-_](validated|invalidated|other)\b")


def matches(request: Request) -> bool:
    paths = _manifests(request)
    if not (paths and request.tree.is_file):
        return bool(paths)
    _, first = next(read_json(request.tree.root), (0, {}))
    return bool(first.keys() & _OWN_KEYS) and first.keys().isdisjoint(names_of("path"))


def read(request: Request) -> Listing:
    tree, paths = request.tree, _manifests(request)
    is_common_voice = all(_COMMON_VOICE.match(path.name.lower()) for path in paths)
    if is_common_voice and request.labelled:
        paths = [path for path in paths if not _NOT_A_SPLIT.search(path.name)] or paths
    rows: list[Row] = []
    for path in paths:
        try:
            split = "train" if tree.is_file else tree.split_of(path)
            rows += [{**row, "split": split} for row in _read_manifest(path, request.labelled)]
        except CorpusError:
            raise
        except (LookupError, TypeError, ValueError, OverflowError, AttributeError) as error:
            reason = f"{error} is missing" if isinstance(error, KeyError) else error
            raise CorpusError(f"{path} is not a Lhotse manifest: {reason}") from error
    if not request.labelled:
        return Listing(
            build_manifest(rows),
            kind="lhotse",
            own_rows=lambda: (item for path in paths for _, item in read_json(path)),
            path_column=None,
        )
    kept = [row for row in rows if row.get("language") or row["fault"]]
    if len(kept) < len(rows):
        logger.warning("Left out %d supervisions without a language", len(rows) - len(kept))
    manifest = build_manifest(kept)
    return Listing(request.without_leaks(manifest) if is_common_voice and kept else manifest)


def _manifests(request: Request) -> list[Path]:
    tree = request.tree
    if tree.is_file:
        name = tree.root.name.replace("recordings", "supervisions")
        return [p.with_name(name) if request.labelled else p for p in tree.named(_JSON)]
    return tree.named(f".*supervisions{_JSON}") or tree.named(f"(.*[-_.])?cuts{_JSON}")


def _read_manifest(path: Path, labelled: bool) -> Iterator[Row]:
    """A row for each supervision if ``labelled``, else for each item of the file."""
    recordings: dict[str, Record] = {}
    for _, item in read_json(path):
        if "tracks" in item:
            fault = f"{path} holds mixed cuts; give the cuts from before mixing"
            yield {"path": str(item["id"]), "fault": fault}
        elif "recording_id" in item:
            recordings = recordings or _recordings_beside(path)
            yield from _rows(path, item, recordings[item["recording_id"]], labelled)
        elif "sources" in item:
            channels = item["sources"][0]["channels"]
            yield from _rows(path, {**item, "start": 0, "channel": channels}, item, labelled)
        elif labelled:
            for supervision in item["supervisions"]:
                yield from _rows(path, _placed(supervision, item), item["recording"], labelled)
        else:
            given = {key: {part.get(key) for part in item["supervisions"]} for key in _LABELS}
            agreed = {key: values.pop() for key, values in given.items() if len(values) == 1}
            yield from _rows(path, item | agreed, item["recording"], labelled)


def _recordings_beside(path: Path) -> dict[str, Record]:
    beside = path.with_name(path.name.replace("supervisions", "recordings"))
    if beside == path or not beside.is_file():
        raise CorpusError(f"{path} needs a file beside it with 'recordings' in its name")
    return {recording["id"]: recording for _, recording in read_json(beside)}


def _placed(supervision: Record, cut: Record) -> Record:
    """The part of a supervision that is within its cut, timed from the recording's start."""
    start = float(supervision["start"])
    start, end = max(start, 0), min(start + float(supervision["duration"]), float(cut["duration"]))
    return supervision | {"start": float(cut["start"]) + start, "duration": end - start}


def _rows(path: Path, part: Record, recording: Record, labelled: bool) -> Iterator[Row]:
    """The row of a part of a recording. A copy at another speed is of no use to training."""
    steps = recording.get("transforms") or []
    speeds = [step["kwargs"]["factor"] for step in steps if step["name"] in ("Speed", "Tempo")]
    if speeds and labelled:
        return
    start = float(part["start"]) * math.prod(speeds)
    end = start + float(part["duration"]) * math.prod(speeds)
    if not math.isfinite(start + end):
        raise CorpusError(f"{path}: the times of {part['id']} are not finite")
    wanted = part.get("channel", 0)
    channels = wanted if isinstance(wanted, list) else [wanted]
    sources = recording["sources"]
    source = next((source for source in sources if channels[0] in source["channels"]), None)
    if source is None:
        raise CorpusError(f"{path}: recording {recording['id']} has no channel {channels[0]}")
    excerpt = _excerpt(path, source, recording["id"]).cut(start, end)
    if len(channels) == 1 and len(source["channels"]) > 1:
        excerpt = excerpt._replace(channel=source["channels"].index(channels[0]))
    first = excerpt if source is sources[0] else _excerpt(path, sources[0], recording["id"])
    yield {
        **excerpt._asdict(),
        **{name: str(part.get(name) or "") for name in _LABELS},
        "recording": first.path,
        "utterance": str(part["id"]),
    }


def _excerpt(path: Path, source: Record, name: str) -> Excerpt:
    bases, where = [*path.parents[:3], Path.cwd()], f"{path}, recording {name}"
    if source["type"] == "command":
        return parse_command(source["source"], bases, where)
    if source["type"] != "file":
        fault = f"{where}: a {source['type']!r} source is not read; save it as a file"
        return Excerpt(str(name), fault=fault)
    return Excerpt(locate(source["source"], bases))
