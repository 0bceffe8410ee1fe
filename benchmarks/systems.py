"""Every system through each interface, on a small input and a large one, as whole processes."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Bench, as_params, kedro_run, timed_process
from spoken_lid.corpora import read_corpus
from spoken_lid.systems.registry import SYSTEMS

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
    few[["path", "language", "speaker"]].to_csv(small := bench.folder / "60_clips.csv", index=False)
    for system in SYSTEMS:
        yield from _train(bench, system, small, large=False)
        yield from _train(bench, system, bench.speech / "main15.csv", large=True)
        (model,) = bench.folder.glob(f"cold/experiments/*/06_models/{system}.model")
        yield from _identify(bench, system, model)
    bench.cold_folder()


def _train(bench: Bench, system: str, corpus: Path, *, large: bool) -> Iterator[dict]:
    """A large corpus starts from nothing only once; the other interfaces retrain on its cache."""
    work = bench.folder / "cold"
    changes = {
        "brno.models": str(bench.reference / "phnrec/models"),
        "encoder.model": "openai/whisper-base",
    }
    values = changes | {"data_dir": str(work)}
    options = "--system", system, "--out", work / "out.model", "--params", as_params(values)
    commands = {
        "kedro run": kedro_run(system, corpus, work, **changes),
        "command": ["-m", "spoken_lid", "train", corpus, *options],
        "Python": ["-c", f"import spoken_lid; spoken_lid.train{str(corpus), system, values}"],
    }
    results = set()
    for interface, command in commands.items():
        cached = large and bool(results)
        if cached:
            shutil.rmtree(work / "experiments")
        else:
            bench.cold_folder()
        timing = timed_process(*command)
        (summary,) = work.glob("experiments/*/08_reporting/*/summary.txt")
        results.add(summary.read_bytes())
        yield timing.row(
            f"{system}, {'retrain' if cached else 'train'} on {corpus.stem}, {interface}",
            check="same results" if len(results) == 1 else "DIFFERENT RESULTS",
        )


def _identify(bench: Bench, system: str, model: Path) -> Iterator[dict]:
    for clips in (bench.test_clips(1), bench.test_clips()):
        command = timed_process("-m", "spoken_lid", "identify", "--json", model, *clips["path"])
        python = timed_process("-c", _IDENTIFY, model, *clips["path"])
        answers = [str(json.loads(line)["language"]) for line in command.result.splitlines()]
        check = "same answers" if answers == python.result.split() else "DIFFERENT ANSWERS"
        yield command.row(f"{system}, identify {len(clips)}, command")
        yield python.row(f"{system}, identify {len(clips)}, Python", check=check)
