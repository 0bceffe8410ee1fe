"""How often models of main15 answer "unknown", on its test clips and on other languages."""

import numpy as np

from benchmarks.timing import Bench
from spoken_lid import Recognizer
from spoken_lid.metrics import equal_error_rate

SYSTEMS = {
    "encoder_vsm": {"encoder.model": "openai/whisper-base"},
    "bottleneck_vsm": {},
    "ppr_vsm": {},
}


def run(bench: Bench) -> list[dict]:
    for system, changes in SYSTEMS.items():
        recognizer = Recognizer.load(bench.model(system, **changes))
        shares, probabilities = [], []
        for corpus in ("outside", "main15"):
            answers = list(recognizer.identify_many(bench.test_clips(corpus=corpus)["path"]))
            shares.append(np.mean([answer.language == "unknown" for answer in answers]))
            probabilities.append([answer.out_of_set for answer in answers if answer.language])
        print(
            f"{system}: unknown for {shares[0]:.1%} of outside and {shares[1]:.1%} of the test "
            f"clips; out-of-set EER {equal_error_rate(*map(np.array, probabilities)):.1%}",
            flush=True,
        )
    return []
