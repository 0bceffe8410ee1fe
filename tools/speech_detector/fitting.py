"""Training the network, and measuring it on the speakers and pieces that were held out."""

import sys
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import torch
from numpy.random import Generator

from spoken_lid.audio.detection import sureness
from spoken_lid.audio.network import LAYERS, STRIDE, forward, patches, speech_log_odds
from spoken_lid.core.arrays import Array
from tools.speech_detector.clips import UNSURE, Clip
from tools.speech_detector.scenes import Scenes

_BATCH_FRAMES = 4800
_SCENE_FRAMES = (40, 60, 100, 150, 200, 200, 300)
_LEARNING_RATE = 6e-3
_WEIGHT_DECAY = 0.1
_THRESHOLDS = (0, 0.5, 1, 2, 3, 4)


def fit(clips: Sequence[Clip], steps: int, rng: Generator) -> dict[str, Array]:
    """The network's weights."""
    weights = {}
    for name, (inputs, outputs) in LAYERS.items():
        gain = 2 if name in ("patch", "group", "frame") else 0.2
        initial = rng.normal(0, (gain / inputs) ** 0.5, (inputs, outputs))
        weights[f"{name}.weight"] = torch.tensor(initial, dtype=torch.float32, requires_grad=True)
        weights[f"{name}.bias"] = torch.zeros(outputs, requires_grad=True)
    matrices = {name: each for name, each in weights.items() if each.shape[1:] > (1,)}
    others = [each for name, each in weights.items() if name not in matrices]
    # Muon needs several times fewer steps than Adam, but is only for matrices.
    optimisers = [
        torch.optim.Muon(
            matrices.values(), _LEARNING_RATE, _WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"
        ),
        torch.optim.AdamW(others, _LEARNING_RATE, weight_decay=0),
    ]
    scenes, losses = Scenes(clips, rng), []
    for step in range(steps):
        frames = rng.choice(_SCENE_FRAMES)
        batch = [scenes.draw(frames) for _ in range(_BATCH_FRAMES // frames)]
        inputs = torch.from_numpy(np.stack([patches(spectra) for spectra, _ in batch]))
        labels = torch.from_numpy(np.stack([labels[::STRIDE] for _, labels in batch]))
        known = labels != UNSURE
        loss = torch.nn.functional.binary_cross_entropy_with_logits(
            forward(inputs, weights, torch)[known], labels[known].float()
        )
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min(
                (step + 1) / 50, 1 - step / steps
            )
            optimiser.step()
            optimiser.zero_grad()
        losses.append(loss.item())
        if not (step + 1) % 500:
            print(f"step {step + 1}: loss {np.mean(losses[-500:]):.4f}", file=sys.stderr)
    return {name: each.detach().numpy() for name, each in weights.items()}


def passing(clips: Sequence[Clip], weights: Mapping[str, Array], rng: Generator) -> pd.DataFrame:
    """The percentage of each kind of clip that counts as speech, for each threshold of sureness."""
    music = [clip for clip in clips if clip.kind == "music"]
    rows = []
    for clip in clips:
        versions = {clip.kind: (spectra := clip.spectra())}
        if clip.kind == "speech":
            behind = np.resize(music[rng.integers(len(music))].spectra(), spectra.shape)
            versions["speech 5 dB over music"] = spectra + behind * np.float32(10**-0.5)
            first = int(np.argmax(clip.labels == 1))
            versions["its first second"] = spectra[first : first + 50]
        for kind, version in versions.items():
            surest = sureness(speech_log_odds(version, weights)).max()
            rows.append({"kind": kind} | {each: 100 * (surest > each) for each in _THRESHOLDS})
    kinds = pd.DataFrame(rows).groupby("kind")
    return kinds.mean().round(1).assign(clips=kinds.size())
