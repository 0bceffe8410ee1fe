"""Minutes of one language, which are heard whole and in windows."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.timing import Bench, timed
from spoken_lid import Recognizer
from spoken_lid.audio import read_samples
from spoken_lid.audio.speech import LEVEL, rms

MODEL = "ready-fast"
RATE = 16000
_LEAST_SECONDS, _MOST_SECONDS = 160, 175


def run(bench: Bench) -> Iterator[dict]:
    recognizer, answers = Recognizer.load(MODEL), {}

    def identify_all() -> None:
        for language, samples in _recordings(bench):
            answers[language] = recognizer.identify(samples, RATE, workers=1)

    timing = timed(identify_all, 1)
    right = [each.probability for language, each in answers.items() if each.language == language]
    mixed = sum(len(each.shares) > 1 for each in answers.values())
    yield timing.row(
        f"{MODEL}, {len(answers)} recordings",
        check=f"{len(right)} right, at {np.mean(right):.2f} on average and {min(right):.2f} at "
        f"least; {mixed} show a second language",
    )


def _recordings(bench: Bench) -> Iterator[tuple[str, np.ndarray]]:
    """Each language's clips of voxlingua-dev, joined one speaker after another."""
    rows = pd.read_csv(bench.speech / "voxlingua-dev.csv", keep_default_na=False)
    for language, own in rows.sort_values("speaker").groupby("language"):
        if own["seconds"].sum() >= _LEAST_SECONDS:
            paths = own.loc[own["seconds"].cumsum() < _MOST_SECONDS, "path"]
            clips = (read_samples(bench.speech / path, sample_rate=RATE) for path in paths)
            yield language, np.concatenate([clip * (LEVEL / rms(clip)) for clip in clips])
