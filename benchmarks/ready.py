"""The ready models through the command line, on speech that played no part in making them."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

import faster_whisper
import numpy as np
import pandas as pd
import soundfile

from benchmarks.encoder import CLIPS, compare, faster_whisper_folder
from benchmarks.timing import Bench, timed, timed_process
from spoken_lid import Recognizer
from spoken_lid.audio import read_samples, telephone
from spoken_lid.recognition.ready import READY_MODELS

RATE = 16000
TELEPHONE_CLIPS = 300


def run(bench: Bench) -> Iterator[dict]:
    clips = conditions(bench)
    for model in READY_MODELS:
        for name, rows in clips.items():
            timing = timed_process("-m", "spoken_lid", "identify", model, *rows["path"], "--json")
            answers = pd.DataFrame(map(json.loads, timing.result.splitlines()))
            yield timing.row(f"{model}, {name}", check=describe(answers, rows["language"]))
    for encoder in CLIPS:
        yield from (stock(bench, encoder, name, clips[name]) for name in ("telephone", "accents"))
    yield compare(bench, Recognizer.load("ready-best"), "openai/whisper-large-v3-turbo", 24)


def stock(bench: Bench, encoder: str, name: str, rows: pd.DataFrame) -> dict:
    """Whisper's own detection among all its languages, by faster-whisper in int8."""
    folder = str(faster_whisper_folder(bench, encoder))
    peer = faster_whisper.WhisperModel(folder, "cpu", compute_type="int8", cpu_threads=1)
    clips = (faster_whisper.decode_audio(str(path)) for path in rows["path"])
    timing = timed(lambda: [peer.detect_language(clip)[0] for clip in clips], repeats=1)
    right = np.mean(timing.result == rows["language"].to_numpy())
    return timing.row(f"stock {encoder}, {name}", check=f"{right:.1%} of {len(rows)}")


def conditions(bench: Bench) -> dict[str, pd.DataFrame]:
    """Each condition's files, with their languages."""
    dev = bench.test_clips(corpus="voxlingua-dev")
    some = bench.test_clips(TELEPHONE_CLIPS, "voxlingua-dev")

    def middle(clip: np.ndarray) -> tuple[np.ndarray, int]:
        return clip[max(0, (len(clip) - 3 * RATE) // 2) :][: 3 * RATE], RATE

    return {
        "whole clips": dev,
        "middle 3 s": _altered(dev, bench.folder / "middle", middle),
        "telephone": _altered(
            some, bench.folder / "telephone", lambda x: (telephone(x, RATE), 8000)
        ),
        "accents": bench.test_clips(corpus="accents"),
    }


def describe(answers: pd.DataFrame, truth: pd.Series) -> str:
    """An answer of "unknown" or of no speech is an error."""
    right = answers["language"].to_numpy() == truth.to_numpy()
    closest = answers["closest"].to_numpy() == truth.to_numpy()
    stated = answers["probability"].fillna(0).to_numpy()
    bins = np.minimum(stated * 15, 14).astype(int)
    ece = np.abs(np.bincount(bins, stated - right)).sum() / len(right)
    return f"{right.mean():.1%} of {len(right)} ({closest.mean():.1%} closest), ECE {ece:.3f}"


def _altered(rows: pd.DataFrame, folder: Path, alter: Callable) -> pd.DataFrame:
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{Path(path).stem}.wav" for path in rows["path"]]
    for source, path in zip(rows["path"], paths, strict=True):
        if not path.exists():
            soundfile.write(path, *alter(read_samples(source, sample_rate=RATE)), "FLOAT")
    return rows.assign(path=paths)
