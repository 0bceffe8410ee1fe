"""Five languages and "unknown": the middle 3 s of voxlingua-dev through a simulated telephone.

The fives are drawn from the languages with 20 clips or more, and all other clips should be
unknown. UNKNOWN_MODEL names the model (ready), and UNKNOWN_CLIPS takes a seeded sample of clips.
"""

import os
from collections.abc import Sequence

import numpy as np

from benchmarks.timing import Bench
from spoken_lid import Recognizer, Recording
from spoken_lid.audio import read_samples, telephone
from spoken_lid.recognition.candidates import UNKNOWN
from spoken_lid.recognition.identification import conclude
from spoken_lid.recognition.model import Model
from spoken_lid.recognition.segments import Segment, score_speech

RATE = 16000
FIVES = 20


def run(bench: Bench) -> list[dict]:
    name = os.environ.get("UNKNOWN_MODEL", "ready")
    counts = bench.test_clips(corpus="voxlingua-dev")["language"].value_counts()
    clips = bench.test_clips(int(os.environ.get("UNKNOWN_CLIPS", 0)), "voxlingua-dev")
    model, common = Recognizer.load(name).model, sorted(counts.index[counts >= 20])
    calls = [score_call(model, path) for path in clips["path"]]
    for prior in (0.2, None, 0.95):
        right, unknown = rates(model, calls, clips["language"].to_numpy(), common, prior)
        print(
            f"{name}, {len(clips)} clips, {FIVES} fives, unknown prior {prior or 'by default'}: "
            f"{right:.1%} of the five right, {unknown:.1%} of the others unknown",
            flush=True,
        )
    return []


def score_call(model: Model, path: str) -> list[Segment]:
    """With "unknown" listed, every language is compared, so one scoring serves all the fives."""
    clip = read_samples(path, sample_rate=RATE)
    call = telephone(clip[max(0, (len(clip) - 3 * RATE) // 2) :][: 3 * RATE], RATE)
    sessions = list(Recording(call, 8000).sessions(model.audio))
    return score_speech(model, model.candidates(), sessions)


def rates(
    model: Model, calls: list, truth: np.ndarray, common: Sequence[str], prior: float | None
) -> np.ndarray:
    """The mean shares of the five's calls that are right, and of the others that are unknown."""
    random, shares = np.random.default_rng(0), []
    for _ in range(FIVES):
        five = random.choice(common, 5, replace=False).tolist()
        candidates = model.candidates(languages=[*five, UNKNOWN], unknown_prior=prior)
        answers = np.array([conclude(model.calibration, c, candidates).language for c in calls])
        listed = np.isin(truth, five)
        shares.append([np.mean((answers == truth)[listed]), np.mean(answers[~listed] == UNKNOWN)])
    return np.mean(shares, axis=0)
