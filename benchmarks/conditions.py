"""Models of main15 on speech unlike their training: short, noisy, telephone or mixed."""

import numpy as np
import pandas as pd

from benchmarks.encoder import StockWhisper
from benchmarks.timing import Bench
from spoken_lid import Recognizer, Recording
from spoken_lid.audio import add_noise, read_samples, telephone
from spoken_lid.corpora import read_corpus
from spoken_lid.metrics import expected_calibration_error

RATE = 16000
ENCODER = "openai/whisper-base"
SYSTEMS = {"ppr_vsm": {}, "bottleneck_vsm": {}, "encoder_vsm": {"encoder.model": ENCODER}}
_STRETCH_SECONDS = 30


def run(bench: Bench) -> list[dict]:
    rows = bench.test_clips()
    clips = [read_samples(path, sample_rate=RATE) for path in rows["path"]]
    middles = [clip[max(0, len(clip) // 2 - RATE) :][: 2 * RATE] for clip in clips]
    versions = {
        "as they are": [Recording(clip, RATE) for clip in clips],
        "the middle 2 s": [Recording(clip, RATE) for clip in middles],
        "8 kHz mu-law": [Recording(telephone(clip, RATE), 8000) for clip in clips],
        "10 dB SNR": [
            Recording(add_noise(c, snr_db=10, seed=n), RATE) for n, c in enumerate(clips)
        ],
    }
    for system, changes in SYSTEMS.items():
        recognizer = Recognizer.load(bench.model(system, **changes))
        answers = {name: list(recognizer.identify_many(each)) for name, each in versions.items()}
        for name, own in answers.items():
            accuracy = np.mean([answer.closest for answer in own] == rows["language"])
            ece = _calibration_error(own, rows["language"], recognizer.languages)
            print(f"{system}, {name}: {accuracy:.1%}, ECE {ece:.3f}", flush=True)
        print(f"{system}, timeline: {_timeline_accuracy(recognizer, rows, clips):.1%}", flush=True)
        _across_collections(bench, system, changes)
    stock = StockWhisper(ENCODER, recognizer.languages)
    heard = [stock.identify(each.source, each.sample_rate) for each in versions["8 kHz mu-law"]]
    print(f"stock {ENCODER}, 8 kHz mu-law: {np.mean(heard == rows['language']):.1%}", flush=True)
    return []


def _calibration_error(answers: list, truth: pd.Series, languages: list[str]) -> float:
    scores = np.log(
        [[a.probabilities.get(name, 1) + 1e-300 for name in languages] for a in answers]
    )
    return expected_calibration_error(scores, truth.map(languages.index).to_numpy())


def _timeline_accuracy(recognizer: Recognizer, rows: pd.DataFrame, clips: list) -> float:
    """The share of labelled time that is right, on half a minute of each language in turn."""
    right = total = 0.0
    for seed in range(3):
        rng = np.random.default_rng(seed)
        order = rng.permutation(recognizer.languages)
        stretches = [
            np.concatenate(
                [clips[i] for i in rng.permutation(np.flatnonzero(rows["language"] == name))]
            )
            for name in order
        ]
        joined = np.concatenate([each[: _STRETCH_SECONDS * RATE] for each in stretches])
        answer = recognizer.identify(joined, RATE, timeline=True, closed_set=True)
        for start, end, language, _ in answer.timeline:
            first = _STRETCH_SECONDS * list(order).index(language)
            right += max(0, min(end, first + _STRETCH_SECONDS) - max(start, first))
            total += end - start
    return right / total


def _across_collections(bench: Bench, system: str, changes: dict) -> None:
    corpus = read_corpus(bench.speech / "main15.csv")
    for name in corpus["collection"].unique():
        path = bench.folder / f"trained_on_{name}.csv"
        kept = corpus[(corpus["collection"] == name) == (corpus["split"] == "train")]
        kept[["path", "language", "speaker", "split"]].to_csv(path, index=False)
        model = bench.model(system, path, **changes)
        results = pd.read_parquet(model.parents[1] / "08_reporting" / system / "results.parquet")
        print(
            f"{system}, trained on {name}, tested on the other: {results['accuracy'].item():.1%}",
            flush=True,
        )
