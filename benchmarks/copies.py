"""What augmented copies give `encoder_vsm` on a small corpus, on short and spoilt test clips."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import soundfile

from benchmarks.timing import Bench
from spoken_lid.audio import add_noise, read_samples, telephone
from spoken_lid.corpora import read_corpus

RATE = 16000
CLIPS_A_CLASS = {"main15": (20, 16), "rare8": (30, 30)}  # to train on, and to test
COPIES = {"the default": None, "four of each": "crop+speed+noise+telephone", "none": []}
_SETTINGS = {"encoder.model": "openai/whisper-base", "corpus.target": "dialect"}


def run(bench: Bench) -> list[dict]:
    (folder := bench.folder / "copies").mkdir(parents=True, exist_ok=True)
    for name, counts in CLIPS_A_CLASS.items():
        rows = read_corpus(bench.speech / f"{name}.csv")
        train, test = (
            rows[rows["split"] == split].groupby(["language", "dialect"]).sample(n, random_state=0)
            for split, n in zip(("train", "test"), counts, strict=True)
        )
        table = pd.concat([train, pd.DataFrame(_versions(test, folder))])
        columns = ["path", "language", "dialect", "speaker", "split", "test_set"]
        table[columns].to_csv(corpus := folder / f"{name}.csv", index=False)
        for label, copies in COPIES.items():
            model = bench.model("encoder_vsm", corpus, **_SETTINGS, **{"augment.copies": copies})
            results = pd.read_parquet(model.parents[1] / "08_reporting/encoder_vsm/results.parquet")
            shown = results[["test_set", "accuracy", "cllr"]].round(3).to_string(index=False)
            print(f"\n{name}, {label}\n{shown}", flush=True)
    return []


def _versions(rows: pd.DataFrame, folder: Path) -> Iterator[dict]:
    """A row for each clip in each condition, which is its test set."""
    for number, row in enumerate(rows.to_dict("records")):
        clip = read_samples(row["path"], sample_rate=RATE)
        versions = {
            "clean": (clip, RATE),
            "short": (clip[max(0, len(clip) // 2 - RATE) :][: 2 * RATE], RATE),
            "noisy": (add_noise(clip, snr_db=10, seed=number), RATE),
            "telephone": (telephone(clip, RATE), 8000),
        }
        for condition, (samples, rate) in versions.items():
            path = folder / f"{Path(row['path']).stem}-{condition}.wav"
            soundfile.write(path, samples, rate, "FLOAT")
            yield row | {"path": str(path), "test_set": condition}
