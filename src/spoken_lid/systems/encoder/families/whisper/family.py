"""Whisper's encoder and the first step of its decoder, and the names of their weights."""

import re
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from spoken_lid.core.arrays import Array, DeviceArray
from spoken_lid.stages import Scorer
from spoken_lid.systems.encoder.engines.operations import Operations, Tensor
from spoken_lid.systems.encoder.families.whisper.features import (
    encoded_frames,
    log_mel,
    pad,
    speech_frames,
)
from spoken_lid.systems.encoder.families.whisper.scores import WhisperScores
from spoken_lid.systems.encoder.family import DefinedFamily
from spoken_lid.systems.encoder.files import EncoderFiles, Tensors

_LANGUAGE_TOKEN = re.compile(r"<\|[a-z]{2,3}\|>")
_ENGLISH_TOKENS = 51864  # the vocabulary of an English-only Whisper
_TOKENS, _POSITIONS = "decoder.embed_tokens.weight", "decoder.embed_positions.weight"


class Whisper(DefinedFamily):
    version = 2
    prefix = "model."
    depth_key = "encoder_layers"
    settings_files = ("generation_config.json", "added_tokens.json", "tokenizer.json")
    scorers: ClassVar[dict[str, Callable[[], Scorer]]] = {"whisper": WhisperScores}

    def __init__(self, files: EncoderFiles) -> None:
        super().__init__(files)
        heads = self.config.get("architectures") or []
        self.has_decoder = "WhisperForAudioClassification" not in heads
        generation = files.json("generation_config.json")
        large = self.config.get("vocab_size", 0) > _ENGLISH_TOKENS
        self._multilingual = generation.get("is_multilingual", large)
        tokens = generation.get("lang_to_id") or {}
        if not tokens and self._multilingual:
            # Many fine-tuned models lack that list, but their tokenizer still has the tokens.
            added = files.json("added_tokens.json") or {
                each["content"]: each["id"]
                for each in files.json("tokenizer.json").get("added_tokens", [])
            }
            tokens = {x: added[x] for x in sorted(added) if _LANGUAGE_TOKEN.fullmatch(x)}
        self.languages = {name.strip("<|>"): token for name, token in tokens.items()}

    def lacks_settings(self) -> bool:
        return self.has_decoder and self._multilingual and not self.languages

    def part_of(self, name: str) -> str | None:
        if name.startswith(("decoder.", "encoder.layer_norm.")):
            return None if re.search(r"self_attn\.[qk]_proj", name) else "decoder"
        return "input" if name.startswith("encoder.") else None

    def split(self, tensors: Tensors) -> dict[str, Tensors]:
        """Of 50,000 tokens, only the start and the languages are needed."""
        parts = super().split(tensors)
        for name, rows in ((_TOKENS, self._tokens()), (_POSITIONS, range(1))):
            if name in parts.get("decoder", {}):
                parts["decoder"][name] = parts["decoder"][name].rows(rows)
        return parts

    def _tokens(self) -> range:
        tokens = [self.config["decoder_start_token_id"], *self.languages.values()]
        return range(min(tokens), max(tokens) + 1)

    def weight(self, name: str, read: Callable[[str], Array]) -> Array | None:
        heads, width = self.config["decoder_attention_heads"], self.config["d_model"]
        if name.endswith("k_proj.bias"):
            return None
        if name == "decoder.start":
            row = self._tokens().index(self.config["decoder_start_token_id"])
            return read(_TOKENS)[row] + read(_POSITIONS)[None]
        if name == "decoder.languages":
            return read(_TOKENS)[[self._tokens().index(x) for x in self.languages.values()]].T
        if name == "decoder.heads":
            return np.eye(heads, dtype=np.float32).repeat(width // heads, axis=1)
        if name == "decoder.all_heads":
            return np.ones((1, heads), np.float32)
        if name.endswith("encoder_attn.k_proj.weight"):
            # It projects queries here. Attention then scales by the whole width, not by a head's.
            return np.ascontiguousarray(read(name).T * heads**0.5)
        return read(name)

    def frames(self, wave: Array) -> tuple[int, int]:
        speech = speech_frames(wave)
        return speech, encoded_frames(speech, self.config["max_source_positions"])

    def features(self, waves: Sequence[Array], xp: Any, device: str) -> DeviceArray:
        padded = pad(waves, max(self.frames(wave)[1] for wave in waves))
        return log_mel(xp.asarray(padded, device=device), self.config["num_mel_bins"], xp)

    def define(self, ops: Operations, features: Tensor, depth: int, decoder: bool) -> list[Tensor]:
        state = ops.activate(ops.convolve(features, "encoder.conv1", 1), "gelu")
        state = ops.activate(ops.convolve(state, "encoder.conv2", 2), "gelu")
        state = ops.add_positions(state, "encoder.embed_positions.weight")
        for index in range(depth):
            layer = f"encoder.layers.{index}"
            normed = ops.norm(state, f"{layer}.self_attn_layer_norm")
            queries, keys, values = (
                ops.linear(normed, f"{layer}.self_attn.{x}_proj") for x in "qkv"
            )
            attended = ops.attend(queries, keys, values, self.config["encoder_attention_heads"])
            state = state + ops.linear(attended, f"{layer}.self_attn.out_proj")
            units = _units(ops, state, layer)
            ops.pool(index + 1, units=units, attended=attended)
            if decoder or index + 1 < depth:
                state = state + ops.linear_after("gelu", units, f"{layer}.fc2")
        return self._decode(ops, ops.norm(state, "encoder.layer_norm")) if decoder else []

    def _decode(self, ops: Operations, encoded: Tensor) -> list[Tensor]:
        """The step that follows the start token, where Whisper names the language."""
        outputs, state = [], ops.constant("decoder.start")
        for index in range(self.config["decoder_layers"]):
            layer = f"decoder.layers.{index}"
            # A lone token attends to itself, whatever its query and key.
            normed = ops.norm(state, f"{layer}.self_attn_layer_norm")
            values = ops.linear(normed, f"{layer}.self_attn.v_proj")
            state = state + ops.linear(values, f"{layer}.self_attn.out_proj")
            outputs.append(_cross_attention(ops, state, f"{layer}.encoder_attn", encoded))
            state = state + ops.linear(outputs[-1], f"{layer}.encoder_attn.out_proj")
            state = state + ops.linear_after("gelu", _units(ops, state, layer), f"{layer}.fc2")
        last = ops.norm(state, "decoder.layer_norm")
        return [*outputs, last, last @ ops.constant("decoder.languages")]

    def decoder_record(self, outputs: list[Array]) -> dict[str, Array]:
        """``decoder`` (clips, layers + 1, width), and the log-probabilities ``languages``."""
        logits = outputs[-1][:, 0]
        return {
            "decoder": np.concatenate(outputs[:-1], axis=1),
            "languages": logits - np.logaddexp.reduce(logits, axis=1, keepdims=True),
        }


def _units(ops: Operations, state: Tensor, layer: str) -> Tensor:
    """The feed-forward block's hidden units, before their nonlinearity."""
    return ops.linear(ops.norm(state, f"{layer}.final_layer_norm"), f"{layer}.fc1")


def _cross_attention(ops: Operations, state: Tensor, name: str, encoded: Tensor) -> Tensor:
    """With one query, it is far cheaper to project that than every frame's key and value.

    Each head's part of the query is carried back into the space of the frames, and only the
    mean of the frames that it attends to is made into a value.
    """
    heads = ops.constant("decoder.heads")
    query = ops.linear(ops.norm(state, f"{name}_layer_norm"), f"{name}.q_proj")
    probes = ops.linear(query * heads, f"{name}.k_proj")
    # The encoder's output has a few huge channels, beside which 8 bits would lose the rest.
    values = ops.linear(ops.attend(probes, encoded, encoded, 1), f"{name}.v_proj", exact=True)
    return ops.constant("decoder.all_heads") @ (values * heads)
