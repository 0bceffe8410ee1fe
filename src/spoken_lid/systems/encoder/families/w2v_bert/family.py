"""The conformer, and the names of its weights."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from spoken_lid.core.arrays import Array, DeviceArray
from spoken_lid.errors import ModelError
from spoken_lid.systems.encoder.engines.operations import Operations, Tensor
from spoken_lid.systems.encoder.families.w2v_bert.features import BINS, count_steps, filter_banks
from spoken_lid.systems.encoder.family import DefinedFamily
from spoken_lid.systems.encoder.files import EncoderFiles
from spoken_lid.systems.encoder.network import Pooling

# transformers can build other variants, which the definition below is not.
_REQUIRED = {
    "position_embeddings_type": "relative_key",
    "hidden_act": "swish",
    "layer_norm_eps": 1e-5,
    "feature_projection_input_dim": 2 * BINS,
}


class W2vBert(DefinedFamily):
    version = 1
    prefix = "wav2vec2_bert."
    statistics = ("mean", "deviation", "peaks", "spread", "attention")
    default_depth = 10  # later layers tell languages apart no better
    window_seconds = 10  # attention costs the square of this

    def __init__(self, files: EncoderFiles) -> None:
        super().__init__(files)
        for key, value in _REQUIRED.items():
            if self.config.get(key, value) != value:
                raise ModelError(f"{files.name}: spoken-lid runs w2v-BERT only with {key}={value}")

    def default_pooling(self, depth: int) -> Pooling:
        """Across collections, further layers and statistics added nothing to these."""
        return {"peaks": [depth], "spread": [depth]}

    def part_of(self, name: str) -> str | None:
        return "input" if name.startswith("feature_projection.") else None

    def weight(self, name: str, read: Callable[[str], Array]) -> Array | None:
        if ".linear_qkv." in name:
            return np.concatenate([read(name.replace("qkv", each)) for each in "qkv"])
        if ".output_dense." in name:  # each of the two feed-forward blocks is half a step
            return read(name) / 2
        if ".pointwise_conv" in name:  # one frame wide, so it is a matrix product
            return None if name.endswith(".bias") else read(name)[..., 0]
        if ".distance_embedding." in name:
            vectors = read(name)
            return vectors.T / vectors.shape[1] ** 0.5
        return read(name)

    def frames(self, wave: Array) -> tuple[int, int]:
        frames = count_steps(wave) // 2
        return frames, frames

    def features(self, waves: Sequence[Array], xp: Any, device: str) -> DeviceArray:
        return filter_banks(waves, xp, device)

    def define(self, ops: Operations, features: Tensor, depth: int, decoder: bool) -> list[Tensor]:
        normed = ops.norm(features, "feature_projection.layer_norm")
        state = ops.linear(normed, "feature_projection.projection", exact=True)
        for index in range(depth):
            layer = f"encoder.layers.{index}"
            state, _ = _feed_forward(ops, state, f"{layer}.ffn1")
            attended = self._attend(ops, state, f"{layer}.self_attn")
            state = state + ops.linear(attended, f"{layer}.self_attn.linear_out")
            state = state + _convolve(ops, state, f"{layer}.conv_module")
            state, units = _feed_forward(ops, state, f"{layer}.ffn2")
            state = ops.norm(state, f"{layer}.final_layer_norm")
            ops.pool(index + 1, output=state, units=units, attended=attended)
        return []

    def _attend(self, ops: Operations, state: Tensor, name: str) -> Tensor:
        heads = self.config["num_attention_heads"]
        reach = (self.config[f"{side}_max_position_embeddings"] for side in ("left", "right"))
        normed = ops.norm(state, f"{name}_layer_norm")
        queries, keys, values = ops.split(ops.linear(normed, f"{name}.linear_qkv"), 3)
        bias = ops.distance_scores(queries, f"{name}.distance_embedding.weight", heads, *reach)
        return ops.attend(queries, keys, values, heads, bias)


def _feed_forward(ops: Operations, state: Tensor, name: str) -> tuple[Tensor, Tensor]:
    """The next state, and the hidden units before their nonlinearity."""
    units = ops.linear(ops.norm(state, f"{name}_layer_norm"), f"{name}.intermediate_dense")
    return state + ops.linear_after("swish", units, f"{name}.output_dense"), units


def _convolve(ops: Operations, state: Tensor, name: str) -> Tensor:
    normed = ops.norm(state, f"{name}.layer_norm")
    values, gates = ops.split(ops.linear(normed, f"{name}.pointwise_conv1"), 2)
    gated = values * ops.activate(gates, "sigmoid")
    mixed = ops.causal_depthwise(gated, f"{name}.depthwise_conv.weight")
    normed = ops.norm(mixed, f"{name}.depthwise_layer_norm")
    return ops.linear_after("swish", normed, f"{name}.pointwise_conv2")
