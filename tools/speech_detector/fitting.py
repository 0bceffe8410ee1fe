"""Training the network, and measuring it on the speakers and pieces that were held out."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import safetensors.numpy
import torch
from numpy.random import Generator

from spoken_lid.audio.detection import choose_speech, cues_of
from spoken_lid.audio.network import LAYERS, STRIDE, WIDTH, Weights, forward, patches
from spoken_lid.core.arrays import Array
from tools.speech_detector.clips import UNSURE, Clip
from tools.speech_detector.scenes import Scenes

_BATCH_FRAMES = 4800
_SCENE_FRAMES = (30, 50, 100, 150, 150, 200, 200, 300)
_LEARNING_RATE = 6e-3
_WEIGHT_DECAY = 0.1
_IMPORTANCE = (3, 0.4, 0.3)  # of each output, in the order of `LogOdds`


def fit(clips: Sequence[Clip], steps: int, rng: Generator) -> dict[str, Array]:
    """The network's weights."""
    weights, scenes = initial_weights(len(_IMPORTANCE), rng), Scenes(clips, rng)

    def draw(frames: int) -> tuple[Array, Array]:
        spectra, labels = scenes.draw(frames)
        return patches(spectra), labels[::STRIDE]

    return optimise(weights, draw, _IMPORTANCE, steps, rng)


def initial_weights(output_count: int, rng: Generator) -> dict[str, torch.Tensor]:
    weights = {}
    for name, (inputs, outputs) in (LAYERS | {"output": (WIDTH, output_count)}).items():
        gain = 2 if name in ("patch", "group", "frame") else 0.2
        initial = rng.normal(0, (gain / inputs) ** 0.5, (inputs, outputs))
        weights[f"{name}.weight"] = torch.tensor(initial, dtype=torch.float32, requires_grad=True)
        weights[f"{name}.bias"] = torch.zeros(outputs, requires_grad=True)
    return weights


def optimise(
    weights: dict[str, torch.Tensor],
    draw: Callable[[int], tuple[Array, Array]],
    importance: Sequence[float],
    steps: int,
    rng: Generator,
) -> dict[str, Array]:
    """The weights, trained. ``draw`` gives the patches and labels of a scene of so many frames."""
    matrices = {
        name: each for name, each in weights.items() if each.ndim == 2 and "output" not in name
    }
    others = [each for name, each in weights.items() if name not in matrices]
    # Muon needs several times fewer steps than Adam, but is only for matrices.
    optimisers = [
        torch.optim.Muon(
            matrices.values(), _LEARNING_RATE, _WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"
        ),
        torch.optim.AdamW(others, _LEARNING_RATE, weight_decay=0),
    ]
    losses = []
    for step in range(steps):
        frames = rng.choice(_SCENE_FRAMES)
        batch = [draw(frames) for _ in range(_BATCH_FRAMES // frames)]
        inputs, labels = (torch.from_numpy(np.stack(each)) for each in zip(*batch, strict=True))
        # Half the precision takes half the time, on a processor that has bfloat16.
        halves = {name: each.bfloat16() for name, each in weights.items()}
        outputs = forward(inputs.bfloat16(), halves, torch).float()
        loss = torch.nn.functional.binary_cross_entropy_with_logits(
            outputs, labels.float(), (labels != UNSURE) * torch.tensor(importance)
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


def save(weights: Weights, path: Path) -> None:
    halves = {name: values.astype(np.float16) for name, values in weights.items()}
    path.write_bytes(safetensors.numpy.save(halves))


def passing(clips: Sequence[Clip], weights: Weights, rng: Generator) -> pd.DataFrame:
    """The percentage of each kind of clip in which speech is found."""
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
            found = choose_speech(cues_of(version, weights), margin_seconds=0, pause_seconds=0)
            rows.append({"kind": kind, "percent": 100 * found.any()})
    kinds = pd.DataFrame(rows).groupby("kind")
    return kinds.mean().round(1).assign(clips=kinds.size())
