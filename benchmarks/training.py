"""The CPU time of `train` and `audit` on a small corpus, against identifying the same audio."""

import resource
from collections.abc import Iterator

import pandas as pd

from benchmarks.timing import Bench, timed_process
from spoken_lid.corpora import read_corpus

CLIPS_A_CLASS = {"main15": 10, "rare8": 25}
_MOST_TIMES = {"train": 2.5, "audit": 1.5}


def run(bench: Bench) -> Iterator[dict]:
    # A first training also prepares the encoder and compiles the SVMs' solver.
    few = bench.test_clips().query("language in ['de', 'fi']").groupby("language").head(3)
    few[["path", "language"]].to_csv(corpus := bench.cold_folder() / "few.csv", index=False)
    bench.model("encoder_vsm", corpus, workers=1)
    for name, count in CLIPS_A_CLASS.items():
        rows = read_corpus(bench.speech / f"{name}.csv").query("split == 'train'")
        rows = rows.groupby(["language", "dialect"]).sample(count, random_state=0)
        work = bench.cold_folder()
        corpus, model = work / "corpus.csv", work / "out.model"
        rows[["path", "language", "dialect", "speaker"]].to_csv(corpus, index=False)
        seconds = {
            "train": _cpu_seconds("train", corpus, "--out", model, f"--params=data_dir={work}/a"),
            "audit": _cpu_seconds("audit", corpus, f"--params=data_dir={work}/b"),
        }
        identifying = _cpu_seconds("identify", model, corpus)
        minutes = rows["seconds"].astype(float).sum() / 60
        (results,) = work.glob("a/experiments/*/08_reporting/*/results.parquet")
        print(f"{name}: {pd.read_parquet(results)['accuracy'].item():.1%} right, cross-validated")
        for command, own in seconds.items():
            yield {
                "work": f"{command}, {len(rows)} clips of {name}, {minutes:.0f} minutes",
                "ours_seconds": own,
                "peer": "identify",
                "peer_seconds": identifying,
                "check": f"{own / identifying:.2f} times the CPU; at most {_MOST_TIMES[command]}",
            }
    bench.cold_folder()


def _cpu_seconds(*arguments: object) -> float:
    """User and system time of a command, with that of its workers."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    timed_process("-m", "spoken_lid", *arguments)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
