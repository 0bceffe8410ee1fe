"""Identifying many recordings, here or on a cluster, and keeping, counting and sorting them."""

from collections.abc import Iterable, Iterator, Sized
from dataclasses import dataclass, field
from itertools import tee
from typing import Any

from spoken_lid.archive.cluster import Request, identify_on_cluster
from spoken_lid.archive.inputs import Item
from spoken_lid.archive.sorting import Sorter
from spoken_lid.archive.summary import Summary
from spoken_lid.audio import Recording
from spoken_lid.errors import AudioError, without_path
from spoken_lid.recognition.identification import Identification
from spoken_lid.recognition.recognizer import Recognizer

Result = Identification | AudioError
Answer = dict[str, Any]
"""What is kept of a result: its `ADDED_COLUMNS`, and its ``warnings``."""

ADDED_COLUMNS = {
    "identified": str,
    "name": str,
    "probability": float,
    "closest": str,
    "speech_seconds": float,
    "error": str,
}


def to_answer(recording: Recording, result: Result) -> Answer:
    blank: Answer = dict.fromkeys(ADDED_COLUMNS) | {"warnings": []}
    if isinstance(result, AudioError):
        return blank | {"error": without_path(result, recording.name)}
    fields = result.to_dict()
    return {name: fields.get(name) for name in blank} | {"identified": result.language}


@dataclass
class Job:
    recognizer: Recognizer
    request: Request
    workers: int | None = None
    scheduler: str | None = None
    keep: set[str] | None = None
    """The languages to keep, as the model spells them. None keeps all."""
    min_probability: float | None = None
    sorter: Sorter | None = None
    summary: Summary = field(default_factory=Summary)

    def results(self, items: Iterable[Item]) -> Iterator[Result]:
        """Each item's answer or error, in order."""
        behind, ahead = tee(items)
        recordings: Iterable[Recording] = (recording for recording, fault in ahead if not fault)
        if isinstance(items, Sized):  # a few long recordings can then share all the threads
            recordings = list(recordings)
        if self.scheduler:
            results = identify_on_cluster(self.scheduler, self.request, recordings)
        else:
            options = self.request.options
            results = self.recognizer.identify_many(recordings, workers=self.workers, **options)
        return (
            AudioError(f"{recording.name}: {fault}") if fault else next(results)
            for recording, fault in behind
        )

    def keeps(self, answer: Answer) -> bool:
        if self.keep is not None and answer["identified"] not in self.keep:
            return False
        return self.min_probability is None or (answer["probability"] or -1) >= self.min_probability

    def record(self, recording: Recording, answer: Answer) -> None:
        """Count an answer and, if it is kept, link its file."""
        is_kept = self.keeps(answer)
        self.summary.add(recording.name, answer, is_kept=is_kept)
        if self.sorter and is_kept and answer["identified"]:
            self.sorter.link(recording.name, answer["identified"])
