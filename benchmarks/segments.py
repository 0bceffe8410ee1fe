"""Timelines of programmes joined from voxlingua-dev, through the command line.

SEGMENTS_MODEL names the model (ready), and SEGMENTS_PROGRAMMES their number (12, of 5 minutes).
"""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from pyannote.core import Annotation, Segment, Timeline
from pyannote.database.util import load_rttm
from pyannote.metrics.identification import IdentificationErrorRate

from benchmarks.programmes import RATE, make_programme
from benchmarks.timing import Bench, timed, timed_process
from spoken_lid import Recognizer, Recording

COLLAR_SECONDS = 0.25
SURE = 0.9


def run(bench: Bench) -> Iterator[dict]:
    model, folder = os.environ.get("SEGMENTS_MODEL", "ready"), bench.cold_folder()
    clips, sounds = bench.test_clips(corpus="voxlingua-dev"), bench.reference / "sounds"
    clips["seconds"] = [soundfile.info(path).duration for path in clips["path"]]
    pieces = pd.read_csv(sounds / "sounds.csv").query("kind == 'music' and split == 'test'")
    music, truth = [str(sounds / path) for path in pieces["path"]], {}
    for seed in range(int(os.environ.get("SEGMENTS_PROGRAMMES", 12))):
        samples, turns = make_programme(clips, music, seed)
        soundfile.write(path := folder / f"programme{seed}.wav", samples, RATE, "FLOAT")
        truth[path] = turns

    rttm = folder / "spans.rttm"
    timing = timed_process("-m", "spoken_lid", "identify", model, *truth, "--out", rttm)
    yield timing.row(f"{model}, RTTM", check=diarization_error(load_rttm(rttm), truth))
    yield timing.row(f"{model}, spans at {SURE}", check=purity(rttm, truth))
    yield from cost(Recognizer.load(model), next(iter(truth)))


def diarization_error(found: dict[str, Annotation], truth: dict[Path, list]) -> str:
    """Labels must match as they are. The metric for speakers would first rename them to fit."""
    metric = IdentificationErrorRate(collar=COLLAR_SECONDS)
    for path, turns in truth.items():
        reference = Annotation()
        for start, end, language in turns:
            reference[Segment(start, end)] = language
        metric(reference, found[path.stem], uem=Timeline([Segment(0, turns[-1][1])]))
    kinds = ("confusion", "missed detection", "false alarm")
    parts = ", ".join(f"{kind} {metric[kind] / metric['total']:.1%}" for kind in kinds)
    return f"error {abs(metric):.1%} of {metric['total'] / 60:.0f} min ({parts})"


def purity(rttm: Path, truth: dict[Path, list]) -> str:
    fields = {1: "name", 3: "start", 4: "seconds", 7: "language", 8: "probability"}
    spans = pd.read_csv(rttm, sep=" ", header=None, keep_default_na=False).rename(columns=fields)
    by_name, own, other = {path.stem: turns for path, turns in truth.items()}, [], []
    for span in spans[spans["probability"] >= SURE].itertuples():
        starts, ends, languages = map(np.array, zip(*by_name[span.name], strict=True))
        overlaps = np.diff(np.c_[starts, ends].clip(span.start, span.start + span.seconds))
        own.append(overlaps[languages == span.language].sum())
        other.append(overlaps[languages != span.language].sum())
    speech = sum(end - start for turns in truth.values() for start, end, _ in turns)
    return (
        f"they keep {sum(own) / speech:.1%} of the speech; {sum(np.greater(other, 0.5))} of "
        f"{len(own)} hold over 0.5 s of another language; "
        f"{sum(spans['seconds'] < 2)} of all {len(spans)} spans are under 2 s"
    )


def cost(recognizer: Recognizer, path: Path) -> Iterator[dict]:
    """Against --thorough, and against scoring each session once, which locates no change."""
    model = recognizer.model

    def sessions() -> list:
        return [model.score_sessions([each]) for each in Recording(path).sessions(model.audio)]

    recognizer.identify(Recording(path, end=5), workers=1)  # loads the encoders
    timeline = timed(lambda: recognizer.identify(path, timeline=True, workers=1), 1)
    thorough = timed(lambda: recognizer.identify(path, thorough=True, workers=1), 1)
    for peer, timing in {"--thorough": thorough, "sessions alone": timed(sessions, 1)}.items():
        check = f"costs {timeline.seconds / timing.seconds:.2f} times as much"
        yield timeline.row("one timeline", peer=peer, peer_seconds=timing.seconds, check=check)
