"""The network that tells speech from other sound. `python -m tools.speech_detector` trains it.

Its first layer looks at small patches of the spectrogram, the same way at every frequency, so it
sees whether harmonics glide or hold still whatever their pitch. Dilated convolutions in time then
gather 1.3 s to either side.

A second set of weights hears whether a faint voice talks on under the speaker.
`python -m tools.speech_detector.overlap` trains that.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from numpy.lib.stride_tricks import sliding_window_view

from spoken_lid.audio.frames import FRAME_RATE, slide
from spoken_lid.core.arrays import Array

WEIGHTS_PATH = Path(__file__).with_name("speech_detector.safetensors")
OVERLAP_PATH = WEIGHTS_PATH.with_name("speech_overlap.safetensors")
Weights = Mapping[str, Array]
STRIDE = 2
"""Frames for each step of the network."""

_PATCH = (5, 8)  # frames and bins
_PATCH_STRIDE_BINS = 4
_GROUPS = 9  # of four neighbouring patches
_DILATIONS = (1, 2, 4, 8, 16)
WIDTH = 64
_FLOOR = 3e-7  # 65 dB under the loudest frame within a second
_OVERLAP_FLOOR = 1e-4  # 40 dB under the faint voice


class LogOdds(NamedTuple):
    """The network's outputs, each (frames,)."""

    speech: Array
    singing: Array
    distant: Array
    """That the speech comes from across a room. It means nothing where nobody speaks."""


LAYERS = {
    "patch": (_PATCH[0] * _PATCH[1], 24),
    "group": (4 * 24, 32),
    "frame": (_GROUPS * 32, WIDTH),
    **{f"context{dilation}": (3 * WIDTH, WIDTH) for dilation in _DILATIONS},
    "output": (WIDTH, len(LogOdds._fields)),
}
"""Each layer's inputs and outputs."""


def log_odds(spectra: Array, weights: Weights | None = None) -> LogOdds:
    """What the network hears in (frames, bins) power spectra."""
    steps = forward(patches(spectra)[None], weights or _load(WEIGHTS_PATH), np)[0]
    return LogOdds(*steps.repeat(STRIDE, axis=0)[: len(spectra)].T)


def overlap_log_odds(spectra: Array, voice: Array) -> float:
    """That a voice, given alone, talks on under the speaker. Both are (frames, bins) spectra."""
    return float(forward(overlap_patches(spectra, voice)[None], _load(OVERLAP_PATH), np).mean())


def patches(spectra: Array) -> Array:
    """(frames, bins) power spectra to the network's input, (steps, patches, values)."""
    loudest = slide(np.maximum, spectra.sum(axis=1), FRAME_RATE)[:, None]
    levels = np.log(spectra / (loudest + np.float32(1e-30)) + np.float32(_FLOOR))
    return _cut_up(levels / 3 + 3)  # to about zero mean and unit spread


def overlap_patches(spectra: Array, voice: Array) -> Array:
    """Like `patches`, but relative to the voice's usual spectrum, which shows where to listen."""
    floor = voice.mean() * np.float32(_OVERLAP_FLOOR) + np.float32(1e-30)
    return _cut_up((np.log(spectra + floor) - np.log(voice + floor).mean(axis=0)) / 3 - 1)


def _cut_up(levels: Array) -> Array:
    padded = np.concatenate([levels[:1], levels[:1], levels, levels[-1:], levels[-1:]])
    windows = sliding_window_view(padded, _PATCH)[::STRIDE, ::_PATCH_STRIDE_BINS]
    return windows.reshape(*windows.shape[:2], -1)


def forward(inputs: Any, weights: Mapping[str, Any], xp: Any) -> Any:
    """(clips, steps, patches, values) to (clips, steps, outputs). ``xp`` is NumPy or PyTorch."""
    clips, steps = inputs.shape[:2]

    def layer(name: str, values: Any) -> Any:
        outputs = values.reshape(-1, LAYERS[name][0]) @ weights[f"{name}.weight"]
        outputs += weights[f"{name}.bias"]
        if name != "output":
            outputs = np.maximum(outputs, 0, out=outputs) if xp is np else outputs.relu_()
        return outputs.reshape(clips, steps, -1)

    hidden = layer("frame", layer("group", layer("patch", inputs)))
    for dilation in _DILATIONS:
        edge = xp.zeros((clips, dilation, WIDTH), dtype=hidden.dtype)
        padded = xp.concatenate([edge, hidden, edge], axis=1)
        around = xp.concatenate([padded[:, :steps], hidden, padded[:, -steps:]], axis=2)
        hidden = hidden + layer(f"context{dilation}", around)
    return layer("output", hidden)


@cache
def _load(path: Path) -> dict[str, Array]:
    stored = safetensors.numpy.load_file(path)
    return {name: values.astype(np.float32) for name, values in stored.items()}
