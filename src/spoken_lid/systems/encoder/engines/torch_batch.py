"""A defined encoder on a GPU, run by PyTorch on padded batches."""

from collections.abc import Callable, Sequence
from functools import cache

import array_api_compat.torch
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from spoken_lid.core.arrays import Array
from spoken_lid.systems.encoder.engines.operations import Activation
from spoken_lid.systems.encoder.engines.torch_network import Pools, TorchNetwork
from spoken_lid.systems.encoder.family import DefinedFamily
from spoken_lid.systems.encoder.network import Job, Pooling

_ACTIVATIONS = {"gelu": functional.gelu, "swish": functional.silu, "sigmoid": torch.sigmoid}


class BatchNetwork(TorchNetwork):
    family: DefinedFamily

    def __init__(self, family: DefinedFamily, job: Job) -> None:
        super().__init__(family, job, "float16" if job.device == "cuda" else "float32")

    def load(self) -> None:
        weights = self.family.weights(self.tensors)

        @cache
        def constant(name: str) -> Tensor | None:
            array = weights(name)
            return None if array is None else torch.tensor(array).to(self.device, self.dtype)

        self.constant = constant
        self.run([np.zeros(1, np.float32)], {self.family.statistics[0]: [1]})  # reads each weight

    def run(self, waves: Sequence[Array], pooled: Pooling) -> dict[str, Array]:
        speech, frames = zip(*map(self.family.frames, waves), strict=True)
        features = self.family.features(waves, array_api_compat.torch, self.device).to(self.dtype)
        own = torch.tensor(np.arange(max(frames)) < np.array(frames)[:, None], device=self.device)
        pools = Pools(speech, max(frames), pooled, self.device)
        batch = _Batch(self.constant, None if len(set(frames)) == 1 else own[:, None, None], pools)
        outputs = self.family.define(batch, features, self.job.depth, self.job.decoder)
        decoded = [each.float().cpu().numpy() for each in outputs]
        return pools.record() | (self.family.decoder_record(decoded) if decoded else {})


class _Batch:
    """`Operations` on clips whose own frames ``mask`` marks, unless all have the same number."""

    def __init__(
        self, constant: Callable[[str], Tensor], mask: Tensor | None, pools: Pools
    ) -> None:
        self.constant, self.mask, self.pool = constant, mask, pools.add

    def activate(self, inputs: Tensor, activation: Activation) -> Tensor:
        return _ACTIVATIONS[activation](inputs)

    def norm(self, inputs: Tensor, name: str) -> Tensor:
        return functional.layer_norm(inputs, inputs.shape[-1:], *self._affine(name))

    def linear(self, inputs: Tensor, name: str, exact: bool = False) -> Tensor:
        return functional.linear(inputs, *self._affine(name))

    def linear_after(self, activation: Activation, inputs: Tensor, name: str) -> Tensor:
        return self.linear(self.activate(inputs, activation), name)

    def split(self, inputs: Tensor, count: int) -> list[Tensor]:
        return list(inputs.chunk(count, dim=2))

    def convolve(self, inputs: Tensor, name: str, stride: int) -> Tensor:
        return functional.conv1d(inputs, *self._affine(name), stride=stride, padding=1)

    def causal_depthwise(self, inputs: Tensor, name: str) -> Tensor:
        channels, _, taps = (weight := self.constant(name)).shape
        padded = functional.pad(inputs.mT, (taps - 1, 0))
        return functional.conv1d(padded, weight, groups=channels).mT

    def add_positions(self, inputs: Tensor, name: str) -> Tensor:
        frames = inputs.mT[:, :-1].contiguous()
        return frames + self.constant(name)[: frames.shape[1]]

    def distance_scores(
        self, queries: Tensor, name: str, heads: int, left: int, right: int
    ) -> Tensor:
        keys = torch.arange(queries.shape[1], device=queries.device)
        columns = (keys - keys[:, None]).clamp(-left, right) + left
        scores = (queries.unflatten(2, (heads, -1)) @ self.constant(name)).transpose(1, 2)
        return scores.gather(3, columns.expand(len(queries), heads, -1, -1))

    def attend(
        self, queries: Tensor, keys: Tensor, values: Tensor, heads: int, bias: Tensor = None
    ) -> Tensor:
        queries = queries.expand(len(keys), -1, -1)  # a decoder starts alike for every clip
        q, k, v = (x.unflatten(2, (heads, -1)).transpose(1, 2) for x in (queries, keys, values))
        mask = self.mask
        if bias is not None:
            mask = bias if mask is None else bias.masked_fill(~mask, -torch.inf)
        attended = functional.scaled_dot_product_attention(q, k, v, attn_mask=mask)
        return attended.transpose(1, 2).flatten(2)

    def _affine(self, name: str) -> tuple[Tensor, Tensor | None]:
        return self.constant(f"{name}.weight"), self.constant(f"{name}.bias")
