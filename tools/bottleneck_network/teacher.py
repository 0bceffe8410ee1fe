"""What the network learns to predict: Whisper's view of each 40 ms of speech."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn.functional import gelu
from tqdm import tqdm
from transformers import WhisperModel

from spoken_lid.core.arrays import Array
from spoken_lid.systems.encoder.families.whisper.features import (
    encoded_frames,
    log_mel,
    pad,
    speech_frames,
)

TEACHER = "openai/whisper-small"
# Counted from 1. Lower layers know less of phones, and higher ones were harder to imitate.
LAYERS = (5, 7)
_COMPONENTS = 256  # of each layer
_CLIPS_FOR_COMPONENTS = 400
_PRIOR_CLIPS = 5  # shrinks the mean of a position that few clips reach


def targets(waves: Sequence[Array], dtype: torch.dtype) -> list[Array]:
    """(steps, layers × components) float16 for each wave of at most 29 s.

    Each clip's mean is taken out, as it holds the speaker and the microphone. So is each position's
    mean, as Whisper's states also say where in its window they are.
    """
    encoder = WhisperModel.from_pretrained(TEACHER, dtype=dtype).encoder
    states = [_states(encoder, wave) for wave in tqdm(waves, "Listening", disable=None)]
    sums = np.zeros(max(states, key=len).shape, np.float32)
    counts = np.full((len(sums), 1, 1), _PRIOR_CLIPS, np.float32)
    for own in states:
        sums[: len(own)] += _centred(own)
        counts[: len(own)] += 1
    position_means = sums / counts

    def content(own: Array) -> Array:
        return _centred(own - position_means[: len(own)]).swapaxes(0, 1)

    sample = states[:: max(1, len(states) // _CLIPS_FOR_COMPONENTS)]
    projections = []
    for layer in np.concatenate([content(own) for own in sample], axis=1):
        spreads = layer.std(axis=0)
        projections.append(half_whitening(layer / spreads, _COMPONENTS) / spreads[:, None])
    return [np.hstack(content(own) @ projections).astype(np.float16) for own in states]


def half_whitening(frames: Array, count: int) -> Array:
    """(values, count) leading principal axes, scaled so that the variances become their roots.

    Unscaled, a few directions would rule, and fully whitened, the noisy ones would.
    """
    variances, axes = np.linalg.eigh(np.cov(frames.T))
    spreads, axes = np.sqrt(variances[::-1][:count]), axes[:, ::-1][:, :count]
    return (axes / np.sqrt(spreads * spreads.mean())).astype(np.float32)


@torch.inference_mode()
def _states(encoder: torch.nn.Module, wave: Array) -> Array:
    """(steps, layers, width) what the feed-forward blocks of `LAYERS` are given, in float16."""
    speech, config = speech_frames(wave), encoder.config
    frames = encoded_frames(speech, config.max_source_positions)
    features = torch.tensor(log_mel(pad([wave], frames), config.num_mel_bins), dtype=encoder.dtype)
    state = gelu(encoder.conv2(gelu(encoder.conv1(features)))).mT[:, :frames]
    state, kept = state + encoder.embed_positions.weight[:frames], []
    for number, layer in enumerate(encoder.layers[: max(LAYERS)], 1):
        state = state + layer.self_attn(layer.self_attn_layer_norm(state))[0]
        normed = layer.final_layer_norm(state)
        if number in LAYERS:
            kept.append(normed[0, : speech // 2 * 2].float())
        if number < max(LAYERS):
            state = state + layer.fc2(gelu(layer.fc1(normed)))
    return torch.stack(kept, dim=1).unflatten(0, (-1, 2)).mean(dim=1).half().numpy()


def _centred(states: Array) -> Array:
    return states - states.mean(axis=0, dtype=np.float32)
