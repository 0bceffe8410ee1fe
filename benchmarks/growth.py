"""Adding a language with ``train --from``: to `ready`, and to a model of one's own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import Bench, Timing, as_params, timed_process
from spoken_lid import Recognizer, Recording
from spoken_lid.audio import Speech
from spoken_lid.core.cache import Record
from spoken_lid.corpora import read_corpus
from spoken_lid.recognition.identification import conclude
from spoken_lid.recognition.segments import score_speech
from spoken_lid.stages import FrontEnd
from tools.ready_models import build, training_rows

# The settings of growth were chosen on ten other languages. Each five are left out together.
LEFT_OUT = [["cnh", "cv", "dv", "eo", "fy"], ["hsb", "kab", "rm", "sah", "tt"]]
CLIPS = (5, 15)
_TEST_CLIPS = 30
_COLUMNS = ["path", "language", "speaker", "split", "collection"]
_records: dict[tuple[str, bytes], Record] = {}


def run(bench: Bench) -> Iterator[dict]:
    yield from add_to_ready(bench, [without(bench, languages) for languages in LEFT_OUT])
    yield from add_to_own(bench)


def without(bench: Bench, languages: list[str]) -> Path:
    rows = training_rows(bench.reference).query("language not in @languages")
    folder = build(bench.reference, rows, ["ready"], f"without_{languages[0]}")
    return folder / "06_models/ready.model"


def add_to_ready(bench: Bench, bases: list[Path]) -> Iterator[dict]:
    """The known languages are main15's test clips, half of them from the added ones' collection."""
    world, figures = read_corpus(bench.speech / "world.csv"), {count: [] for count in CLIPS}
    known = Clips(Recognizer.load(bases[0]), bench.test_clips())
    for languages, base in zip(LEFT_OUT, bases, strict=True):
        before = Recognizer.load(base)
        was_right = known.answers(before) == known.truth
        for language in languages:
            pool, held_out = _some_speakers(world[world["language"] == language])
            own = Clips(before, held_out.head(_TEST_CLIPS))
            for count in CLIPS:
                timing, grown = _grow(bench, pool.head(count), base)
                answers = known.answers(grown)
                losses = (was_right.astype(int) - (answers == known.truth)).groupby(known.truth)
                taken, lost = np.mean(answers == language), losses.mean()
                figures[count].append([own.accuracy(grown), taken, lost.max()])
                check = f"{_describe(*figures[count][-1])} ({lost.idxmax()})"
                yield timing.row(f"ready + {count} clips of {language}", check=check)
    for count, own in figures.items():
        print(f"Mean of the ten from {count} clips: {_describe(*np.mean(own, axis=0))}", flush=True)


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
        test = Clips(grown, bench.test_clips())
        figure = Clips(whole, bench.test_clips()).accuracy(whole)
        check = f"{test.accuracy(grown):.1%} on main15, against {figure:.1%} from nothing"
        yield timing.row(f"fourteen languages + {language}", check=check)


@dataclass
class _Remembering:
    """A front end that encodes no samples twice, whichever model it stands in."""

    front_end: FrontEnd

    def transform(self, batch: Sequence[Speech]) -> list[Record]:
        name = str(self.front_end.cache_inputs())
        keys = [(name, speech.samples.tobytes()) for speech in batch]
        for key, speech in zip(keys, batch, strict=True):
            if key not in _records:
                (_records[key],) = self.front_end.transform([speech])
        return [_records[key] for key in keys]


class Clips:
    """Clips that are read and encoded once, and then answered as `identify` does by default."""

    def __init__(self, recognizer: Recognizer, rows: pd.DataFrame) -> None:
        audio = recognizer.model.audio
        self.sessions = [list(Recording(path).sessions(audio)) for path in rows["path"]]
        self.truth = rows["language"].reset_index(drop=True)

    def answers(self, recognizer: Recognizer) -> pd.Series:
        front_ends = {k: _Remembering(each) for k, each in recognizer.model.front_ends.items()}
        model = replace(recognizer.model, front_ends=front_ends)
        candidates = model.candidates()
        scored = iter(score_speech(model, candidates, [x for own in self.sessions for x in own]))
        clips = ([next(scored) for _ in own] for own in self.sessions)
        return pd.Series([conclude(model.calibration, own, candidates).language for own in clips])

    def accuracy(self, recognizer: Recognizer) -> float:
        return np.mean(self.answers(recognizer) == self.truth)


def _some_speakers(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The clips of half of the speakers, with each speaker in turn; and those of the others."""
    speakers = np.random.default_rng(0).permutation(rows["speaker"].unique().tolist())
    rows = rows.sample(frac=1, random_state=0)
    rows = rows.iloc[np.argsort(rows.groupby("speaker").cumcount(), kind="stable")]
    is_added = rows["speaker"].isin(speakers[: len(speakers) // 2])
    return rows[is_added], rows[~is_added]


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
    print(timing.result, flush=True)
    return timing, Recognizer.load(work / "new.model")


def _describe(found: float, taken: float, lost: float) -> str:
    return f"{found:.1%} found, {taken:.1%} of others taken, the worst hit loses {100 * lost:.1f}"
