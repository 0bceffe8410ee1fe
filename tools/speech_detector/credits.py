"""The credits that ship beside the weights, as the licences of the training sounds ask."""

from pathlib import Path

import pandas as pd

from spoken_lid.audio.network import WEIGHTS_PATH

_INTRODUCTION = """\
The speech detector's weights were trained on the recordings below, and contain none of them.

Speech
  Common Voice 6.1 and later, by Mozilla and its volunteer speakers and validators (CC0)
  FLEURS, by Conneau et al., SLT 2022; Google (CC BY 4.0)
  APiCS Online, edited by Michaelis, Maurer, Haspelmath and Huber (CC BY 4.0)
  Multi-CAST, edited by Haig and Schnell, and each corpus's collector (CC BY 4.0)
  speechocean762, by Zhang et al., Interspeech 2021 (free for any use)

Laughs, sighs, cries, groans and coughs
  EmoGator, by Buhl, github.com/fredbuhl/EmoGator (Apache-2.0)
  github.com/covid19-cough/dataset (CC0)

Other sounds, under the GitHub repository that each came from
"""


def write_credits(reference: Path) -> None:
    sounds = pd.read_csv(reference / "sounds" / "sounds.csv").query("split == 'train'")
    lines = []
    for repository, rows in sounds.groupby(sounds["source"].str.partition(":")[0]):
        lines += [
            "",
            repository,
            *sorted(set("  " + rows["credit"] + " (" + rows["licence"] + ")")),
        ]
    path = WEIGHTS_PATH.with_name("speech_detector_credits.txt")
    path.write_text(_INTRODUCTION + "\n".join(lines) + "\n", encoding="utf-8")
