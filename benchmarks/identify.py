"""Identification by ppr_vsm and bottleneck_vsm, from Python and as a whole process."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile

from benchmarks.long_recordings import HOUR, RATE, speech
from benchmarks.timing import Bench, Timing, timed, timed_process
from spoken_lid import Recognizer


def run(bench: Bench) -> Iterator[dict]:
    for system in ("ppr_vsm", "bottleneck_vsm"):
        model = bench.model(system)
        for row in chain(in_python(bench, model), many_clips(bench, model), one_file(bench, model)):
            yield row | {"work": f"{system}: {row['work']}"}
    yield min(timed_process("-m", "spoken_lid", "--help") for _ in range(5)).row("Command, --help")


def in_python(bench: Bench, model: Path) -> Iterator[dict]:
    import torch

    from benchmarks.encoder import StockWhisper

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


def many_clips(bench: Bench, model: Path, repeats: int = 2) -> Iterator[dict]:
    clips = bench.test_clips()
    _identify(model, clips["path"].iloc[0])  # Numba may have to compile
    one, two = (
        min(_identify(model, *clips["path"], "--workers", count) for _ in range(repeats))
        for count in (1, 2)
    )
    speed = clips["seconds"].astype(float).sum() / one.seconds
    yield one.row(f"Command, {len(clips)} clips, one thread", check=f"{speed:.0f}× real time")
    yield two.row(
        f"Command, {len(clips)} clips, two threads",
        peer="one thread",
        peer_seconds=one.seconds,
        target=1.7,
        check="same output" if one.result == two.result else "DIFFERENT OUTPUT",
    )


def one_file(bench: Bench, model: Path) -> Iterator[dict]:
    german = speech(bench, "de", 1080)
    with TemporaryDirectory() as folder:
        path, table = Path(folder, "recording.wav"), Path(folder, "table.csv")
        soundfile.write(path, german[: 10 * RATE], RATE)
        yield min(_identify(model, path) for _ in range(3)).row("Command, one file of 10 s")
        soundfile.write(path, german, RATE)
        one, printed = (
            _identify(model, path, "--thorough", *more) for more in (["--workers=1"], [])
        )
        yield _identify(model, path, "--thorough", "--out", table).row(
            "Command, all of one file of 18 min, with --out",
            peer="one thread",
            peer_seconds=one.seconds,
            check=f"{printed.seconds:.2f} s without --out",
        )
        soundfile.write(path, np.resize(german, 3 * HOUR * RATE), RATE)
        yield _identify(model, path).row("Command, one file of 3 h, sampled")


def _identify(*arguments: object) -> Timing:
    return timed_process("-m", "spoken_lid", "identify", *arguments)
