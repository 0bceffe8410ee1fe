"""Identification by ppr_vsm and bottleneck_vsm, from Python and as a whole process."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
import torch

from benchmarks.encoder import StockWhisper
from benchmarks.timing import Bench, timed, timed_process
from spoken_lid import Recognizer
from spoken_lid.audio import read_samples


def run(bench: Bench) -> Iterator[dict]:
    for system in ("ppr_vsm", "bottleneck_vsm"):
        for row in _rows(bench, bench.model(system)):
            yield row | {"work": f"{system}: {row['work']}"}
    yield min(timed_process("-m", "spoken_lid", "--help") for _ in range(5)).row("Command, --help")


def _rows(bench: Bench, model: Path) -> Iterator[dict]:
    clips = bench.test_clips()
    recognizer, sample = Recognizer.load(model), bench.test_clips(100)["path"].tolist()
    torch.set_num_threads(1)
    stock = StockWhisper("openai/whisper-tiny", recognizer.languages)
    ours = timed(lambda: list(recognizer.identify_many(sample, workers=1)), memory=True)
    peer = timed(lambda: [stock.identify(path) for path in sample], 1)
    decoding = timed(lambda: [soundfile.read(path, dtype="float32") for path in sample])
    yield ours.row(
        "Python, 100 clips",
        peer="whisper-tiny",
        peer_seconds=peer.seconds,
        target=12,
        check=f"decoding the Opus files takes {decoding.seconds:.2f} s of each",
    )

    identify = ["-m", "spoken_lid", "identify", model]
    one, two = (timed_process(*identify, *clips["path"], "--workers", n) for n in (1, 2))
    speed = clips["seconds"].astype(float).sum() / one.seconds
    yield one.row(f"Command, {len(clips)} clips, one thread", check=f"{speed:.0f}× real time")
    yield two.row(
        f"Command, {len(clips)} clips, two threads",
        peer="one thread",
        peer_seconds=one.seconds,
        target=1.8,
        check="same output" if one.result == two.result else "DIFFERENT OUTPUT",
    )

    speech = np.concatenate([read_samples(path, sample_rate=16000) for path in sample])
    path = bench.folder / "recording.wav"
    for length, seconds, repeats in (("10 s", 10, 5), ("18 min", 1080, 1), ("3 h", 10800, 1)):
        soundfile.write(path, np.resize(speech, seconds * 16000), 16000)
        yield min(timed_process(*identify, path) for _ in range(repeats)).row(
            f"Command, one file of {length}"
        )
    path.unlink()
