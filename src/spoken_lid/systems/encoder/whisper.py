"""Whisper's network, defined once over operations that ONNX Runtime and PyTorch each supply."""

from typing import Any, Protocol

import numpy as np
import safetensors

from spoken_lid.core.arrays import Array
from spoken_lid.errors import ModelError
from spoken_lid.systems.encoder.checkpoint import EncoderFiles, language_tokens

Tensor = Any
"""(clips, frames, width) on an engine, with the operators +, * and @."""


class Operations(Protocol):
    """What an engine supplies for a batch of clips. A ``name`` is a module's in `Weights`."""

    def constant(self, name: str) -> Tensor: ...
    def gelu(self, inputs: Tensor) -> Tensor: ...
    def norm(self, inputs: Tensor, name: str) -> Tensor: ...
    def linear(self, inputs: Tensor, name: str) -> Tensor: ...

    def after_gelu(self, inputs: Tensor, name: str) -> Tensor:
        """`linear` of `gelu`. In a few frames, these inputs are hundreds of times the usual."""

    def convolve(self, inputs: Tensor, name: str, stride: int) -> Tensor:
        """Over (clips, channels, steps), with a step of zeros at each end."""

    def place(self, inputs: Tensor, name: str) -> Tensor:
        """The frames of (clips, width, frames + 1), each plus the embedding of its position."""

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, heads: int) -> Tensor:
        """Scaled dot-product attention to each clip's own frames."""

    def pool(self, layer: int, attended: Tensor, units: Tensor) -> None:
        """Keep the statistics of an encoder layer over each clip's speech."""


class Whisper:
    """The first ``depth`` encoder layers and, with ``decoder``, the decoder's first step."""

    def __init__(self, ops: Operations, config: dict[str, Any], depth: int, decoder: bool) -> None:
        self.ops, self.config, self.depth, self.decoder = ops, config, depth, decoder

    def __call__(self, log_mel: Tensor) -> list[Tensor]:
        """Pool the encoder, and return what `decoder_record` takes: nothing without a decoder."""
        ops = self.ops
        state = ops.gelu(ops.convolve(log_mel, "encoder.conv1", 1))
        state = ops.gelu(ops.convolve(state, "encoder.conv2", 2))
        state = ops.place(state, "encoder.embed_positions.weight")
        for index in range(self.depth):
            layer = f"encoder.layers.{index}"
            attended = self._self_attention(state, f"{layer}.self_attn")
            state = state + ops.linear(attended, f"{layer}.self_attn.out_proj")
            units = self._units(state, layer)
            ops.pool(index, attended, units)
            if self.decoder or index + 1 < self.depth:
                state = state + ops.after_gelu(units, f"{layer}.fc2")
        return self._decode(ops.norm(state, "encoder.layer_norm")) if self.decoder else []

    def _self_attention(self, state: Tensor, name: str) -> Tensor:
        normed = self.ops.norm(state, f"{name}_layer_norm")
        queries, keys, values = (self.ops.linear(normed, f"{name}.{x}_proj") for x in "qkv")
        return self.ops.attend(queries, keys, values, self.config["encoder_attention_heads"])

    def _units(self, state: Tensor, layer: str) -> Tensor:
        """The feed-forward block's hidden units, before their nonlinearity."""
        return self.ops.linear(self.ops.norm(state, f"{layer}.final_layer_norm"), f"{layer}.fc1")

    def _decode(self, encoded: Tensor) -> list[Tensor]:
        """The step that follows the start token, where Whisper names the language."""
        ops, outputs = self.ops, []
        state = ops.constant("decoder.start")
        for index in range(self.config["decoder_layers"]):
            layer = f"decoder.layers.{index}"
            # A lone token attends to itself, whatever its query and key.
            normed = ops.norm(state, f"{layer}.self_attn_layer_norm")
            values = ops.linear(normed, f"{layer}.self_attn.v_proj")
            state = state + ops.linear(values, f"{layer}.self_attn.out_proj")
            outputs.append(self._cross_attention(state, f"{layer}.encoder_attn", encoded))
            state = state + ops.linear(outputs[-1], f"{layer}.encoder_attn.out_proj")
            state = state + ops.after_gelu(self._units(state, layer), f"{layer}.fc2")
        last = ops.norm(state, "decoder.layer_norm")
        return [*outputs, last, last @ ops.constant("decoder.languages")]

    def _cross_attention(self, state: Tensor, name: str, encoded: Tensor) -> Tensor:
        """With one query, it is far cheaper to project that than every frame's key and value.

        Each head's part of the query is carried back into the space of the frames, and only the
        mean of the frames that it attends to is made into a value.
        """
        ops, heads = self.ops, self.ops.constant("decoder.heads")
        query = ops.linear(ops.norm(state, f"{name}_layer_norm"), f"{name}.q_proj")
        probes = ops.linear(query * heads, f"{name}.k_proj")
        values = ops.linear(ops.attend(probes, encoded, encoded, 1), f"{name}.v_proj")
        return ops.constant("decoder.all_heads") @ (values * heads)


def decoder_record(outputs: list[Array]) -> dict[str, Array]:
    """``decoder`` (clips, layers + 1, width) and ``languages`` from what `Whisper` returns."""
    if not outputs:
        return {}
    logits = outputs[-1][:, 0]
    return {
        "decoder": np.concatenate(outputs[:-1], axis=1),
        "languages": logits - np.logaddexp.reduce(logits, axis=1, keepdims=True),
    }


class Weights:
    """The publisher's tensors in float32, read one at a time, and some that follow from them."""

    def __init__(self, files: EncoderFiles) -> None:
        import ml_dtypes  # noqa: F401 (lets NumPy read bfloat16)

        self.files, self.config = files, files.json("config.json")
        self._places = {
            key.removeprefix("model."): (file, key)
            for file in (safetensors.safe_open(path, "numpy") for path in files.weights())
            for key in file.keys()  # noqa: SIM118
        }

    def __getitem__(self, name: str) -> Any:
        """An array, or None for the bias of a projection to keys, which has none."""
        if name.endswith("k_proj.bias"):
            return None
        return np.asarray(self._derive(name), np.float32, order="C")

    def _derive(self, name: str) -> Array:
        heads, width = self.config["decoder_attention_heads"], self.config["d_model"]
        if name == "decoder.start":
            token = self._read("decoder.embed_tokens.weight")[self.config["decoder_start_token_id"]]
            return token + self["decoder.embed_positions.weight"][None, :1]
        if name == "decoder.languages":
            tokens = list(language_tokens(self.files).values())
            return self._read("decoder.embed_tokens.weight")[tokens].T
        if name == "decoder.heads":
            return np.eye(heads).repeat(width // heads, axis=1)
        if name == "decoder.all_heads":
            return np.ones((1, heads))
        if name.endswith("encoder_attn.k_proj.weight"):
            # It projects queries here. Attention then scales by the whole width, not by a head's.
            return self._read(name).astype(np.float32).T * heads**0.5
        return self._read(name)

    def _read(self, name: str) -> Array:
        if name not in self._places:
            raise ModelError(f"{self.files.name}: the weights lack {name}; fetch them again")
        file, key = self._places[name]
        return file.get_tensor(key)
