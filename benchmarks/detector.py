"""The speech detector: which clips it lets through, and what it costs, beside Silero VAD."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from faster_whisper.vad import get_speech_timestamps

from benchmarks.timing import Bench, timed
from spoken_lid.audio import add_noise, read_samples, read_sessions, telephone
from spoken_lid.audio.speech import rms
from spoken_lid.core.arrays import Array
from spoken_lid.parameters.audio import AudioSettings

RATE = 16000


def run(bench: Bench) -> Iterator[dict]:
    rows = pd.read_csv(bench.reference / "sounds" / "sounds.csv").query("split == 'test'")
    sounds = [read_samples(bench.reference / "sounds" / p, sample_rate=RATE) for p in rows["path"]]
    passed = pd.DataFrame(
        {
            "ours": [len(_spans(each)) > 0 for each in sounds],
            "Silero": [bool(get_speech_timestamps(each)) for each in sounds],
        },
        index=rows["kind"],
    )
    counts = passed.assign(of=1).groupby("kind").sum()
    print(f"Test sounds taken for speech (target: at most 5%)\n{counts}")
    print(f"ours {passed['ours'].mean():.1%}, Silero {passed['Silero'].mean():.1%}\n")

    print("Clips in which speech is found (target for the first three: 99.5%)")
    for corpus in ("voxlingua-dev", "accents"):
        paths = pd.read_csv(bench.speech / f"{corpus}.csv")["path"]
        clips = (read_samples(bench.speech / path, sample_rate=RATE) for path in paths)
        _report(corpus, [_spans(clip) for clip in clips])
    speech = [read_samples(path, sample_rate=RATE) for path in bench.test_clips()["path"]]
    _report("main15's test rows", clean := [_spans(clip) for clip in speech])

    music = [each for each, kind in zip(sounds, rows["kind"], strict=True) if kind == "music"]
    over_music = (_over(clip, music[n % len(music)], 5) for n, clip in enumerate(speech))
    _report("  5 dB above music", [_spans(clip) for clip in over_music], clean)
    noisy = (add_noise(clip, snr_db=5, slope=1, seed=n) for n, clip in enumerate(speech))
    _report("  5 dB above pink noise", [_spans(clip) for clip in noisy], clean)
    _report("  by telephone", [_spans(telephone(clip, RATE), 8000) for clip in speech], clean)
    seconds = [
        clip[round(spans[0, 0] * RATE) :][:RATE]
        for clip, spans in zip(speech, clean, strict=True)
        if len(spans)
    ]
    _report("  the first second of speech", [_spans(clip) for clip in seconds])

    ours = timed(lambda: [_spans(clip) for clip in speech[:100]])
    peer = timed(lambda: [get_speech_timestamps(clip) for clip in speech[:100]], 1)
    speed = sum(map(len, speech[:100])) / RATE / ours.seconds
    yield ours.row(
        "Finding speech, 100 clips",
        peer="Silero VAD",
        peer_seconds=peer.seconds,
        target=2,
        check=f"{speed:.0f}× real time",
    )


def _spans(samples: Array, rate: int = RATE) -> Array:
    """(k, 2) start and end of each piece of speech, in seconds."""
    sessions = read_sessions(samples, AudioSettings(), sample_rate=rate)
    return np.concatenate([np.empty((0, 2)), *(speech.spans for speech in sessions)])


def _over(speech: Array, music: Array, decibels: float) -> Array:
    music = np.resize(music, len(speech))
    return speech + music * (rms(speech) / rms(music) * 10 ** (-decibels / 20))


def _report(name: str, found: list[Array], clean: list[Array] | None = None) -> None:
    count = sum(len(spans) > 0 for spans in found)
    line = f"{name}: {count} of {len(found)}, {count / len(found):.2%}"
    if clean:
        overlaps = (
            np.minimum.outer(ours[:, 1], whole[:, 1]) - np.maximum.outer(ours[:, 0], whole[:, 0])
            for ours, whole in zip(found, clean, strict=True)
        )
        kept = sum(each.clip(0).sum() for each in overlaps)
        line += f"; {kept / np.diff(np.concatenate(clean)).sum():.1%} of the speech is kept"
    print(line, flush=True)
