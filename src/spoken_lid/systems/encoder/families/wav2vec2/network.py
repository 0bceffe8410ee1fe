"""transformers' own network, with hooks that pool its layers."""

import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor
from torch.nn import functional

from spoken_lid.core.arrays import Array
from spoken_lid.errors import ModelError
from spoken_lid.systems.encoder.engines.torch_network import Pools, TorchNetwork, has_bfloat16
from spoken_lid.systems.encoder.family import Family
from spoken_lid.systems.encoder.network import FRAME_SAMPLES, Job, Pooling

_LEAST_SAMPLES = 4 * FRAME_SAMPLES

# PyTorch says this of transformers' WavLM, whose results are right.
warnings.filterwarnings("ignore", "Support for mismatched key_padding_mask and attn_mask")


class TransformersNetwork(TorchNetwork):
    def __init__(self, family: Family, job: Job, normalises: bool) -> None:
        super().__init__(family, job, "bfloat16" if has_bfloat16(job.device) else "float32")
        self.normalises = normalises

    def load(self) -> None:
        folder = Path(next(iter(self.tensors.values())).file).parent
        with _quiet():
            model, report = transformers.AutoModel.from_pretrained(
                folder,
                num_hidden_layers=self.job.depth,
                dtype=self.dtype,
                use_safetensors=True,
                trust_remote_code=False,
                local_files_only=True,
                output_loading_info=True,
            )
        # transformers would leave these random. Only its training uses the mask's embedding.
        if missing := sorted(set(report["missing_keys"]) - {"masked_spec_embed"}):
            raise ModelError(f"{folder}: the weights lack {missing[0]}; fetch them again")
        self.model = model.to(self.device).eval()
        self._call = threading.local()
        for number, layer in enumerate(self.model.encoder.layers, 1):
            layer.attention.register_forward_hook(self._keep_attention)
            layer.feed_forward.intermediate_dense.register_forward_hook(partial(self._pool, number))

    def run(self, waves: Sequence[Array], pooled: Pooling) -> dict[str, Array]:
        # The convolutions may normalise over time, so padding must come after them.
        frames = [self._embed(torch.tensor(wave, device=self.device)) for wave in waves]
        lengths = [len(own) for own in frames]
        real = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
        self._call.pools = pools = Pools(lengths, max(lengths), pooled, self.device)
        padded = torch.nn.utils.rnn.pad_sequence(frames, batch_first=True)
        self.model.encoder(padded, attention_mask=real.to(self.device))
        return pools.record()

    def _embed(self, wave: Tensor) -> Tensor:
        """(frames, width) input of the first layer."""
        wave = functional.pad(wave, (0, max(0, _LEAST_SAMPLES - len(wave))))
        if self.normalises:
            wave = functional.layer_norm(wave, wave.shape, eps=1e-7)
        features = self.model.feature_extractor(wave[None].to(self.dtype))
        return _first(self.model.feature_projection(features.transpose(1, 2)))[0]

    def _keep_attention(self, *hooked: Any) -> None:
        self._call.attended = _first(hooked[-1])

    def _pool(self, layer: int, *hooked: Any) -> None:
        self._call.pools.add(layer, attended=vars(self._call).pop("attended"), units=hooked[-1])


def _first(output: Any) -> Tensor:
    return output[0] if isinstance(output, tuple) else output


@contextmanager
def _quiet() -> Iterator[None]:
    """Without the progress bar, and the table of the weights that are left out on purpose."""
    log = transformers.logging
    verbosity, had_bar = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    log.disable_progress_bar()
    try:
        yield
    finally:
        log.set_verbosity(verbosity)
        if had_bar:
            log.enable_progress_bar()
