"""Every system through each interface, on a small input and a large one, as whole processes."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Bench, kedro_run, timed_process
from spoken_lid.corpora import read_corpus
from spoken_lid.systems.table import SYSTEMS

_IDENTIFY = """import sys, spoken_lid
for answer in spoken_lid.Recognizer.load(sys.argv[1]).identify_many(sys.argv[2:]):
    print(answer.language)"""


def run(bench: Bench) -> Iterator[dict]:
    rows = read_corpus(bench.speech / "main15.csv").query("split == 'train'")
    few = (
        rows[rows["language"].isin(["de", "fi", "ja"])]
        .groupby("language")
        .sample(20, random_state=0)
    )
    bench.folder.mkdir(parents=True, exist_ok=True)
    few[["path", "language", "speaker"]].to_csv(small := bench.folder / "small.csv", index=False)
    for system in SYSTEMS:
        for name, corpus in {"60 clips": small, "main15": bench.speech / "main15.csv"}.items():
            yield from _train(bench, system, name, corpus)
        (model,) = bench.folder.glob(f"cold/experiments/*/06_models/{system}.model")
        yield from _identify(bench, system, model)
    bench.cold_folder()


def _train(bench: Bench, system: str, name: str, corpus: Path) -> Iterator[dict]:
    work = bench.folder / "cold"
    changes = {
        "brno.models": str(bench.reference / "phnrec/models"),
        "encoder.model": "openai/whisper-base",
    }
    values = changes | {"data_dir": str(work)}
    params = ",".join(f"{key}={value}" for key, value in values.items())
    options = "--system", system, "--out", work / "out.model", "--params", params
    commands = {
        "command": ["-m", "spoken_lid", "train", corpus, *options],
        "Python": ["-c", f"import spoken_lid; spoken_lid.train{str(corpus), system, values}"],
        "kedro run": kedro_run(system, corpus, work, **changes),
    }
    results = set()
    for interface, command in commands.items():
        bench.cold_folder()
        timing = timed_process(*command)
        (summary,) = work.glob("experiments/*/08_reporting/*/summary.txt")
        results.add(summary.read_bytes())
        check = "same results" if len(results) == 1 else "DIFFERENT RESULTS"
        yield timing.row(f"{system}, train on {name}, {interface}", check=check)


def _identify(bench: Bench, system: str, model: Path) -> Iterator[dict]:
    for clips in (bench.test_clips(1), bench.test_clips()):
        command = timed_process("-m", "spoken_lid", "identify", "--json", model, *clips["path"])
        python = timed_process("-c", _IDENTIFY, model, *clips["path"])
        answers = [str(json.loads(line)["language"]) for line in command.result.splitlines()]
        check = "same answers" if answers == python.result.split() else "DIFFERENT ANSWERS"
        yield command.row(f"{system}, identify {len(clips)}, command")
        yield python.row(f"{system}, identify {len(clips)}, Python", check=check)
