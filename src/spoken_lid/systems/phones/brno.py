"""Brno's split-temporal-context phone recognizers (Schwarz, Matějka and Černocký, 2006)."""

import configparser
from functools import cached_property
from pathlib import Path
from typing import Annotated, Self

import numba
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spoken_lid.audio import Speech
from spoken_lid.core.arrays import (
    Array,
    DeviceArray,
    chunks,
    current_device,
    namespace,
    to_device,
    to_numpy,
)
from spoken_lid.core.storage import Stored
from spoken_lid.errors import ModelError
from spoken_lid.features.spectra import band_energies, dct_basis, mel_triangles
from spoken_lid.parameters.phones import BrnoSettings
from spoken_lid.stages.session_table import SessionTable
from spoken_lid.systems.phones.brno_folder import (
    NetworkArrays,
    find_folders,
    read_config,
    read_network,
)
from spoken_lid.systems.phones.decoder import STATES, Decoding, decode_loop, with_posteriors
from spoken_lid.systems.phones.recognizers import PhoneRecognizers

# The nets were trained with Schraudolph's approximate exponential, in which y·_SLOPE + _OFFSET,
# taken as an integer, is the bit pattern of the float32 exp(y).
_SLOPE = 2**23 / float(np.log(2))
_OFFSET = 127 * 2**23 - 8 * 60801
# Beyond e^±60, the results would be denormal in the next product, which is slow.
_LEAST_BITS, _MOST_BITS = _OFFSET - 60 * _SLOPE, _OFFSET + 60 * _SLOPE
_INT16_SCALE = 32768
_PRIOR_SECONDS = 400.0
_LEAST_PRIOR = 1e-5


def _exp_from_bits(bits: DeviceArray) -> DeviceArray:
    xp = namespace()
    return xp.astype(xp.clip(bits, _LEAST_BITS, _MOST_BITS, out=bits), xp.int32).view(xp.float32)


def _sigmoid_from_bits(bits: DeviceArray) -> DeviceArray:
    return _fused_sigmoid(bits) if current_device() == "cpu" else 1 / (1 + _exp_from_bits(bits))


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _fused_sigmoid(bits: Array) -> Array:
    """In place and in one pass: NumPy's four passes take a tenth of the decoding time."""
    flat, one = bits.ravel(), np.float32(1)
    for i in range(len(flat)):
        pattern = np.int32(min(max(flat[i], np.float32(_LEAST_BITS)), np.float32(_MOST_BITS)))
        flat[i] = one / (one + np.int32(pattern).view(np.float32))
    return bits


class BrnoNetwork(Stored, tag="brno_network"):
    """One sigmoid layer and a softmax, with the input norms folded into the weights."""

    hidden: Annotated[Array, "inputs units"]
    output: Annotated[Array, "units outputs"]
    output_biases: Annotated[Array, "outputs"]

    def __init__(self, arrays: NetworkArrays) -> None:
        weights = arrays.hidden_weights.astype(float) * arrays.input_scales
        biases = arrays.hidden_biases - weights @ arrays.input_means
        self.hidden = np.vstack([-_SLOPE * weights.T, _OFFSET - _SLOPE * biases]).astype(np.float32)
        self.output = np.ascontiguousarray(arrays.output_weights.T)
        self.output_biases = arrays.output_biases.copy()

    @cached_property
    def _by_device(self) -> dict[str, list[DeviceArray]]:
        return {}

    def log_posteriors(self, *inputs: DeviceArray) -> DeviceArray:
        """(frames, outputs) for inputs that lie side by side."""
        xp, device = namespace(), current_device()
        if device not in self._by_device:
            arrays = self.hidden, self.output, self.output_biases
            self._by_device[device] = [to_device(array) for array in arrays]
        hidden_weights, output_weights, output_biases = self._by_device[device]
        with_one = xp.concat([*inputs, xp.ones_like(inputs[0][:, :1])], axis=1)
        logits = _sigmoid_from_bits(with_one @ hidden_weights) @ output_weights
        logits += output_biases
        logits -= xp.max(logits, axis=1, keepdims=True)
        likelihoods = _exp_from_bits(logits * _SLOPE + _OFFSET)
        return xp.log(likelihoods / xp.sum(likelihoods, axis=1, keepdims=True))


class BrnoPhoneRecognizer(Stored, tag="brno_recognizer"):
    """One model folder, loaded."""

    sample_rate: int
    frame_length: int
    hop: int
    removes_mean: bool
    penalty: float
    bands: Annotated[Array, "bins bands"]
    contexts: Annotated[Array, "sides frames coefficients"]
    networks: list[BrnoNetwork]
    phones: list[str]

    def __init__(self, folder: Path) -> None:
        try:
            self._load(folder)
            self.emissions(np.zeros(1, np.float32))  # fails if the files do not fit together
        except ModelError:
            raise
        except (OSError, ValueError, IndexError, configparser.Error) as error:
            cause = " ".join(str(error).split())
            raise ModelError(f"{folder}: not a whole phnrec model folder ({cause})") from error

    def _load(self, folder: Path) -> None:
        config = read_config(folder)
        self.sample_rate = config.getint("source", "sample_freq", fallback=8000)
        self.frame_length = config.getint("melbanks", "vector_size", fallback=200)
        self.hop = config.getint("melbanks", "vector_step", fallback=80)
        self.removes_mean = config.getboolean("offlinenorm", "sent_mean_norm", fallback=False)
        self.penalty = config.getfloat("decoder", "wpenalty", fallback=-2.0)
        self.bands = self._mel_bands(
            config.getint("melbanks", "nbanks", fallback=15),
            config.getfloat("melbanks", "lower_freq", fallback=0.0),
            config.getfloat("melbanks", "higher_freq", fallback=4000.0),
        )
        self.phones = (folder / "dicts" / "phonemes").read_text(encoding="latin-1").split()
        self.networks = [BrnoNetwork(read_network(folder, n)) for n in ("band0", "band1", "merger")]
        half = (config.getint("posteriors", "length", fallback=31) + 1) // 2
        basis = dct_basis(half, (len(self.networks[0].hidden) - 1) // self.bands.shape[1])
        windows = [(folder / "windows" / f"band{i}.window").read_bytes().split() for i in (0, 1)]
        self.contexts = (np.array(windows, float)[:, :, None] * basis).astype(np.float32)

    def _mel_bands(self, count: int, low_hz: float, high_hz: float) -> Array:
        """(FFT bins, bands) triangles on the mel axis."""
        size = 1 << (self.frame_length - 1).bit_length()
        bin_hz = self.sample_rate / size
        hertz = np.arange(size // 2 + 1) * bin_hz
        bands = mel_triangles(hertz, count=count, low_hz=low_hz, high_hz=high_hz)
        bands[: max(1, int(low_hz / bin_hz + 1.5))] = 0
        bands[min(size // 2 - 1, int(high_hz / bin_hz - 0.5)) + 1 :] = 0
        return bands

    def emissions(self, samples: Array) -> Array:
        """(frames, 3, phones) log posteriors, for samples between −1 and 1 at ``sample_rate``."""
        samples = np.pad(samples, (0, max(0, self.frame_length - len(samples))))
        window = (np.hamming(self.frame_length) * _INT16_SCALE).astype(np.float32)
        energies = band_energies(samples, window=window, hop=self.hop, bands=self.bands)
        features = np.log(np.where(energies > 0, energies, 1))
        if self.removes_mean:
            features -= features.mean(axis=0)
        reach = self.contexts.shape[1] - 1
        halves = sliding_window_view(
            np.pad(features, [(reach, reach), (0, 0)], "edge"), reach + 1, 0
        )
        emissions = np.empty((len(features), STATES, len(self.phones)), np.float32)
        for rows in chunks(len(features), 16384 if current_device() == "cuda" else 768):
            sides = []
            for side, stretches in enumerate((halves, halves[reach:])):
                reduced = stretches[rows].reshape(-1, reach + 1) @ self.contexts[side]
                inputs = to_device(reduced.reshape(rows.stop - rows.start, -1))
                sides.append(self.networks[side].log_posteriors(inputs))
            # The last three outputs are a catch-all class that the decoder ignores.
            merged = to_numpy(self.networks[2].log_posteriors(*sides))[:, :-STATES]
            emissions[rows] = merged.reshape(-1, len(self.phones), STATES).swapaxes(1, 2)
        return emissions


class BrnoPhoneRecognizers(PhoneRecognizers, tag="brno_recognizers", training_only="seed"):
    """Every model folder inside ``settings.models``. Unfitted, it divides by no priors."""

    settings: BrnoSettings
    recognizers: dict[str, BrnoPhoneRecognizer]
    log_priors_: dict[str, Annotated[Array, "states _"]]

    def __init__(self, settings: BrnoSettings, seed: int = 0) -> None:
        folders = find_folders(settings.models)
        self.recognizers = {folder.name: BrnoPhoneRecognizer(folder) for folder in folders}
        self.settings, self.seed = settings.model_copy(update={"models": None}), seed
        self.log_priors_ = {}

    @property
    def inventories(self) -> dict[str, list[str]]:
        return {name: recognizer.phones for name, recognizer in self.recognizers.items()}

    def fit(self, sessions: SessionTable) -> Self:
        """The folders hold no priors, so take each state's mean posterior on some of the speech."""
        if self.settings.divide_by_priors:
            sample = list(sessions.sample(_PRIOR_SECONDS, self.seed).speech())
            for name, recognizer in self.recognizers.items():
                parts = [recognizer.emissions(each.at(recognizer.sample_rate)) for each in sample]
                priors = np.exp(np.concatenate(parts)).mean(axis=0)
                self.log_priors_[name] = np.log(np.maximum(priors, _LEAST_PRIOR))
        return self

    def decode(self, speech: Speech, *, soft: bool) -> list[Decoding]:
        decodings, penalty = [], self.settings.penalty
        for name, recognizer in self.recognizers.items():
            emissions = recognizer.emissions(speech.at(recognizer.sample_rate))
            if self.log_priors_:
                emissions -= self.log_priors_[name]
            best = decode_loop(emissions, recognizer.penalty if penalty is None else penalty)
            scale = self.settings.posterior_scale
            decodings.append(with_posteriors(best, emissions, scale) if soft else best)
        return decodings
