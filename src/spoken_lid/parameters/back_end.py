"""Settings of the stages that every system shares."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator, Field, PositiveFloat

from spoken_lid.parameters.base import Settings


def split_names(value: Any) -> Any:
    """Let a list be typed as ``a+b``, since commas separate the pairs of ``--params``."""
    if isinstance(value, str):
        return [name.strip() for name in value.replace(",", "+").split("+") if name.strip()]
    return [] if value is None else [value] if isinstance(value, int) else value


Item = TypeVar("Item")
Joined = Annotated[list[Item], BeforeValidator(split_names)]
CopyKind = Literal[
    "crop",
    "speed",
    "noise",
    "telephone",
    "reverberation",
    "clipping",
    "rumble",
    "codec",
    "pitch",
    "noisy_telephone",
]


class AugmentSettings(Settings):
    """Altered copies of the training speech, kept in their source's fold."""

    copies: Joined[CopyKind] | None = Field(
        default=None,
        description="The copies made of each session: any of crop, speed, noise, telephone, "
        "reverberation, clipping, rumble, codec, pitch and noisy_telephone, joined by `+`, or "
        "`[]`; null is the first four up to an hour of speech (fewer for encoder_vsm), and then "
        "crop alone.",
    )
    max_sessions: int = Field(
        default=8000,
        ge=0,
        description="Copies are added to a split only until it has this many sessions.",
    )


class EnsembleSettings(Settings):
    """How vectors become output codes."""

    strategy: Literal["dar", "ovr", "ovo", "svd", "pca", "lda"] = Field(
        default="dar",
        description="SVMs on ranked partitions (dar), one versus rest (ovr) or pairs (ovo); "
        "or a projection in their place (svd, pca, lda).",
    )
    size: int | None = Field(
        default=None,
        ge=1,
        le=4096,
        description="Length Q of the code for dar, svd and pca; null is 105, or twice the number "
        "of classes if that is more.",
    )
    c: PositiveFloat | None = Field(
        default=None,
        description="The SVMs' cost of a margin error; null chooses it by cross-validation.",
    )
    by_duration: bool = Field(
        default=True,
        description="Make an SVM's error on a session cost in proportion to its seconds.",
    )
    ranking: Literal["screen", "exhaustive"] = Field(
        default="screen",
        description="Whether dar fits hinge-loss SVMs to a least-squares shortlist or to every "
        "partition.",
    )
    partitions: str | None = Field(
        default=None,
        description="Reuse partitions: the name of the system to select them on, or the path of "
        "a saved `partitions.csv`.",
    )


class DetectorSettings(Settings):
    """How output codes become a score for each class."""

    kind: Literal["auto", "gaussian", "mixture", "codeword", "hamming"] = Field(
        default="auto",
        description="Gaussians with one shared covariance, the paper's pairs of mixtures, "
        "Gaussians centred on the classes' codewords, or Hamming decoding; auto cross-validates "
        "the first three.",
    )
    target_components: int = Field(
        default=4, ge=1, le=1024, description="Components in the mixture of a class's own codes."
    )
    competitor_components: int = Field(
        default=32,
        ge=1,
        le=1024,
        description="Components in the mixture of its competitors' codes.",
    )


class FusionSettings(Settings, tag="fusion_settings", training_only="systems method"):
    """How systems' scores become calibrated log-likelihoods."""

    systems: Joined[str] = Field(
        default=["ppr_vsm", "sdc_vsm"],
        min_length=1,
        description="The systems that the fusion pipeline joins, joined by `+`.",
    )
    method: Literal["logistic", "polynomial"] = Field(
        default="logistic",
        description="Multi-class logistic regression, or the mean of three polynomial SVMs "
        "followed by calibration.",
    )
    by_duration: bool = Field(
        default=True,
        description="Let each system's weight grow with the log of the seconds of speech.",
    )


class OutOfSetSettings(Settings):
    """The probability that speech is in none of the model's languages."""

    corpus: str | None = Field(
        default=None,
        description="A corpus of other languages to learn from, as well as by simulation.",
    )
