"""Reading the model folders of Brno's phone recognizers (phnrec)."""

import configparser
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from spoken_lid.core.arrays import Array
from spoken_lid.errors import ModelError, ParameterError

WHERE_TO_GET = (
    "The PHN_CZ, PHN_HU and PHN_RU folders come with the phoneme recognizer at "
    "https://speech.fit.vutbr.cz/software, licensed for research and education only"
)

# Settings that change the result, as (the program's default, the one value that we support).
_FIXED: dict[str, tuple[Any, Any]] = {
    "params.kind": ("fbanks", "fbanks"),
    "posteriors.system": ("1BT_DCT", "LCRC"),
    "posteriors.add_c0": ("true", "true"),
    "posteriors.enabled": ("true", "true"),
    "posteriors.softening_func": ("none", "none"),
    "decoder.type": ("stkint", "phndec"),
    "decoder.softening_func": ("log", "log"),
    "decoder.num_states_per_phn": (1, 3),
    "melbanks.preem_coef": (0, 0),
    "melbanks.nbanks_full": (-1, -1),
    "melbanks.z_mean_source": ("false", "false"),
    "source.scale": (1, 1),
    "source.dc_shift": (0, 0),
    "source.noise_level": (0, 0),
    "offlinenorm.sent_var_norm": ("false", "false"),
    "offlinenorm.sent_max_norm": ("false", "false"),
    "offlinenorm.sent_chmax_norm": ("false", "false"),
    "framenorm.shift": (0, 0),
    "framenorm.min_floor": (-9999.9, -9999.9),
}


class NetworkArrays(NamedTuple):
    """A net of I inputs, M hidden units and O outputs."""

    hidden_weights: Array  # (M, I)
    output_weights: Array  # (O, M)
    hidden_biases: Array
    output_biases: Array
    input_means: Array
    input_scales: Array


def find_folders(path: str | None) -> list[Path]:
    """The model folders inside ``path``, or ``path`` itself if it is one."""
    if path is None:
        raise ParameterError(f"set brno.models to the folder of Brno's models. {WHERE_TO_GET}")
    root = Path(path).expanduser()
    folders = [root] if (root / "weights").is_dir() else sorted(root.glob("*/weights/.."))
    if not folders:
        raise ParameterError(f"brno.models: {path} holds no model folder. {WHERE_TO_GET}")
    return [folder.resolve() for folder in folders]


def read_config(folder: Path) -> configparser.ConfigParser:
    config = configparser.ConfigParser(interpolation=None, strict=False)
    config.read_string((folder / "config").read_text(encoding="latin-1"))
    for key, (default, supported) in _FIXED.items():
        section, option = key.split(".")
        value = config.get(section, option, fallback=str(default)).split()[0]
        if (value if isinstance(supported, str) else float(value)) != supported:
            raise ModelError(f"{folder}: {key}={value} is not supported, only {supported}")
    return config


def read_network(folder: Path, name: str) -> NetworkArrays:
    """A net from its binary file, or else from its text weights and norms."""
    binary = folder / "weights" / f"{name}.nbin"
    if binary.exists():
        return _read_binary(binary)
    first, second, *biases = _read_blocks(folder / "weights" / f"{name}.weights", 4)
    norms = _read_blocks(folder / "norms" / f"{name}.norms", 2)
    hidden, outputs = map(len, biases)
    return NetworkArrays(
        first.reshape(hidden, -1), second.reshape(outputs, hidden), *biases, *norms
    )


def _read_binary(path: Path) -> NetworkArrays:
    _, inputs, hidden, outputs = np.fromfile(path, "<i4", count=4).tolist()
    values = np.fromfile(path, "<f4", offset=16)
    shapes = [(hidden, inputs), (outputs, hidden), (hidden,), (outputs,), (inputs,), (inputs,)]
    padded = [[-(-size // 4) * 4 for size in shape] for shape in shapes]
    ends = np.cumsum([np.prod(shape) for shape in padded])
    if ends[-1] != len(values):
        raise ValueError(f"{path.name} does not have the size that its header gives")
    parts = zip(np.split(values, ends[:-1]), padded, shapes, strict=True)
    return NetworkArrays(
        *(part.reshape(full)[tuple(map(slice, shape))] for part, full, shape in parts)
    )


def _read_blocks(path: Path, count: int) -> list[Array]:
    """The first blocks of a text file, each a keyword, a length and that many numbers."""
    tokens, blocks, position = path.read_bytes().split(), [], 0
    for _ in range(count):
        length = int(tokens[position + 1])
        position += 2 + length
        if position > len(tokens):
            raise ValueError(f"{path.name} ends too early")
        blocks.append(np.array(tokens[position - length : position], np.float32))
    return blocks
