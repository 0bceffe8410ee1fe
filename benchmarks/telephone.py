"""Models of main15 on 8 kHz speech from elsewhere: the Asterisk telephone exchange's prompts.

They are Debian's packages asterisk-core-sounds-{en,es,fr,it,ru}-wav and
asterisk-prompt-{es-co,fr-armelle,it-menardi-wav}. ASTERISK_SOUNDS names their folder.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.encoder import CLIPS, StockWhisper
from benchmarks.timing import Bench
from spoken_lid import Recognizer
from spoken_lid.audio import probe, read_samples

RATE = 8000
_PROMPTS_A_VOICE = 40
_LEAST_SECONDS = 2.0


def run(bench: Bench) -> list[dict]:
    prompts = _prompts(Path(os.environ.get("ASTERISK_SOUNDS", "/usr/share/asterisk/sounds")))
    clips = [read_samples(path, sample_rate=RATE) for path in prompts["path"]]
    models = {name: bench.model(name) for name in ("ppr_vsm", "bottleneck_vsm")} | {
        f"encoder_vsm, {name}": bench.model("encoder_vsm", **{"encoder.model": name})
        for name in CLIPS
    }
    answers = {}
    for name, model in models.items():
        recognizer = Recognizer.load(model)
        answers[name] = [each.closest for each in recognizer.identify_many(prompts["path"])]
    for name in CLIPS:
        stock = StockWhisper(name, recognizer.languages)
        answers[f"stock {name}"] = [stock.identify(clip, RATE) for clip in clips]
    right = 100 * pd.DataFrame(answers).eq(prompts["language"], axis=0)
    table = right.groupby(prompts["voice"]).mean().T.assign(all=right.mean())
    seconds = np.mean([len(clip) for clip in clips]) / RATE
    print(f"Accuracy % on {len(clips)} prompts of {seconds:.1f} s\n{table.round(1).to_string()}")
    return []


def _prompts(folder: Path) -> pd.DataFrame:
    """A seeded sample of each voice's prompts, leaving out single words, silences and tones."""
    rows = [
        (path, voice.name, voice.name[:2])
        for voice in sorted(folder.glob("*"))
        if not voice.is_symlink()
        for path in sorted([*voice.glob("*.wav"), *voice.glob("*.gsm")])
        if not path.stem.startswith("tt-monkeys") and probe(path).seconds >= _LEAST_SECONDS
    ]
    if not rows:
        sys.exit(f"no prompts in {folder}\n\n{__doc__}")
    prompts = pd.DataFrame(rows, columns=["path", "voice", "language"]).sample(
        frac=1, random_state=0
    )
    return prompts.groupby("voice").head(_PROMPTS_A_VOICE).reset_index(drop=True)
