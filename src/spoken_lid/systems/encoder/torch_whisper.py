"""Whisper on a GPU, run by PyTorch on padded batches."""

from collections.abc import Callable, Sequence
from functools import cache

import array_api_compat.torch
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from spoken_lid.core.arrays import Array
from spoken_lid.systems.encoder.checkpoint import EncoderFiles
from spoken_lid.systems.encoder.torch_network import Pools, TorchNetwork
from spoken_lid.systems.encoder.whisper import Weights, Whisper, decoder_record
from spoken_lid.systems.encoder.whisper_input import heard_frames, log_mel, pad, speech_frames


class TorchWhisper(TorchNetwork):
    def __init__(
        self, files: EncoderFiles, depth: int, decoder: bool, precision: str, device: str
    ) -> None:
        super().__init__(precision, device)
        self.config, self.depth, self.decoder = files.json("config.json"), depth, decoder
        weights = Weights(files)

        @cache
        def constant(name: str) -> Tensor | None:
            array = weights[name]
            return None if array is None else torch.tensor(array).to(self.device, self.dtype)

        self.constant = constant
        self.forward([np.zeros(1, np.float32)], [])  # reads every weight that is needed

    def run(self, waves: Sequence[Array], layers: Sequence[int]) -> dict[str, Array]:
        speech = [speech_frames(wave) for wave in waves]
        heard = [heard_frames(count, self.config["max_source_positions"]) for count in speech]
        padded = torch.from_numpy(pad(waves, max(heard))).to(self.device)
        features = log_mel(padded, self.config["num_mel_bins"], array_api_compat.torch)
        own = torch.tensor(np.arange(max(heard)) < np.c_[heard], device=self.device)
        pools = Pools(speech, max(heard), layers, self.device)
        batch = _Batch(self.constant, None if len(set(heard)) == 1 else own[:, None, None], pools)
        outputs = Whisper(batch, self.config, self.depth, self.decoder)(features.to(self.dtype))
        return pools.record() | decoder_record([each.float().cpu().numpy() for each in outputs])


class _Batch:
    """`Operations` on clips whose own frames ``mask`` marks, unless all have the same number."""

    def __init__(
        self, constant: Callable[[str], Tensor], mask: Tensor | None, pools: Pools
    ) -> None:
        self.constant, self.mask, self.pool = constant, mask, pools.add

    def gelu(self, inputs: Tensor) -> Tensor:
        return functional.gelu(inputs)

    def norm(self, inputs: Tensor, name: str) -> Tensor:
        return functional.layer_norm(inputs, inputs.shape[-1:], *self._affine(name))

    def linear(self, inputs: Tensor, name: str) -> Tensor:
        return functional.linear(inputs, *self._affine(name))

    def after_gelu(self, inputs: Tensor, name: str) -> Tensor:
        return self.linear(self.gelu(inputs), name)

    def convolve(self, inputs: Tensor, name: str, stride: int) -> Tensor:
        return functional.conv1d(inputs, *self._affine(name), stride=stride, padding=1)

    def place(self, inputs: Tensor, name: str) -> Tensor:
        frames = inputs.mT[:, :-1].contiguous()
        return frames + self.constant(name)[: frames.shape[1]]

    def attend(self, queries: Tensor, keys: Tensor, values: Tensor, heads: int) -> Tensor:
        queries = queries.expand(len(keys), -1, -1)  # the decoder starts alike for every clip
        q, k, v = (x.unflatten(2, (heads, -1)).transpose(1, 2) for x in (queries, keys, values))
        heard = functional.scaled_dot_product_attention(q, k, v, attn_mask=self.mask)
        return heard.transpose(1, 2).flatten(2)

    def _affine(self, name: str) -> tuple[Tensor, Tensor | None]:
        return self.constant(f"{name}.weight"), self.constant(f"{name}.bias")
