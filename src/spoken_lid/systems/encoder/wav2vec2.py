"""The wav2vec 2.0 family (XLS-R, MMS, HuBERT, WavLM), run by transformers."""

import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
import transformers
from torch import Tensor
from torch.nn import functional

from spoken_lid.errors import ModelError
from spoken_lid.systems.encoder.checkpoint import EncoderFiles
from spoken_lid.systems.encoder.network import FRAME_SAMPLES, UNIT_POOLS, Network, pool_mean

_LEAST_SAMPLES = 4 * FRAME_SAMPLES

# PyTorch says this of transformers' WavLM, whose results are right.
warnings.filterwarnings("ignore", "Support for mismatched key_padding_mask and attn_mask")


class Wav2Vec2(Network):
    """The first ``depth`` layers."""

    def __init__(self, files: EncoderFiles, depth: int, dtype: torch.dtype, device: str) -> None:
        super().__init__(dtype, device)
        self.normalises = files.json("preprocessor_config.json").get("do_normalize", True)
        with _quiet():
            model, report = transformers.AutoModel.from_pretrained(
                files.folder,
                num_hidden_layers=depth,
                dtype=dtype,
                use_safetensors=True,
                trust_remote_code=False,
                local_files_only=True,
                output_loading_info=True,
            )
        # transformers would leave these random. Only its training uses the mask's embedding.
        if missing := sorted(set(report["missing_keys"]) - {"masked_spec_embed"}):
            raise ModelError(f"{files.name}: the weights lack {missing[0]}; fetch them again")
        self.model = model.to(device).eval()
        self._call = threading.local()
        for layer in self.model.encoder.layers:
            layer.attention.register_forward_hook(partial(self._pool, "attention", pool_mean))
            units = layer.feed_forward.intermediate_dense
            for name, pool in UNIT_POOLS.items():
                units.register_forward_hook(partial(self._pool, name, pool))

    def forward(self, waves: Sequence[Tensor]) -> dict[str, Tensor]:
        # The convolutions may normalise over time, so padding must come after them.
        frames = [self._embed(wave) for wave in waves]
        lengths = [len(own) for own in frames]
        real = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
        self._call.lengths, self._call.pooled = lengths, defaultdict(list)
        padded = torch.nn.utils.rnn.pad_sequence(frames, batch_first=True)
        self.model.encoder(padded, attention_mask=real.to(self.device))
        return {name: torch.stack(layers, dim=1) for name, layers in self._call.pooled.items()}

    def _embed(self, wave: Tensor) -> Tensor:
        """(frames, width) input of the first layer."""
        wave = functional.pad(wave, (0, max(0, _LEAST_SAMPLES - len(wave))))
        if self.normalises:
            wave = functional.layer_norm(wave, wave.shape, eps=1e-7)
        features = self.model.feature_extractor(wave[None].to(self.dtype))
        return _first(self.model.feature_projection(features.transpose(1, 2)))[0]

    def _pool(self, name: str, pool: Callable[[Tensor], Tensor], *hooked: Any) -> None:
        rows = zip(_first(hooked[-1]), self._call.lengths, strict=True)
        self._call.pooled[name].append(torch.stack([pool(row[:length]) for row, length in rows]))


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
