"""`identify --out` on 10,000 and 100,000 files, and a manifest against the same files by name.

So that the cost of the bookkeeping shows, the model is tiny, and of every ten clips one lasts
0.25 s and nine are too short to score.
"""

import os
import resource
import shutil
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import soundfile

from benchmarks.timing import Bench, Timing, timed_process
from spoken_lid.audio import read_samples

TINY_MODEL = Path(__file__).parents[1] / "tests/core/frozen/format1/sdc_vsm.model"


def run(bench: Bench) -> Iterator[dict]:
    yield from grow(bench)
    yield compare(bench, "ready-fast")


def grow(bench: Bench) -> Iterator[dict]:
    folder = bench.cold_folder()
    samples = read_samples(bench.test_clips(1)["path"].item(), sample_rate=8000)[8000:10000]
    names = [f"{number // 1000}/{number}.wav" for number in range(100_000)]
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(exist_ok=True)
        if number % 1000 >= 10:
            os.link(folder / names[number - 10], folder / name)
        else:
            soundfile.write(folder / name, samples[: 400 if number % 10 else None], 8000)
    for count in (10_000, 100_000):
        table = pd.DataFrame({"path": names[:count], "shelf": range(count)})
        table.to_csv(manifest := folder / f"{count}.csv", index=False)
        job = [TINY_MODEL, manifest, "--out", folder / f"{count}-labelled.csv"]
        timing = _identify(*job)
        each = f"{1000 * timing.seconds / count:.2f} ms a file"
        yield timing.row(f"Manifest of {count:,} short clips", check=each)
    yield _identify(*job).row("The same again, with every answer on disk")


def compare(bench: Bench, model: Path | str, repeats: int = 2) -> dict:
    folder, clips = bench.cold_folder(), bench.test_clips()
    clips[["path", "language", "speaker"]].to_csv(manifest := folder / "test.csv", index=False)
    listed, named = [], []
    for _ in range(repeats):
        listed.append(_identify(model, manifest, "--out", folder / "labelled.csv", "--overwrite"))
        shutil.rmtree(folder / ".spoken-lid")
        named.append(_identify(model, *clips["path"], "--json"))
    return min(listed).row(
        f"Manifest of {len(clips)} clips to a table",
        peer="the files by name",
        peer_seconds=min(named).seconds,
        target=0.95,
    )


def _identify(*arguments: object) -> Timing:
    """The CPU seconds and the peak memory of the command, on one thread."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    timing = timed_process("-m", "spoken_lid", "identify", *arguments, "--workers=1")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return timing._replace(seconds=sum(after[:2]) - sum(before[:2]))
