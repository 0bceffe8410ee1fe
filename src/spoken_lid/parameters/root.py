"""Every block of parameters, checked together before any work starts."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any, Literal

from pydantic import Field, ValidationError, field_validator

from spoken_lid.core.files import refuse_url
from spoken_lid.errors import ParameterError
from spoken_lid.parameters.acoustic import (
    GmmBigramSettings,
    GmmFeatureSettings,
    GmmSvmSettings,
    GmmUbmSettings,
    GmmUnigramSettings,
    IvectorSettings,
)
from spoken_lid.parameters.audio import AudioSettings
from spoken_lid.parameters.back_end import (
    AugmentSettings,
    DetectorSettings,
    EnsembleSettings,
    FusionSettings,
    OutOfSetSettings,
)
from spoken_lid.parameters.base import Settings
from spoken_lid.parameters.bottleneck import BottleneckSettings
from spoken_lid.parameters.corpus import CorpusSettings, LdcSettings
from spoken_lid.parameters.demo import DemoSettings
from spoken_lid.parameters.encoder import EncoderSettings
from spoken_lid.parameters.papers import PaperSettings
from spoken_lid.parameters.phones import (
    BagSettings,
    BrnoSettings,
    LanguageModelSettings,
    PhoneRecognizerSettings,
    SdcSettings,
)
from spoken_lid.parameters.ready import GrowSettings, ReadySettings
from spoken_lid.parameters.report import ReportSettings


class Parameters(Settings):
    """The run as a whole."""

    experiment: str | None = Field(
        default=None,
        pattern=r"^\w[\w.=+-]*$",
        description="The name of this run's folder; null makes one from the corpus and the "
        "parameters.",
    )
    data_dir: str = Field(
        default="data", min_length=1, description="The folder for experiments and the cache."
    )
    seed: int = Field(default=0, ge=0, lt=2**31, description="Seeds every random choice.")
    workers: int | None = Field(
        default=None,
        ge=1,
        description="Processes for recordings, and threads for folds; null is one a core.",
    )
    scheduler: str | None = Field(
        default=None,
        description="The address of a Dask scheduler, whose workers then do that work.",
    )
    device: Literal["cpu", "cuda", "torch"] = Field(
        default="cpu",
        description="Where dense kernels run: NumPy, a GPU, or (to test the GPU's code) PyTorch "
        "on the CPU.",
    )
    corpus: CorpusSettings = Field(default_factory=CorpusSettings)
    ldc: LdcSettings = Field(default_factory=LdcSettings)
    demo: DemoSettings = Field(default_factory=DemoSettings)
    audio: AudioSettings = Field(default_factory=AudioSettings)
    augment: AugmentSettings = Field(default_factory=AugmentSettings)
    recognizers: PhoneRecognizerSettings = Field(default_factory=PhoneRecognizerSettings)
    brno: BrnoSettings = Field(default_factory=BrnoSettings)
    bag: BagSettings = Field(default_factory=BagSettings)
    lm: LanguageModelSettings = Field(default_factory=LanguageModelSettings)
    sdc: SdcSettings = Field(default_factory=SdcSettings)
    gmm_features: GmmFeatureSettings = Field(default_factory=GmmFeatureSettings)
    gmm_ubm: GmmUbmSettings = Field(default_factory=GmmUbmSettings)
    gmm_svm: GmmSvmSettings = Field(default_factory=GmmSvmSettings)
    gmm_unigram: GmmUnigramSettings = Field(default_factory=GmmUnigramSettings)
    gmm_bigram: GmmBigramSettings = Field(default_factory=GmmBigramSettings)
    ivector: IvectorSettings = Field(default_factory=IvectorSettings)
    bottleneck: BottleneckSettings = Field(default_factory=BottleneckSettings)
    encoder: EncoderSettings = Field(default_factory=EncoderSettings)
    ensemble: EnsembleSettings = Field(default_factory=EnsembleSettings)
    detectors: DetectorSettings = Field(default_factory=DetectorSettings)
    fusion: FusionSettings = Field(default_factory=FusionSettings)
    out_of_set: OutOfSetSettings = Field(default_factory=OutOfSetSettings)
    report: ReportSettings = Field(default_factory=ReportSettings)
    ready: ReadySettings = Field(default_factory=ReadySettings)
    grow: GrowSettings = Field(default_factory=GrowSettings)
    papers: PaperSettings = Field(default_factory=PaperSettings)

    @field_validator("experiment", mode="before")
    @classmethod
    def _not_a_decimal(cls, name: Any) -> Any:
        if isinstance(name, float):
            raise ValueError(
                "it was read as a number, so 1.10 would be 1.1; start it with a letter"
            )
        return name

    @field_validator("data_dir")
    @classmethod
    def _not_a_url(cls, folder: str) -> str:
        refuse_url(folder)
        return folder

    def changed(self, changes: Mapping[str, Any]) -> "Parameters":
        """A checked copy with these dotted keys set."""
        return check_parameters(nest(flatten(self.model_dump()) | dict(changes)))


def check_parameters(values: Mapping[str, Any]) -> Parameters:
    """Typed parameters, or one `ParameterError` that names every fault."""
    try:
        return Parameters.model_validate(values)
    except ValidationError as error:
        raise ParameterError("; ".join(dict.fromkeys(_complaints(error)))) from None


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested dicts as one with dotted keys."""
    flat = {}
    for key, value in values.items():
        name = f"{prefix}{key}"
        flat.update(flatten(value, f"{name}.") if isinstance(value, Mapping) else {name: value})
    return flat


def nest(flat: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `flatten`. A later key replaces whatever is in its way."""
    nested: dict[str, Any] = {}
    for dotted, value in flat.items():
        *blocks, key = dotted.split(".")
        place = nested
        for block in blocks:
            if not isinstance(place.get(block), dict):
                place[block] = {}
            place = place[block]
        place[key] = value
    return nested


def _complaints(error: ValidationError) -> Iterator[str]:
    known = list(flatten(Parameters().model_dump()))
    for fault in error.errors():
        key = ".".join(part for part in fault["loc"] if isinstance(part, str))
        message = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "extra_forbidden":
            for typed in flatten({key: fault["input"]}) or [key]:
                yield f"unknown parameter {typed}{_suggestion(typed, known)}"
        elif fault["type"] == "model_type":
            inside = ", ".join(name for name in known if name.startswith(f"{key}."))
            yield f"{key} is a block of parameters; set one of {inside}"
        elif isinstance(fault["input"], Mapping):
            yield f"{key}: {message}"
        else:
            key = next((name for name in known if key.startswith(f"{name}.")), key)
            yield f"{key}={fault['input']}: {message[0].lower()}{message[1:]}"


def _suggestion(typed: str, known: list[str]) -> str:
    same_name = [name for name in known if name.split(".")[-1] == typed.split(".")[-1]]
    matches = get_close_matches(typed, same_name, 1, 0) or get_close_matches(typed, known, 1)
    return f" (did you mean {matches[0]}?)" if matches else ""
