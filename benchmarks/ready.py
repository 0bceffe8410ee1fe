"""The ready models through the command line, on speech that played no part in making them."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from benchmarks.timing import Bench, timed, timed_process
from spoken_lid import Recognizer
from spoken_lid.audio import add_noise, read_samples, telephone
from spoken_lid.audio.augmentation import reverberate
from spoken_lid.parameters.encoder import EncoderSettings
from spoken_lid.systems.encoder.front_end import EncoderFrontEnd

RATE = 16000
PEERS = {
    "ready-fast": "openai/whisper-base",
    "ready": "openai/whisper-small",
    "ready-best": "openai/whisper-large-v3-turbo",
}
TELEPHONE_CLIPS = 300
SPOILT_CLIPS = 150
_TIMED_CLIPS = 40
_WINDOW_SAMPLES = 29 * RATE


def run(bench: Bench) -> Iterator[dict]:
    from benchmarks.encoder import compare

    clips = conditions(bench)
    for model, encoder in PEERS.items():
        for name, rows in clips.items():
            yield measure(bench, model, name, rows)
        yield stock(bench, encoder, "whole clips", clips["whole clips"])
        yield compare(bench, Recognizer.load(model), encoder, _TIMED_CLIPS, "voxlingua-dev")
    print(by_language(bench).to_string(), flush=True)


def conditions(bench: Bench) -> dict[str, pd.DataFrame]:
    """Each condition's files, with their languages."""
    dev, some, few = (
        bench.test_clips(count, "voxlingua-dev") for count in (None, TELEPHONE_CLIPS, SPOILT_CLIPS)
    )

    def middle(clip: np.ndarray, seconds: int = 5) -> np.ndarray:
        return clip[max(0, (len(clip) - seconds * RATE) // 2) :][: seconds * RATE]

    def far(clip: np.ndarray, seed: int) -> np.ndarray:
        room = reverberate(middle(clip), RATE, decay_seconds=0.6, tail_db=6, seed=seed)
        return add_noise(room, snr_db=10, slope=1, seed=seed)

    def clipped(clip: np.ndarray, _: int) -> np.ndarray:
        return (middle(clip) * 10**1.5 / np.abs(middle(clip)).max()).clip(-1, 1)

    def noisy(clip: np.ndarray, seed: int) -> np.ndarray:
        return add_noise(middle(clip), snr_db=5, slope=1, seed=seed)

    spoilt = {"far microphone": far, "clipped": clipped, "noise at 5 dB": noisy}
    return {
        "whole clips": dev,
        "middle 3 s": _altered(bench, "middle 3 s", dev, lambda clip, _: middle(clip, 3)),
        **{name: _altered(bench, name, few, alter) for name, alter in spoilt.items()},
        "telephone": _altered(bench, "telephone", some, lambda x, _: telephone(x, RATE), 8000),
        "accents": bench.test_clips(corpus="accents"),
        "Breton, Basque and Kinyarwanda": bench.test_clips(corpus="more"),
        "other languages": bench.test_clips(corpus="others").assign(truth="unknown"),
    }


def measure(bench: Bench, model: str, name: str, rows: pd.DataFrame) -> dict:
    """Identify the rows with default settings, and keep the answers for `by_language`."""
    timing = timed_process("-m", "spoken_lid", "identify", model, *rows["path"], "--json")
    answers = pd.DataFrame(map(json.loads, timing.result.splitlines()))
    answers = answers[["language", "closest", "probability", "out_of_set"]].assign(
        spoken=rows["language"].to_numpy(), truth=rows.get("truth", rows["language"]).to_numpy()
    )
    answers.to_parquet(_answers_file(bench, model, name))
    return timing.row(f"{model}, {name}", check=describe(answers))


def describe(answers: pd.DataFrame) -> str:
    """For a language of the model's, an answer of "unknown" or of no speech is an error."""
    right, unknown = answers["language"] == answers["truth"], answers["language"] == "unknown"
    stated = answers["probability"].fillna(0)
    bins = np.minimum(stated * 15, 14).astype(int)
    ece = np.abs(np.bincount(bins, stated - right)).sum() / len(right)
    return (
        f"{right.mean():.1%} of {len(right)}, {unknown.mean():.1%} unknown, "
        f"{(~right & ~unknown & (stated >= 0.9)).mean():.1%} wrong at 0.9, ECE {ece:.3f}"
    )


def stock(bench: Bench, encoder: str, name: str, rows: pd.DataFrame) -> dict:
    """Whisper's own detection among all its languages, on each clip padded to its whole window.

    Our engine runs it in 8 bits, which takes about half as long as faster-whisper does.
    """
    whisper = EncoderFrontEnd(EncoderSettings(model=encoder, layer=1))
    network = whisper.network()

    def detect(path: str) -> str:
        clip = read_samples(path, sample_rate=RATE)
        # The network adds the last second of silence itself.
        window = np.pad(clip, (0, _WINDOW_SAMPLES))[:_WINDOW_SAMPLES]
        return whisper.codes[network.encode([window], whisper.pooled)[0]["languages"].argmax()]

    timing = timed(lambda: list(map(detect, rows["path"])), repeats=1)
    answers = pd.DataFrame({"language": timing.result, "truth": rows["language"].to_numpy()})
    answers.to_parquet(_answers_file(bench, Path(encoder).name, name))
    right = (answers["language"] == answers["truth"]).mean()
    return timing.row(f"stock {encoder}, {name}", check=f"{right:.1%} of {len(rows)}")


def by_language(bench: Bench) -> pd.DataFrame:
    """Each language's per cent of whole clips, for every model that has been measured."""
    columns = {}
    for model in (name for pair in PEERS.items() for name in (pair[0], Path(pair[1]).name)):
        if (file := _answers_file(bench, model, "whole clips")).is_file():
            answers = pd.read_parquet(file)
            right = (answers["language"] == answers["truth"]).groupby(answers["truth"])
            columns |= {"clips": right.size(), model: (100 * right.mean()).round()}
    return pd.DataFrame(columns).astype(int).sort_values("clips", ascending=False, kind="stable")


def _answers_file(bench: Bench, model: str, name: str) -> Path:
    (bench.folder / "answers").mkdir(parents=True, exist_ok=True)
    return bench.folder / "answers" / f"{model}, {name}.parquet"


def _altered(
    bench: Bench, name: str, rows: pd.DataFrame, alter: Callable, rate: int = RATE
) -> pd.DataFrame:
    (bench.folder / name).mkdir(parents=True, exist_ok=True)
    paths = [bench.folder / name / f"{Path(path).stem}.wav" for path in rows["path"]]
    for seed, (source, path) in enumerate(zip(rows["path"], paths, strict=True)):
        if not path.exists():
            soundfile.write(
                path, alter(read_samples(source, sample_rate=RATE), seed), rate, "FLOAT"
            )
    return rows.assign(path=paths)
