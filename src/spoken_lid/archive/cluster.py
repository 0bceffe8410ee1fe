"""Identifying recordings on the workers of a Dask cluster, which share our files."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from spoken_lid.archive.keeping import Result
from spoken_lid.audio.recording import Recording
from spoken_lid.core.arrays import use_device
from spoken_lid.core.files import AnyPath, file_digest
from spoken_lid.core.parallel import connect
from spoken_lid.errors import AudioError, ModelError, ParameterError, without_path
from spoken_lid.recognition.ready import model_path
from spoken_lid.recognition.recognizer import Recognizer

_RECORDINGS_PER_TASK = 16
_TASKS_PER_THREAD = 4


class Cluster:
    """Stands in for a `Recognizer`, and gives the answers that it would give on this machine."""

    def __init__(self, address: str, model: AnyPath, phones: Sequence[str], device: str) -> None:
        self._address, self._device, self._folder = address, device, Path.cwd()
        path = model_path(model).absolute()
        self._model = path, file_digest(path), tuple(str(self._folder / each) for each in phones)

    def identify_many(self, recordings: Iterable[Recording], **options: Any) -> Iterator[Result]:
        """Answers in input order. Dask gives a lost worker's tasks to the others."""
        options["workers"] = 1
        with connect(self._address) as client:
            from distributed import KilledWorker

            def submit(batch: list[Recording]) -> Any:
                if any(each.name == "standard input" for each in batch):
                    raise ParameterError("a cluster cannot read standard input; save it to a file")
                return client.submit(self._identify, batch, options, pure=False)

            def collect(batch: list[Recording], task: Any) -> list[Result]:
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

    def _identify(self, batch: list[Recording], options: dict[str, Any]) -> list[Result]:
        """On a worker, which has another working folder."""
        located = [replace(each, source=str(self._folder / str(each.source))) for each in batch]
        with use_device(self._device):
            answers = list(_load(*self._model).identify_many(located, **options))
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
    recognizer = Recognizer.load(model, prepare=False)
    recognizer.use_phone_strings(phones)
    return recognizer
