"""The network that turns speech into phonetic features.

`python -m tools.bottleneck_network` trains it to imitate middle layers of Whisper's encoder. Its
first layers look at small patches of the spectrogram. Residual blocks then gather the context,
each mixing five neighbouring steps and passing the result through a hidden layer.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spoken_lid.core.arrays import Array
from spoken_lid.features.spectra import band_energies, mel_triangles

WEIGHTS_PATH = Path(__file__).with_name("network.safetensors")
SAMPLE_RATE = 16_000
HOP = 160
BANDS = 64
STRIDE = 4
"""Frames for each step of the network, which makes a step 40 ms."""
HERTZ = np.linspace(0, SAMPLE_RATE / 2, 257)
TAPS = 5
PATCH = (4, 8)  # frames and bands; neighbouring patches overlap by half
GROUPS = 8  # in a step, each of two by two patches

_WINDOW = np.hanning(400).astype(np.float32)
_PRE_EMPHASIS = np.float32(0.97)
_FLOOR = np.float32(1e-4)  # of the mean power


def mel_bank(warp: float = 1.0) -> Array:
    """(FFT bins, bands) triangles, on a frequency axis that is stretched by ``warp``."""
    return mel_triangles(HERTZ * warp, count=BANDS, low_hz=60, high_hz=7600)


BANK = mel_bank()


def mel_powers(samples: Array, *, hop: int = HOP, bank: Array = BANK) -> Array:
    """(frames, bands) of samples at `SAMPLE_RATE`. There are at least `STRIDE` frames."""
    padded = np.pad(samples, (len(_WINDOW) // 2, len(_WINDOW) // 2 + STRIDE * hop))
    emphasised = padded[1:] - _PRE_EMPHASIS * padded[:-1]
    powers = band_energies(emphasised, window=_WINDOW, hop=hop, bands=bank)
    return powers[: max(STRIDE, len(samples) // hop)]


def levels(powers: Array) -> Array:
    """(frames, bands) log powers less each band's mean, which takes out a microphone's colour."""
    logs = np.log(powers + _FLOOR * powers.mean() + np.float32(1e-20))
    return (logs - logs.mean(axis=0)) / 2


def patches(spectrogram: Array) -> Array:
    """The network's input, (steps, groups, 4 patches, values), from (frames, bands) levels."""
    steps = len(spectrogram) // STRIDE
    padded = np.pad(spectrogram[: steps * STRIDE], ((1, 1), (2, 2)), mode="edge")
    windows = sliding_window_view(padded, PATCH)[:: PATCH[0] // 2, :: PATCH[1] // 2]
    return windows.reshape(steps, 2, GROUPS, 2, -1).swapaxes(1, 2).reshape(steps, GROUPS, 4, -1)


def features(samples: Array, weights: Mapping[str, Array]) -> Array:
    """(steps, outputs) for samples at `SAMPLE_RATE`, less their mean."""
    outputs = forward(patches(levels(mel_powers(samples)))[None], weights, np)[0]
    return outputs - outputs.mean(axis=0)


def forward(inputs: Any, weights: Mapping[str, Any], xp: Any) -> Any:
    """(clips, steps, ...) patches to (clips, steps, outputs). ``xp`` is NumPy or PyTorch."""
    clips, steps = inputs.shape[:2]

    def linear(name: str, values: Any) -> Any:
        matrix = weights[f"{name}.weight"]
        outputs = values.reshape(-1, len(matrix)) @ matrix
        outputs += weights[f"{name}.bias"]
        return outputs

    def relu(values: Any) -> Any:
        return np.maximum(values, 0, out=values) if xp is np else values.relu_()

    def normalised(values: Any) -> Any:
        return values * ((values * values).mean(axis=-1, keepdims=True) + 1e-5) ** -0.5

    state = linear("step", relu(linear("group", relu(linear("patch", inputs)))))
    state = state.reshape(clips, steps, -1)
    edge = xp.zeros((clips, TAPS // 2, state.shape[2]), dtype=state.dtype)
    for block in range(sum(name.startswith("mix") for name in weights)):
        padded, taps = xp.concatenate([edge, state, edge], axis=1), weights[f"mix{block}"]
        mixed = padded[:, :steps] * taps[0]
        for tap in range(1, TAPS):
            mixed += padded[:, tap : tap + steps] * taps[tap]
        hidden = relu(linear(f"up{block}", normalised(mixed)))
        state = state + linear(f"down{block}", hidden).reshape(state.shape)
    return linear("output", normalised(state)).reshape(clips, steps, -1)
