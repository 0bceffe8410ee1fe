"""Decoding a minute of speech in each common format, beside one plain call of libsndfile."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.timing import Bench, timed
from spoken_lid.audio import read_blocks, read_samples

FORMATS = {
    "wav": ("WAV", "PCM_16", 16000),
    "flac": ("FLAC", "PCM_16", 16000),
    "mp3": ("MP3", "MPEG_LAYER_III", 44100),
    "ogg": ("OGG", "VORBIS", 44100),
    "opus": ("OGG", "OPUS", 48000),
}
SECONDS = 60


def run(bench: Bench) -> Iterator[dict]:
    folder, clips = bench.cold_folder(), bench.test_clips(100)["path"].tolist()
    for suffix, (container, subtype, rate) in FORMATS.items():
        speech = np.concatenate([read_samples(path, sample_rate=rate) for path in clips[:15]])
        path = folder / f"speech.{suffix}"
        with soundfile.SoundFile(path, "w", rate, 1, subtype, format=container) as file:
            for second in np.resize(speech, (SECONDS, rate)):  # Vorbis crashes on long writes
                file.write(second)
        yield _row(f"Decoding {SECONDS} s of {suffix} at {rate / 1000:g} kHz", [path])
    yield _row("Decoding 100 clips of opus at 16 kHz", clips)


def _row(work: str, paths: list[Path]) -> dict:
    ours = timed(lambda: [list(read_blocks(path)) for path in paths], 5)
    peer = timed(lambda: list(map(partial(soundfile.read, dtype="float32"), paths)), 5)
    return ours.row(work, peer="libsndfile", peer_seconds=peer.seconds)
