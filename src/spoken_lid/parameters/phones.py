"""Settings of paper A's front ends."""

from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from spoken_lid.parameters.back_end import Joined
from spoken_lid.parameters.base import Settings

MAX_SDC_VALUES = 100


class PhoneRecognizerSettings(
    Settings,
    tag="hmm_settings",
    training_only="use strings training corpus labels count units components iterations minutes "
    "cepstra warp",
):
    """The phone recognizers of `ppr_vsm` and `ppr_lm`."""

    use: Joined[Literal["hmm", "brno", "imported"]] = Field(
        default=[],
        description="The sets to stack, of hmm, brno and imported, joined by `+`; empty is "
        "imported if there are strings, else hmm.",
    )
    strings: Joined[str] = Field(
        default=[],
        description="Other recognizers' output: an MLF, a CTM or a folder of .rec files for "
        "each, joined by `+`.",
    )
    training: Literal["auto", "transcripts", "self"] = Field(
        default="auto",
        description="Train one HMM recognizer for each transcribed language, or self-train them "
        "on the audio alone; auto takes transcripts where there are any.",
    )
    corpus: str | None = Field(
        default=None,
        description="A separate corpus to train the HMM recognizers on; null uses the main one.",
    )
    labels: str | None = Field(
        default=None,
        description="Transcripts as an MLF, a CTM or a folder of label files, for rows without a "
        "`phones` cell.",
    )
    count: int = Field(
        default=8,
        ge=1,
        le=64,
        description="Self-trained recognizers. Languages share one, or have several, to fit.",
    )
    units: int = Field(
        default=64, ge=2, le=256, description="Phone-like units in a self-trained recognizer."
    )
    components: Literal[1, 2, 4, 8, 16, 32] | None = Field(
        default=None, description="Gaussians a state; null is 4 with transcripts and 1 without."
    )
    iterations: int = Field(
        default=8, ge=1, le=100, description="Rounds of alignment and re-estimation."
    )
    minutes: PositiveFloat = Field(
        default=30.0, description="The most speech that one recognizer trains on."
    )
    cepstra: int = Field(
        default=10,
        ge=2,
        le=24,
        description="Cepstra a frame, counting energy, before two orders of deltas.",
    )
    normalisation: Literal["mean", "mean_variance"] = Field(
        default="mean_variance", description="What is normalised in each session's features."
    )
    warp: bool = Field(default=True, description="Normalise each session's vocal tract length.")
    penalty: float = Field(default=0.0, description="Added to a path's log score for every phone.")
    posterior_scale: float = Field(
        default=0.5,
        gt=0,
        le=1,
        description="Multiplies log-likelihoods before soft counts are taken.",
    )

    @property
    def sets(self) -> list[str]:
        return list(dict.fromkeys(self.use)) or ["imported" if self.strings else "hmm"]


class BrnoSettings(Settings, tag="brno_settings", training_only="models divide_by_priors"):
    """Brno's phone recognizers, which the user supplies."""

    models: str | None = Field(default=None, description="The folder that holds the model folders.")
    penalty: float | None = Field(
        default=0.0,
        description="Added to a path's log score for every phone; null takes each folder's own.",
    )
    divide_by_priors: bool = Field(
        default=True, description="Divide the nets' posteriors by their means in training."
    )
    posterior_scale: float = Field(
        default=0.5,
        gt=0,
        le=1,
        description="Multiplies log posteriors before soft counts are taken.",
    )


class BagSettings(Settings):
    """N-gram statistics of phones."""

    counts: Literal["soft", "best_path"] = Field(
        default="soft",
        description="Count each segment's phone posteriors, or only its decoded phone.",
    )
    order: int = Field(
        default=2, ge=1, le=4, description="The longest n-grams; past 2, vectors are sparse."
    )
    weighting: Literal["sqrt", "tfllr", "none"] = Field(
        default="sqrt",
        description="Take square roots of relative frequencies, divide them by the root of their "
        "training mean (tfllr), or leave them.",
    )


class LanguageModelSettings(Settings):
    """The n-gram models of `ppr_lm`."""

    smoothing: PositiveFloat = Field(
        default=0.03, description="The weight of the next lower order, in counts a phone."
    )


class SdcSettings(Settings, tag="sdc_settings"):
    """The shifted delta cepstra of `sdc_vsm`, as N-d-P-k."""

    n: int = Field(default=7, ge=1, le=24, description="Cepstra in a block.")
    d: int = Field(default=1, ge=1, le=20, description="Half the span of a delta, in frames.")
    p: int = Field(default=3, ge=1, le=20, description="Frames from one block to the next.")
    k: int = Field(default=6, ge=1, description="Blocks.")
    static: bool = Field(default=True, description="Add the n cepstra at the middle of the blocks.")
    temper: bool = Field(
        default=True,
        description="Decorrelate the values and squash their tails, which would otherwise rule "
        "the third moments.",
    )
    warp: bool = Field(default=True, description="Normalise each session's vocal tract length.")

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.n * (self.k + self.static) > MAX_SDC_VALUES:
            raise ValueError(
                f"a frame may have at most {MAX_SDC_VALUES} values, as the vector grows by its cube"
            )
        return self
