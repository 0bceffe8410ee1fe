"""Adding a language with ``train --from``: to `ready`, and to a model of one's own."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import Bench, Timing, as_params, timed_process
from spoken_lid import Recognizer, Recording
from spoken_lid.corpora import read_corpus
from spoken_lid.project.training import run_pipeline

# grow.boost was chosen on six other languages. Each five are left out of `ready` together.
LEFT_OUT = [["cnh", "cv", "dv", "eo", "fy"], ["hsb", "kab", "rm", "sah", "tt"]]
CLIPS = 15
_COLUMNS = ["path", "language", "speaker", "split", "collection"]


def run(bench: Bench) -> Iterator[dict]:
    yield from add_to_ready(bench, [without(bench, languages) for languages in LEFT_OUT])
    yield from add_to_own(bench)


def without(bench: Bench, languages: list[str]) -> Path:
    rows = pd.concat(read_corpus(bench.speech / name) for name in ("world.csv", "accents.csv"))
    path = bench.folder / f"without_{languages[0]}.csv"
    rows.query("split == 'train' and language not in @languages")[_COLUMNS].to_csv(
        path, index=False
    )
    parameters = {"corpus.path": path, "data_dir": bench.folder, "ready.build": "ready"}
    with contextlib.redirect_stdout(sys.stderr):
        return run_pipeline("ready", parameters, "ready") / "06_models/ready.model"


def add_to_ready(bench: Bench, bases: list[Path]) -> Iterator[dict]:
    world, first = read_corpus(bench.speech / "world.csv"), Recognizer.load(bases[0])
    same_collection = bench.test_clips().query("collection == 'commonvoice'")
    others = Encoded(first, same_collection.sample(300, random_state=0))
    dev, figures = Encoded(first, bench.test_clips(400, "voxlingua-dev")), []
    for languages, base in zip(LEFT_OUT, bases, strict=True):
        before = dev.accuracy(Recognizer.load(base))
        for language in languages:
            added, held_out = _some_speakers(world[world["language"] == language])
            timing, grown = _grow(bench, added, base)
            found = Encoded(first, held_out).accuracy(grown)
            taken = np.mean(others.answers(grown) == language)
            figures.append([found, taken, before - dev.accuracy(grown), timing.seconds])
            yield timing.row(f"ready + {language}", check=_describe(*figures[-1][:3]))
    *means, seconds = np.mean(figures, axis=0)
    yield {"work": "mean of the ten", "ours_seconds": seconds, "check": _describe(*means)}


def add_to_own(bench: Bench, languages: tuple[str, ...] = ("nl",)) -> Iterator[dict]:
    corpus, encoder = (
        read_corpus(bench.speech / "main15.csv"),
        {"encoder.model": "openai/whisper-base"},
    )
    whole = Recognizer.load(bench.model("encoder_vsm", **encoder))
    for language in languages:
        path, is_new = bench.folder / f"main14_{language}.csv", corpus["language"] == language
        corpus[~is_new][_COLUMNS].to_csv(path, index=False)
        base = bench.model("encoder_vsm", path, **encoder)
        timing, grown = _grow(bench, corpus[is_new].query("split == 'train'"), base)
        test = Encoded(grown, bench.test_clips())
        figure = Encoded(whole, bench.test_clips()).accuracy(whole)
        check = f"{test.accuracy(grown):.1%} on main15, against {figure:.1%} from nothing"
        yield timing.row(f"fourteen languages + {language}", check=check)


class Encoded:
    """Clips that are encoded once, for any models that share the recognizer's front end."""

    def __init__(self, recognizer: Recognizer, rows: pd.DataFrame) -> None:
        (front_end,) = recognizer.model.front_ends.values()
        clips = [list(Recording(path).sessions(recognizer.model.audio)) for path in rows["path"]]
        self.truth = rows["language"].to_numpy()
        self.seconds = [np.array([each.seconds for each in clip]) for clip in clips]
        self.records = [front_end.transform(clip) if clip else [] for clip in clips]

    def answers(self, recognizer: Recognizer) -> np.ndarray:
        (system,), judge = recognizer.model.systems, recognizer.model.calibration.judge
        best = [
            judge(system.score(records), seconds).log_likelihoods.argmax() if records else -1
            for records, seconds in zip(self.records, self.seconds, strict=True)
        ]
        return np.array([*recognizer.languages, "no speech"])[best]

    def accuracy(self, recognizer: Recognizer) -> float:
        return np.mean(self.answers(recognizer) == self.truth)


def _some_speakers(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A few clips spread over half of the speakers, and the clips of all the other speakers."""
    speakers = np.random.default_rng(0).permutation(rows["speaker"].unique().tolist())
    pool = rows[rows["speaker"].isin(speakers[: len(speakers) // 2])].sample(frac=1, random_state=0)
    added = pool.iloc[np.argsort(pool.groupby("speaker").cumcount(), kind="stable")[:CLIPS]]
    return added, rows[~rows["speaker"].isin(added["speaker"])]


def _grow(bench: Bench, rows: pd.DataFrame, base: Path) -> tuple[Timing, Recognizer]:
    work = bench.cold_folder()
    rows[_COLUMNS].to_csv(work / "new.csv", index=False)
    options = [
        "--from",
        base,
        "--out",
        work / "new.model",
        "--params",
        as_params({"data_dir": work}),
    ]
    timing = timed_process("-m", "spoken_lid", "train", work / "new.csv", *options)
    return timing, Recognizer.load(work / "new.model")


def _describe(found: float, taken: float, lost: float) -> str:
    return f"{found:.1%} found, {taken:.1%} of others taken, {100 * lost:.2f} points of dev lost"
