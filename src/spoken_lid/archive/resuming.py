"""A job that writes a table, and that goes on where an earlier run of it stopped."""

import logging
import sys
from array import array
from collections.abc import Iterator, Sequence
from importlib.metadata import version
from itertools import compress, tee

from tqdm import tqdm

from spoken_lid.archive.destination import Destination
from spoken_lid.archive.inputs import Inputs
from spoken_lid.archive.job import Answer, Job, to_answer
from spoken_lid.archive.labelled import write_labelled
from spoken_lid.archive.progress import Progress, open_progress
from spoken_lid.audio import READER_VERSION
from spoken_lid.audio.sources import is_rereadable
from spoken_lid.core.storage import fingerprint

logger = logging.getLogger(__name__)

_LOG_SECONDS = 30  # between lines of progress, where they go to a file


def label_into_table(job: Job, inputs: Inputs, table: Destination, parts: list[str]) -> None:
    """Identify what no earlier run has, and write the rows as `write_labelled` does."""
    request = job.request
    settings = [request.digest, request.options, request.device, request.phone_digests()]
    digest = fingerprint(version("spoken-lid"), READER_VERSION, *settings)
    with open_progress(table.side_file(".progress"), digest) as progress:
        keys = array("q", (progress.key(item.recording) for item in inputs.items()))
        try:
            _answer_the_rest(job, inputs, keys, progress)
        except KeyboardInterrupt:
            logger.info("The answers so far are saved. Run the same command again to go on.")
            raise

        def kept_answers() -> Iterator[Answer | None]:
            return (each if job.keeps(each) else None for each in map(progress.answer, keys))

        write_labelled(table, inputs, kept_answers, parts)
        for item, key in zip(inputs.items(), keys, strict=True):
            job.record(item.recording, progress.answer(key))


def _answer_the_rest(job: Job, inputs: Inputs, keys: Sequence[int], progress: Progress) -> None:
    is_left = bytes(not progress.is_done(key) for key in keys)
    if done := is_left.count(0):
        logger.info("An earlier run answered %d of the %d recordings.", done, len(keys))
    items, ahead = tee(compress(inputs.items(), is_left))
    results = job.results(ahead)
    with tqdm(
        total=len(keys),
        initial=done,
        unit=" recordings",
        mininterval=0.2 if sys.stderr.isatty() else _LOG_SECONDS,
        maxinterval=2 * _LOG_SECONDS,
        smoothing=0,  # recordings vary in length, so the time left comes from the mean rate
        delay=1,
        leave=False,
    ) as bar:
        for key, (recording, _), result in zip(
            compress(keys, is_left), items, results, strict=True
        ):
            answer = to_answer(recording, result)
            # A failure is tried again next time, as its cause may have passed.
            is_final = not answer["error"] and is_rereadable(recording.source)
            progress.add(key, answer, is_final=is_final)
            for warning in answer["warnings"]:  # the table has no place for these
                bar.write(f"Warning: {recording.name}: {warning}", file=sys.stderr)
            bar.update()
