"""An hour-long recording: hearing stretches until the answer is settled, against all of it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.timing import Bench, timed
from spoken_lid import Identification, Recognizer
from spoken_lid.audio import read_samples

RATE = 16000
HOUR = 3600


def run(bench: Bench) -> Iterator[dict]:
    path = bench.cold_folder() / "hour.flac"
    for system in ("encoder_vsm", "ppr_vsm"):
        yield from measure(bench, Recognizer.load(bench.model(system)), system, path)
    path.unlink()


def measure(bench: Bench, recognizer: Recognizer, system: str, path: Path) -> Iterator[dict]:
    recognizer.identify(speech(bench, "de", 10), RATE, workers=1)  # loads any encoder
    soundfile.write(path, speech(bench, "de", HOUR), RATE)
    whole = timed(lambda: recognizer.identify(path, thorough=True, workers=1), 1)
    sampled = timed(lambda: recognizer.identify(path, workers=1), 1)
    yield sampled.row(
        f"{system}, an hour of de",
        peer="--thorough",
        peer_seconds=whole.seconds,
        target=8,
        check=f"{_summary(sampled.result)}; thorough {_summary(whole.result)}",
    )
    mixture = [speech(bench, "fr", 0.4 * HOUR), speech(bench, "de", 0.6 * HOUR)]
    soundfile.write(path, np.concatenate(mixture), RATE)
    mixed = timed(lambda: recognizer.identify(path, workers=1), 1)
    yield mixed.row(f"{system}, 24 min of fr, then 36 of de", check=_summary(mixed.result))


def speech(bench: Bench, language: str, seconds: float) -> np.ndarray:
    """A language's test clips one after another, shuffled anew each time that they run out."""
    paths = bench.test_clips().query("language == @language")["path"]
    clips = [read_samples(path, sample_rate=RATE) for path in paths]
    count, random = round(seconds * RATE), np.random.default_rng(0)
    passes = count // sum(map(len, clips)) + 1
    order = np.concatenate([random.permutation(len(clips)) for _ in range(passes)])
    return np.concatenate([clips[index] for index in order])[:count]


def _summary(answer: Identification) -> str:
    heard = f"{answer.scored_seconds:.0f} of {answer.speech_seconds:.0f} s"
    return f"{answer.language} {answer.probability:.2f} from {heard}"
