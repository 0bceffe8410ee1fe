"""What a family of encoders has to say about itself."""

import inspect
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

from spoken_lid.core.arrays import Array, DeviceArray
from spoken_lid.errors import ModelError
from spoken_lid.stages import Scorer
from spoken_lid.systems.encoder.engines.operations import Operations, Tensor
from spoken_lid.systems.encoder.files import EncoderFiles, Tensors
from spoken_lid.systems.encoder.network import Job, Network, Pooling


class Family(ABC):
    """One encoder, as its settings describe it. Layers are counted from 1."""

    depth_key: ClassVar[str] = "num_hidden_layers"
    settings_files: ClassVar[tuple[str, ...]] = ()
    """The JSON files that it reads besides config.json."""
    statistics: ClassVar[tuple[str, ...]] = ("peaks", "spread", "attention")
    """Those of `network.STATISTICS` that its layers offer."""
    default_depth: ClassVar[int | None] = None
    """None is every layer."""
    default_precision: ClassVar[str] = "auto"
    window_seconds: ClassVar[int] = 29
    """Longer speech is encoded in equal windows of at most this length."""
    scorers: ClassVar[dict[str, Callable[[], Scorer]]] = {}
    """Scorers of its own. They must score 0 on another family's records."""

    def __init__(self, files: EncoderFiles) -> None:
        self.files, self.config = files, files.json("config.json")
        if not isinstance(self.config.get(self.depth_key), int):
            raise ModelError(f"{files.name}: config.json lacks {self.depth_key}; fetch it again")
        self.layers: int = self.config[self.depth_key]
        self.has_decoder = False
        self.languages: dict[str, int] = {}
        """The code and token of each language that its decoder scores."""

    @classmethod
    def published(cls) -> dict[str, Any]:
        """The ``revision`` and the parts' ``digests`` of each hub name in its published.json."""
        path = Path(inspect.getfile(cls)).with_name("published.json")
        return json.loads(path.read_bytes()) if path.is_file() else {}

    def lacks_settings(self) -> bool:
        """Whether one of the `settings_files` that this encoder should have is absent."""
        return False

    def settings(self) -> str:
        """All that is read from the JSON files, for cache keys."""
        return json.dumps([self.config, self.languages])

    def default_pooling(self, depth: int) -> Pooling:
        """With every layer pooled, cross-validation chooses among them."""
        return {statistic: list(range(1, depth + 1)) for statistic in self.statistics}

    def parts(self, depth: int, decoder: bool) -> list[str]:
        """The parts of the weights that run. With none, it needs the publisher's whole files."""
        return []

    def split(self, tensors: Tensors) -> dict[str, Tensors]:
        """The tensors of each part, from all the publisher's."""
        return {}

    @abstractmethod
    def load(self, job: Job) -> Network:
        """Make sure of the weights, but leave them on disk until there is speech to encode."""


class DefinedFamily(Family):
    """A network that is defined once over `Operations`, and so runs on either engine.

    Prepared graphs outlive the code: after a change to a definition, raise its ``version``.
    """

    version: ClassVar[int]
    default_precision = "int8"
    prefix: ClassVar[str]
    """What the tensors' names begin with in a model that has a head on top."""

    def parts(self, depth: int, decoder: bool) -> list[str]:
        layers = [f"layer {layer}" for layer in range(1, depth + 1)]
        return ["input", *layers, *(["decoder"] if decoder else [])]

    def split(self, tensors: Tensors) -> dict[str, Tensors]:
        parts: dict[str, Tensors] = {}
        for name, place in sorted((x.removeprefix(self.prefix), tensors[x]) for x in tensors):
            is_layer = name.startswith("encoder.layers.")
            if part := f"layer {int(name.split('.')[2]) + 1}" if is_layer else self.part_of(name):
                parts.setdefault(part, {})[name] = place
        return parts

    def load(self, job: Job) -> Network:
        if job.device == "cpu":
            from spoken_lid.systems.encoder.engines.onnx_network import OnnxNetwork

            return OnnxNetwork(self, job)
        from spoken_lid.systems.encoder.engines.torch_batch import BatchNetwork

        return BatchNetwork(self, job)

    def weights(self, tensors: Tensors) -> Callable[[str], Any]:
        """A function from a name in the definition to its array."""

        def read(name: str) -> Array:
            if name not in tensors:
                raise ModelError(f"{self.files.name}: the weights lack {name}; fetch them again")
            return tensors[name].load()

        return lambda name: self.weight(name, read)

    @abstractmethod
    def part_of(self, name: str) -> str | None:
        """Whether a tensor outside the layers is in the "input" or "decoder", or never runs."""

    @abstractmethod
    def weight(self, name: str, read: Callable[[str], Array]) -> Array | None:
        """A float32 array made from those that ``read`` gives, or None for an absent bias."""

    @abstractmethod
    def frames(self, wave: Array) -> tuple[int, int]:
        """How many frames of 20 ms are pooled, and how many are encoded."""

    @abstractmethod
    def features(self, waves: Sequence[Array], xp: Any, device: str) -> DeviceArray:
        """The input for a padded batch, in float32 in the array API namespace ``xp``."""

    @abstractmethod
    def define(self, ops: Operations, features: Tensor, depth: int, decoder: bool) -> list[Tensor]:
        """Run the network, pooling each layer, and return what `decoder_record` takes."""

    def decoder_record(self, outputs: list[Array]) -> dict[str, Array]:
        """What the decoder adds to the records, with a row for each clip."""
        return {}
