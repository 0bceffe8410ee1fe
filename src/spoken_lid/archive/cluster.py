"""Identifying recordings on the workers of a Dask cluster, which share our files."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from spoken_lid.audio.recording import Recording
from spoken_lid.core.arrays import use_device
from spoken_lid.core.files import file_digest
from spoken_lid.core.parallel import connect
from spoken_lid.errors import AudioError, ModelError, without_path
from spoken_lid.recognition.identification import Identification
from spoken_lid.recognition.recognizer import Recognizer

_RECORDINGS_PER_TASK = 16
_TASKS_PER_THREAD = 4


@dataclass(frozen=True)
class Request:
    """What a worker needs to answer as this machine would."""

    model: Path
    digest: str
    phones: tuple[str, ...]
    device: str
    options: dict[str, Any]
    """Keywords of `Recognizer.identify_many`."""

    def phone_digests(self) -> list[str]:
        """A digest of each file of phone strings."""
        places = map(Path, self.phones)
        files = (f for each in places for f in [each, *sorted(each.rglob("*"))] if f.is_file())
        return [file.name + file_digest(file) for file in files]


def identify_on_cluster(
    address: str, request: Request, recordings: Iterable[Recording]
) -> Iterator[Identification | AudioError]:
    """Answers in input order. Dask gives a lost worker's tasks to the others."""
    with connect(address) as client:
        from distributed import KilledWorker

        def submit(batch: list[Recording]) -> Any:
            return client.submit(_identify, request, Path.cwd(), batch, pure=False)

        def collect(batch: list[Recording], task: Any) -> list[Identification | AudioError]:
            try:
                return task.result()
            except KilledWorker:  # several workers died on this batch, so try its parts alone
                if len(batch) == 1:
                    return [AudioError(f"{batch[0].name}: every worker that opened it died")]
                return [collect([each], submit([each]))[0] for each in batch]

        waiting: deque[tuple[list[Recording], Any]] = deque()
        remaining = iter(recordings)
        while batch := list(islice(remaining, _RECORDINGS_PER_TASK)):
            waiting.append((batch, submit(batch)))
            while len(waiting) > _TASKS_PER_THREAD * max(1, sum(client.nthreads().values())):
                yield from collect(*waiting.popleft())
        while waiting:
            yield from collect(*waiting.popleft())


def _identify(
    request: Request, folder: Path, batch: list[Recording]
) -> list[Identification | AudioError]:
    """On a worker. Relative paths start from ``folder``."""
    recognizer = _load(
        request.model, request.digest, tuple(str(folder / p) for p in request.phones)
    )
    located = [replace(each, source=str(folder / str(each.source))) for each in batch]
    with use_device(request.device):
        answers = list(recognizer.identify_many(located, workers=1, **request.options))
    return [
        AudioError(f"{typed.name}: {without_path(answer, found.name)}")
        if isinstance(answer, AudioError)
        else answer
        for answer, typed, found in zip(answers, batch, located, strict=True)
    ]


@lru_cache(maxsize=1)
def _load(model: Path, digest: str, phones: tuple[str, ...]) -> Recognizer:
    if not model.is_file() or file_digest(model) != digest:
        raise ModelError(f"a worker does not have this same model at {model}")
    recognizer = Recognizer.load(model)
    recognizer.use_phone_strings(phones)
    return recognizer
