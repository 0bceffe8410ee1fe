"""What the benchmarks share: their data, their models, and their clocks."""

import contextlib
import shutil
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import psutil
from threadpoolctl import threadpool_limits

from spoken_lid.corpora import read_corpus
from spoken_lid.project.training import training


@dataclass(frozen=True)
class Bench:
    reference: Path
    folder: Path

    @property
    def speech(self) -> Path:
        return self.reference / "speech"

    def test_clips(self, count: int | None = None, corpus: str = "main15") -> pd.DataFrame:
        rows = read_corpus(self.speech / f"{corpus}.csv").query("split == 'test'")
        return rows.sample(count, random_state=0) if count else rows

    def cold_folder(self) -> Path:
        """An empty folder, for work that must not find a cache."""
        shutil.rmtree(folder := self.folder / "cold", ignore_errors=True)
        folder.mkdir(parents=True)
        return folder

    def model(
        self, systems: str, corpus: str | Path = "main15", env: str | None = None, **changes: Any
    ) -> Path:
        """Train with the defaults; a second call finds the slow work in the cache."""
        path = corpus if isinstance(corpus, Path) else self.speech / f"{corpus}.csv"
        places = {
            "data_dir": str(self.folder),
            "brno.models": str(self.reference / "phnrec/models"),
        }
        with training(path, systems.split(","), places | changes, env) as run:
            return run.model


class Timing(NamedTuple):
    seconds: float
    result: Any
    peak_mb: float = 0.0

    def row(self, work: str, **fields: Any) -> dict:
        peak = {"peak_mb": self.peak_mb} if self.peak_mb else {}
        return {"work": work, "ours_seconds": self.seconds, **peak, **fields}


def timed(work: Callable[[], Any], repeats: int = 3, *, memory: bool = False) -> Timing:
    """The fastest of some calls on one thread, in CPU seconds.

    With ``memory``, one more call finds the most that it allocates at once.
    """
    seconds, peak = [], 0
    with threadpool_limits(1):
        if memory:
            tracemalloc.start()
            work()
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        for _ in range(repeats):
            start = time.process_time()
            result = work()
            seconds.append(time.process_time() - start)
    return Timing(min(seconds), result, peak / 1e6)


def as_params(values: dict[str, Any]) -> str:
    return ",".join(f"{name}={value}" for name, value in values.items())


def kedro_run(system: str, corpus: Path, work: Path, **changes: Any) -> list[str]:
    """Python's arguments for ``kedro run``."""
    params = as_params({"corpus.path": corpus, "data_dir": work} | changes)
    return ["-m", "kedro", "run", f"--pipeline={system}", "--params", params]


def timed_process(*arguments: object, cores: list[int] | None = None) -> Timing:
    """Run Python: wall time, output, and the peak memory of all its processes together."""
    pinned = ["taskset", "--cpu-list", ",".join(map(str, cores))] if cores else []
    with tempfile.TemporaryFile("w+") as output:
        start, peak = time.perf_counter(), 0
        process = subprocess.Popen([*pinned, sys.executable, *map(str, arguments)], stdout=output)
        parent, due = psutil.Process(process.pid), 0.0
        while process.poll() is None:
            if (elapsed := time.perf_counter() - start) > due:
                due = elapsed + min(0.5, 0.05 + elapsed / 20)
                with contextlib.suppress(psutil.Error):
                    family = [parent, *parent.children(recursive=True)]
                    peak = max(peak, sum(each.memory_info().rss for each in family))
            time.sleep(0.005)
        seconds = time.perf_counter() - start
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, process.args)
        output.seek(0)
        return Timing(seconds, output.read(), peak / 1e6)
