"""Training the network by least squares, and ordering its outputs."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator

from spoken_lid.core.arrays import Array
from spoken_lid.parameters.bottleneck import MAX_DIMENSIONS
from spoken_lid.systems.bottleneck.network import GROUPS, PATCH, TAPS, features, forward
from tools.bottleneck_network.examples import ROWS, STEPS, Clip, batches
from tools.bottleneck_network.teacher import half_whitening

_BLOCKS, _WIDTH, _HIDDEN = 8, 256, 512
_PATCH_OUTPUTS, _GROUP_OUTPUTS = 48, 64
_MUON_RATE, _ADAM_RATE, _WEIGHT_DECAY = 0.025, 5e-3, 0.05
_WARM_UP_UPDATES, _COOL_DOWN_SHARE = 50, 0.8
_CLIPS_FOR_AXES = 600


def fit(
    clips: Sequence[Clip], epochs: float, dtype: torch.dtype, rng: Generator
) -> dict[str, Array]:
    """The network's weights. It computes in ``dtype`` while it learns."""
    initial = _initial_weights(clips[0].targets.shape[1], rng)
    weights = {k: torch.tensor(v, dtype=torch.float32).requires_grad_() for k, v in initial.items()}
    large = {
        name: each for name, each in weights.items() if min(each.shape) >= 64 and each.ndim > 1
    }
    # Muon needs several times fewer updates than Adam, but is only for matrices.
    optimisers = [
        torch.optim.Muon(large.values(), _MUON_RATE, _WEIGHT_DECAY),
        torch.optim.Adam(
            [v for k, v in weights.items() if k not in large], _ADAM_RATE, (0.9, 0.98)
        ),
    ]
    an_epoch = math.ceil(sum(len(clip.targets) for clip in clips) / (ROWS * STEPS))
    updates, losses = math.ceil(epochs * an_epoch), []
    for update, batch in zip(range(updates), batches(clips, rng), strict=False):
        inputs, targets = map(torch.from_numpy, batch)
        outputs = forward(inputs.to(dtype), {k: v.to(dtype) for k, v in weights.items()}, torch)
        loss = torch.nn.functional.mse_loss(outputs.float(), targets)
        loss.backward()
        rate = min((update + 1) / _WARM_UP_UPDATES, 1, (1 - update / updates) / _COOL_DOWN_SHARE)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = optimiser.defaults["lr"] * rate
            optimiser.step()
            optimiser.zero_grad()
        losses.append(loss.item())
        if len(losses) % an_epoch == 0:
            error = np.mean(losses[-an_epoch:])
            print(f"epoch {len(losses) // an_epoch}: squared error {error:.4f}", flush=True)
    return _on_principal_axes({k: v.detach().numpy() for k, v in weights.items()}, clips)


def _initial_weights(outputs: int, rng: Generator) -> dict[str, Array]:
    shapes = {
        "patch": (math.prod(PATCH), _PATCH_OUTPUTS),
        "group": (4 * _PATCH_OUTPUTS, _GROUP_OUTPUTS),
        "step": (GROUPS * _GROUP_OUTPUTS, _WIDTH),
        **{f"up{block}": (_WIDTH, _HIDDEN) for block in range(_BLOCKS)},
        **{f"down{block}": (_HIDDEN, _WIDTH) for block in range(_BLOCKS)},
        "output": (_WIDTH, outputs),
    }
    weights = {f"mix{block}": rng.normal(0, 0.4, (TAPS, _WIDTH)) for block in range(_BLOCKS)}
    for name, shape in shapes.items():
        gain = 0.3 if name.startswith(("down", "output")) else 1
        weights[f"{name}.weight"] = rng.normal(0, gain / shape[0] ** 0.5, shape)
        weights[f"{name}.bias"] = np.zeros(shape[1])
    return weights


def _on_principal_axes(weights: dict[str, Array], clips: Sequence[Clip]) -> dict[str, Array]:
    """The same network with its outputs in order of importance, so that any first few can serve."""
    sample = clips[:: max(1, len(clips) // _CLIPS_FOR_AXES)]
    frames = np.concatenate([features(clip.samples, weights) for clip in sample])
    axes = half_whitening(frames, MAX_DIMENSIONS)
    return weights | {name: weights[name] @ axes for name in ("output.weight", "output.bias")}
