"""Whisper's forward pass at the speech's real length, straight from its safetensors.

transformers pads every input to 30 s and takes seconds to import. Here the frames of a batch are
laid end to end, so no work goes into padding and no session can affect another.
"""

from collections.abc import Sequence

import numpy as np
import safetensors
import torch
from torch import Tensor
from torch.nn import functional

from spoken_lid.core.arrays import Array
from spoken_lid.errors import ModelError
from spoken_lid.systems.encoder.checkpoint import EncoderFiles, language_tokens
from spoken_lid.systems.encoder.network import (
    FRAME_SAMPLES,
    SAMPLE_RATE,
    UNIT_POOLS,
    Network,
    pool_mean,
)

_FFT_SIZE = 400
_HOP = 160
# Whisper was trained with silence after the speech, and knows languages better with some.
_LEAST_SILENT_FRAMES = 32
_LEAST_FRAMES = 224
# The matrix library compiles, and keeps, a kernel for every new shape.
_FRAME_STEP = 32


class Whisper(Network):
    """The first ``depth`` encoder layers and, with ``decoder``, the decoder's first step."""

    def __init__(
        self, files: EncoderFiles, depth: int, decoder: bool, dtype: torch.dtype, device: str
    ) -> None:
        super().__init__(dtype, device)
        self.config = files.json("config.json")
        self.depth, self.decoder = depth, decoder
        self.filters = torch.tensor(mel_filters(self.config["num_mel_bins"]), device=device)
        self.window = torch.hann_window(_FFT_SIZE, device=device)
        self.weights = self._read_weights(files)
        needed = [f"encoder.layers.{index}.fc2.weight" for index in range(depth)]
        needed += ["encoder.conv1.weight"] + ["decoder.embed_tokens.weight"] * decoder
        if missing := [name for name in needed if name not in self.weights]:
            raise ModelError(f"{files.name}: the weights lack {missing[0]}; fetch them again")

    def forward(self, waves: Sequence[Tensor]) -> dict[str, Tensor]:
        speech = [len(wave) // FRAME_SAMPLES + 1 for wave in waves]
        lengths = [min(heard_frames(n), self.config["max_source_positions"]) for n in speech]
        state = torch.cat([self._embed(*pair) for pair in zip(waves, lengths, strict=True)])

        def spoken(frames: Tensor) -> list[Tensor]:
            return [own[:count] for own, count in zip(frames.split(lengths), speech, strict=True)]

        pooled: dict[str, list[Tensor]] = {name: [] for name in ("attention", *UNIT_POOLS)}
        for index in range(self.depth):
            layer = f"encoder.layers.{index}"
            attended = self._self_attention(state, layer, lengths)
            state += self._linear(attended, f"{layer}.self_attn.out_proj")
            units = self._units(state, layer)
            pooled["attention"].append(torch.stack([pool_mean(own) for own in spoken(attended)]))
            for name, pool in UNIT_POOLS.items():
                pooled[name].append(torch.stack([pool(own) for own in spoken(units)]))
            if self.decoder or index + 1 < self.depth:
                state += self._linear(functional.gelu(units), f"{layer}.fc2")
        outputs = {name: torch.stack(layers, dim=1) for name, layers in pooled.items()}
        if self.decoder:
            outputs |= self._decode(self._norm(state, "encoder.layer_norm").float().split(lengths))
        return outputs

    def log_mel(self, wave: Tensor, frames: int) -> Tensor:
        """(bins, 2 × frames) of the wave followed by silence."""
        padded = functional.pad(wave, (0, frames * FRAME_SAMPLES - len(wave)))
        spectrum = torch.stft(padded, _FFT_SIZE, _HOP, window=self.window, return_complex=True)
        power = spectrum.real.square() + spectrum.imag.square()
        bels = (self.filters @ power[:, :-1]).clamp(min=1e-10).log10()
        return (torch.maximum(bels, bels.max() - 8) + 4) / 4

    def _embed(self, wave: Tensor, frames: int) -> Tensor:
        """(frames, width) input of the first layer."""
        # One frame more keeps the convolutions' zero padding away from the last.
        state = self.log_mel(wave, frames + 1).to(self.dtype)[None]
        for name, stride in (("encoder.conv1", 1), ("encoder.conv2", 2)):
            state = functional.conv1d(state, *self._affine(name), stride=stride, padding=1)
            state = functional.gelu(state)
        return state[0, :, :frames].T + self.weights["encoder.embed_positions.weight"][:frames]

    def _self_attention(self, state: Tensor, layer: str, lengths: list[int]) -> Tensor:
        """(frames, width) outputs of the heads, each session attending to itself."""
        normed = self._norm(state, f"{layer}.self_attn_layer_norm")
        heads = self.config["encoder_attention_heads"]
        inputs = [
            self._linear(normed, f"{layer}.self_attn.{kind}_proj").view(len(state), heads, -1)
            for kind in "qkv"
        ]
        result = torch.empty_like(inputs[0])
        for *own, out in zip(*(each.split(lengths) for each in (*inputs, result)), strict=True):
            out.copy_(_attend(*(each.transpose(0, 1).contiguous() for each in own)).transpose(0, 1))
        return result.flatten(1)

    def _decode(self, encoded: Sequence[Tensor]) -> dict[str, Tensor]:
        """The step that follows the start token, where Whisper names the language."""
        tokens = self.weights["decoder.embed_tokens.weight"]
        start = tokens[0] + self.weights["decoder.embed_positions.weight"][0]
        state = start.repeat(len(encoded), 1)
        states = []
        for index in range(self.config["decoder_layers"]):
            layer = f"decoder.layers.{index}"
            # A lone token attends to itself, whatever its query and key.
            normed = self._norm(state, f"{layer}.self_attn_layer_norm")
            values = self._linear(normed, f"{layer}.self_attn.v_proj")
            state += self._linear(values, f"{layer}.self_attn.out_proj")
            states.append(self._cross_attention(state, layer, encoded))
            state += self._linear(states[-1], f"{layer}.encoder_attn.out_proj")
            state += self._linear(functional.gelu(self._units(state, layer)), f"{layer}.fc2")
        states.append(self._norm(state, "decoder.layer_norm"))
        logits = states[-1].float() @ tokens[1:].float().T
        return {"decoder": torch.stack(states, dim=1), "languages": logits.log_softmax(dim=1)}

    def _cross_attention(self, state: Tensor, layer: str, encoded: Sequence[Tensor]) -> Tensor:
        """With one query, it is far cheaper to project that than every frame's key and value."""
        heads, width = self.config["decoder_attention_heads"], state.shape[1]
        name = f"{layer}.encoder_attn"
        normed = self._norm(state, f"{name}_layer_norm")
        queries = self._linear(normed, f"{name}.q_proj").view(len(state), heads, -1)
        to_keys, to_values = (
            self.weights[f"{name}.{kind}_proj.weight"].view(heads, -1, width) for kind in "kv"
        )
        probes = torch.einsum("shk,hkw->shw", queries, to_keys).float() / queries.shape[2] ** 0.5
        heard = [
            (probe @ frames.T).softmax(dim=1) @ frames
            for probe, frames in zip(probes, encoded, strict=True)
        ]
        values = torch.einsum("shw,hkw->shk", torch.stack(heard).to(self.dtype), to_values)
        return values.flatten(1) + self.weights[f"{name}.v_proj.bias"]

    def _units(self, state: Tensor, layer: str) -> Tensor:
        """The feed-forward block's hidden units, before their nonlinearity."""
        return self._linear(self._norm(state, f"{layer}.final_layer_norm"), f"{layer}.fc1")

    def _linear(self, inputs: Tensor, name: str) -> Tensor:
        return functional.linear(inputs, *self._affine(name))

    def _norm(self, inputs: Tensor, name: str) -> Tensor:
        return functional.layer_norm(inputs, inputs.shape[-1:], *self._affine(name))

    def _affine(self, name: str) -> tuple[Tensor, Tensor | None]:
        return self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias")

    def _read_weights(self, files: EncoderFiles) -> dict[str, Tensor]:
        """Those that `forward` uses; of the token embeddings, the start's and the languages'."""
        tokens = [self.config["decoder_start_token_id"], *language_tokens(files).values()]
        weights = {}
        for path in files.weights():
            with safetensors.safe_open(path, "pt") as file:
                for key in file.keys():  # noqa: SIM118
                    if self._needs(name := key.removeprefix("model.")):
                        tensor = file.get_tensor(key)
                        if name == "decoder.embed_tokens.weight":
                            tensor = tensor[tokens]
                        weights[name] = tensor.to(self.device, self.dtype)
        return weights

    def _needs(self, name: str) -> bool:
        if name.startswith("encoder.layers."):
            return int(name.split(".")[2]) < self.depth
        if name.startswith("decoder."):
            return self.decoder and not any(f"self_attn.{kind}_proj" in name for kind in "qk")
        return name.startswith("encoder.")


def heard_frames(speech_frames: int) -> int:
    """How many frames are encoded: the speech, and the silence that follows it."""
    steps = -(-(speech_frames + _LEAST_SILENT_FRAMES) // _FRAME_STEP)
    return max(steps * _FRAME_STEP, _LEAST_FRAMES)


def _attend(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Attention over (heads, frames, size)."""
    if queries.is_cpu and queries.dtype == torch.bfloat16:
        # Twice as fast as PyTorch's fused kernel, which makes no use of AVX-512's bfloat16.
        scores = queries * queries.shape[2] ** -0.5 @ keys.transpose(1, 2)
        return torch.softmax(scores, dim=2, out=scores) @ values
    return functional.scaled_dot_product_attention(queries[None], keys[None], values[None])[0]


def mel_filters(bins: int) -> Array:
    """(bins, 201) triangles of unit area on Slaney's mel scale: linear to 1 kHz, then log."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2000) / step, bins + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    hertz = np.fft.rfftfreq(_FFT_SIZE, 1 / SAMPLE_RATE)
    triangles = [np.interp(hertz, edges[i : i + 3], [0, 1, 0]) for i in range(bins)]
    return (triangles * (2 / (edges[2:] - edges[:-2]))[:, None]).astype(np.float32)
