"""Many clips with ready-fast against faster-whisper, on whichever vector instructions there are."""

from collections.abc import Iterator

import numpy as np

from benchmarks.encoder import compare
from benchmarks.timing import Bench
from spoken_lid import Recognizer


def run(bench: Bench) -> Iterator[dict]:
    found = np.show_config("dicts")["SIMD Extensions"].get("found", [])
    row = compare(bench, Recognizer.load("ready-fast"), "openai/whisper-base", 40)
    yield row | {"work": f"ready-fast, {row['work']}, on {' '.join(found)}", "target": 12}
