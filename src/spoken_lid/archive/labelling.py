"""Labelling an archive: a job that writes a table, and goes on where an earlier run stopped."""

import logging
import os
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from itertools import compress, tee
from pathlib import Path
from typing import Any

from spoken_lid.archive.cluster import Cluster
from spoken_lid.archive.collection import Collection
from spoken_lid.archive.destination import Destination
from spoken_lid.archive.keeping import Filter, Result
from spoken_lid.archive.labelled import write_answers, write_spans
from spoken_lid.archive.progress import open_progress
from spoken_lid.archive.segments import check_lhotse, lhotse_kind
from spoken_lid.archive.sorting import Sorter
from spoken_lid.archive.summary import Summary
from spoken_lid.audio import READER_VERSION
from spoken_lid.core.arrays import use_device
from spoken_lid.core.files import AnyPath, file_digest
from spoken_lid.core.marks import note_origins, side_file
from spoken_lid.errors import ParameterError
from spoken_lid.formats.language_codes import spell_label
from spoken_lid.recognition.candidates import UNKNOWN
from spoken_lid.recognition.ready import DEFAULT_MODEL, load_recognizer, model_path

logger = logging.getLogger(__name__)

_FEW_RECORDINGS = 1000


def label_archive(
    audio: AnyPath | Iterable[AnyPath],
    out: AnyPath,
    *,
    model: AnyPath = DEFAULT_MODEL,
    keep: Iterable[str] | None = None,
    min_probability: float | None = None,
    sort_into: AnyPath | None = None,
    overwrite: bool = False,
    codes: str | None = None,
    channel: int | str | None = None,
    track: int | str | None = None,
    sample_rate: int | None = None,
    encoding: str | None = None,
    parameters: Mapping[str, Any] | None = None,
    phones: Sequence[str] = (),
    scheduler: str | None = None,
    workers: int | None = None,
    device: str = "cpu",
    progress: Callable[..., Iterable[Any]] | None = None,
    **options: Any,
) -> Summary:
    """What ``spoken-lid identify AUDIO... --out OUT`` does. Call it again to resume.

    ``audio`` is files, folders and manifests. The keywords are the command's options, with
    ``sample_rate`` for ``--rate`` and ``parameters`` for ``--params``; ``options`` go to
    `Recognizer.identify_many`. To show the time left, pass ``progress=tqdm``.

    With ``timeline=True`` or ``max_seconds``, or for RTTM, there is a row for each span.
    """
    paths = list_paths(audio)
    by_span = options["timeline"] = bool(
        options.get("timeline") or options.get("max_seconds") or Path(out).suffix.lower() == ".rttm"
    )
    table = Destination(Path(out), paths, overwrite, by_span)
    spell_label(UNKNOWN, codes)  # refuses other codes now, and not after the work
    if sort_into and by_span:
        raise ParameterError("--sort-into links whole files, so it cannot sort spans")
    if sort_into and Path(sort_into).resolve().is_relative_to(table.path.resolve()):
        raise ParameterError(f"--out and --sort-into cannot both use {out}")
    collection = Collection(paths, channel, track, sample_rate, encoding, parameters, table.path)
    collection.refuse_missing()
    if by_span and (kind := lhotse_kind(table, collection)):
        check_lhotse(collection, kind)
    recognizer = load_recognizer(model, phones)
    kept = Filter(recognizer, keep, min_probability, options, by_span)
    sorter = Sorter(Path(sort_into), collection.recordings(), kept.languages) if sort_into else None
    summary = Summary(kept, sorter)
    identifier = Cluster(scheduler, model, phones, device) if scheduler else recognizer

    # An option that is left out means the same as one that is off, so either resumes the other.
    chosen = [pair for pair in sorted(options.items()) if pair[1] or pair == ("unknown_prior", 0)]
    settings = [*job_settings(model, device), chosen, *_digests(phones)]
    with (
        use_device(device),
        open_progress(side_file(table.path, ".progress"), ascii(settings)) as saved,
    ):
        keys = array("q", map(saved.key, collection.recordings()))
        is_left = bytes(not saved.is_done(key) for key in keys)
        if done := is_left.count(0):
            logger.info("An earlier run answered %d of the %d recordings.", done, len(keys))
        left, ahead = tee(compress(collection.recordings(), is_left))
        # Given their number, a few long recordings can share all the threads.
        given = list(ahead) if len(keys) - done <= _FEW_RECORDINGS else ahead
        results: Iterable[Result] = identifier.identify_many(given, workers=workers, **options)
        if progress:
            results = progress(results, total=len(keys), initial=done)
        with saved.resumable():
            for key, recording, result in zip(compress(keys, is_left), left, results, strict=True):
                saved.add(key, recording, result)
        write = write_spans if by_span else write_answers
        write(table, collection, lambda: map(kept, map(saved.result, keys)), codes)
        note_origins(table.path, collection.origins)
        for recording, key in zip(collection.recordings(), keys, strict=True):
            summary.add(recording, saved.result(key))
    return summary


def list_paths(audio: AnyPath | Iterable[AnyPath]) -> list[str]:
    return [os.fspath(p) for p in ([audio] if isinstance(audio, str | os.PathLike) else audio)]


def job_settings(model: AnyPath, device: str) -> list[object]:
    """What decides every result of a job, whatever its options."""
    return [version("spoken-lid"), READER_VERSION, device, file_digest(model_path(model))]


def _digests(places: Iterable[str]) -> Iterator[str]:
    """Of each file that these are or hold."""
    files = (file for each in map(Path, places) for file in [each, *sorted(each.rglob("*"))])
    return (file.name + file_digest(file) for file in files if file.is_file())
