"""`listen --until` with ready-fast, on main15's test clips through a simulated telephone.

Each clip's candidates are its own language and three others of main15, drawn at random.
LISTEN_CLIPS takes a seeded sample of that many clips in place of all.
"""

import io
import os

import numpy as np
import pandas as pd
import soundfile

from benchmarks.timing import Bench
from spoken_lid import Recognizer
from spoken_lid.audio import read_samples, telephone
from spoken_lid.recognition.call import Call

RATE = 8000
THRESHOLDS = (0.8, 0.9, 0.95)
_CANDIDATES = 4


def run(bench: Bench, model: str = "ready-fast") -> list[dict]:
    clips = bench.test_clips(int(os.environ.get("LISTEN_CLIPS", 0)))
    recognizer, random = Recognizer.load(model), np.random.default_rng(0)
    languages, decisions = set(clips["language"]), []
    for path, language in zip(clips["path"], clips["language"], strict=True):
        others = random.choice(sorted(languages - {language}), _CANDIDATES - 1, replace=False)
        follower = recognizer.follow(RATE, languages=[language, *others])
        call = Call(follower, "mulaw", until=max(THRESHOLDS))
        call.add(telephone_bytes(path))
        results = [*call.results(), *call.finish()]
        for until in THRESHOLDS:
            sure = [each for each in results if (each["probability"] or 0) >= until]
            decisions += [each | {"until": until, "truth": language} for each in sure[:1]]
    table = pd.DataFrame(decisions).eval("right = language == truth").groupby("until")
    summary = {
        "decided %": 100 * table.size() / len(clips),
        "right %": 100 * table["right"].mean(),
        "claimed %": 100 * table["probability"].mean(),
        "median s of speech": table["speech_seconds"].median(),
        "median s of audio": table["seconds"].median(),
    }
    print(f"Early decisions on {len(clips)} clips\n{pd.DataFrame(summary).round(1).to_string()}")
    return []


def telephone_bytes(path: str) -> bytes:
    """A recording as a telephone line delivers it: 300 to 3,400 Hz, in raw mu-law."""
    samples = telephone(read_samples(path, sample_rate=16000), 16000)
    level = 0.9 / np.abs(samples).max()
    soundfile.write(file := io.BytesIO(), level * samples, RATE, format="RAW", subtype="ULAW")
    return file.getvalue()
