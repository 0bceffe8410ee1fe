"""Settings of paper B's four systems and of i-vectors, and of the features that they share."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from spoken_lid.parameters.back_end import Joined
from spoken_lid.parameters.base import Settings

MAX_COMPONENTS = 131_072
Components = Annotated[int, Field(ge=1, le=MAX_COMPONENTS)]
Cost = Annotated[
    PositiveFloat | None,
    Field(description="Cost of the one-versus-rest SVMs; null chooses it by cross-validation."),
]


class GmmFeatureSettings(Settings, tag="gmm_feature_settings"):
    """Cepstra of the FIR filter bank with shifted deltas, for all the GMM systems."""

    sample_rate: Literal[8000, 16000] = Field(
        8000,
        description="Analysis rate in Hz; use 16000 only if no recording is narrow-band.",
    )
    rasta_pole: float = Field(0.98, ge=0, lt=1, description="The pole of the RASTA filter.")
    cepstra: int = Field(10, ge=1, le=19, description="Cepstra kept, counting C0, of the 19.")
    sdc_n: int = Field(7, ge=1, le=19, description="Cepstra in each block of shifted deltas.")
    sdc_d: int = Field(1, ge=1, le=10, description="Half the span of a delta, in frames.")
    sdc_p: int = Field(2, ge=1, le=10, description="Frames from one block to the next.")
    sdc_k: int = Field(7, ge=1, le=20, description="Number of blocks.")
    sdc_centred: bool = Field(
        True, description="Put the blocks on both sides of their frame, not all after it."
    )
    dynamic_range: PositiveFloat | None = Field(
        30.0,
        description="Frames this many dB below the loud ones are dropped; null keeps them all.",
    )
    stride: int = Field(2, ge=1, le=10, description="Use every nth of the 100 frames a second.")


class BackgroundSettings(
    Settings,
    tag="background_settings",
    training_only="background components language_components merge_threshold gender_dependent "
    "iterations variance_floor agreement",
):
    """The background model. Systems that agree on all of these share one."""

    background: Literal["ubm", "mlm", "mlm_adapt"] = Field(
        "ubm",
        description="One model of all the speech (ubm), one a language joined together (mlm), or "
        "joined adaptations of a small UBM (mlm_adapt).",
    )
    components: Components | None = Field(
        None,
        description="Components in each gender's background model, before any merging; null "
        "sizes it to the amount of speech.",
    )
    language_components: dict[str, Components] = Field(
        {}, description="Sizes of an MLM's languages, by name, in place of their equal shares."
    )
    merge_threshold: float = Field(
        1.0,
        ge=0,
        description="Pairs of an MLM's components merge if their symmetric KL divergence is under "
        "this many nats.",
    )
    gender_dependent: bool | None = Field(
        None,
        description="Whether each gender has its own models; null says yes if every class has "
        "an hour of each.",
    )
    iterations: int = Field(
        2, ge=1, le=100, description="EM passes over the speech, after a start on a sample of it."
    )
    variance_floor: float = Field(
        0.01, gt=0, le=1, description="Least variance of a component, as a share of all frames'."
    )
    agreement: float = Field(
        0.97,
        ge=0.5,
        le=1,
        description="Share of frames whose best component Gaussian preselection must find, in "
        "models of over 1,024 components; 1 scores exactly.",
    )
    n_best: int = Field(32, ge=1, le=256, description="Best components kept for each frame.")


class GmmSystemSettings(BackgroundSettings):
    """What all the GMM systems have."""

    posterior_scale: float = Field(
        0.3,
        ge=0,
        le=1,
        description="Multiplies log-likelihoods before a frame is shared among its best "
        "components: 1 gives true posteriors, 0 equal shares.",
    )


class AdaptationSettings(GmmSystemSettings, training_only="eigenchannels"):
    """What the systems that adapt the background's means have."""

    relevance: PositiveFloat = Field(
        1.0, description="MAP relevance factor: the background's weight, in frames."
    )
    eigenchannels: int = Field(
        20, ge=0, le=200, description="Rank of the inter-session compensation; 0 turns it off."
    )
    top_n: int = Field(
        10,
        ge=1,
        le=256,
        description="Of a frame's best components, how many the adapted models score.",
    )
    normalisation: Literal["llr", "max", "none"] = Field(
        "llr",
        description="Subtract from each likelihood-ratio score the log of the competitors' mean "
        "likelihood (llr), or their highest score (max).",
    )

    @model_validator(mode="after")
    def _has_posteriors(self) -> Self:
        if self.posterior_scale < 0.01:
            raise ValueError("posterior_scale must be at least 0.01 to adapt a model")
        return self


class GmmUbmSettings(AdaptationSettings, tag="gmm_ubm_settings"):
    """`gmm_ubm`: a MAP-adapted mixture for each class."""


class GmmSvmSettings(AdaptationSettings, tag="gmm_svm_settings", training_only="scoring c"):
    """`gmm_svm`: SVMs on supervectors."""

    kernel: Literal["occupancy", "kl"] = Field(
        "occupancy",
        description="Scale each adapted mean by the root of the session's own count (occupancy) "
        "or of the background's weight (kl).",
    )
    scoring: Joined[Literal["svm", "pushed", "codes"]] = Field(
        ["svm", "pushed"],
        min_length=1,
        description="Any of svm (one versus rest), pushed (the SVMs pushed back into mixtures) "
        "and codes (output codes), joined by `+`; the fuser weighs them.",
    )
    c: Cost = None


class IvectorSettings(GmmSystemSettings, tag="ivector_settings", training_only="rank passes"):
    """`ivector`: a total-variability model of the background's statistics."""

    rank: int = Field(
        400,
        ge=1,
        le=1000,
        description="Length of an i-vector; at most one value for every four training sessions.",
    )
    passes: int = Field(
        1,
        ge=0,
        le=100,
        description="EM passes on the total-variability matrix, after its PCA start.",
    )
    count_scale: float = Field(
        0.3,
        gt=0,
        le=1,
        description="Multiplies a session's statistics, since neighbouring frames are not "
        "independent.",
    )


class TokenSettings(GmmSystemSettings, training_only="weighting t1 t2 scoring c keep"):
    """What the two tokenizer systems have."""

    weighting: Literal["sqrt", "log", "idf", "none"] = Field(
        "sqrt",
        description="Scale an n-gram of overall probability p by √(1/p) (sqrt), by log(1/p) + 1 "
        "(log), or by its inverse document frequency (idf).",
    )
    t1: float = Field(
        0.2, ge=0, le=1, description="Least weight, as a multiple of the median token's."
    )
    t2: float = Field(
        20.0, ge=1, description="Greatest weight, as a multiple of the median token's."
    )
    square_root: bool = Field(
        True, description="Take square roots of the weighted relative frequencies."
    )
    scoring: Joined[Literal["svm", "codes"]] = Field(
        ["svm"],
        min_length=1,
        description="Either of svm (one versus rest) and codes (output codes), or `svm+codes`.",
    )
    c: Cost = None
    keep: float = Field(
        1.0,
        gt=0,
        le=1,
        description="Share of the n-grams that recursive feature elimination leaves to the "
        "one-versus-rest SVMs; 1 turns it off.",
    )


class GmmUnigramSettings(TokenSettings, tag="gmm_unigram_settings"):
    """`gmm_unigram`: SVMs on how often each component is among a frame's best."""


class GmmBigramSettings(TokenSettings, tag="gmm_bigram_settings", training_only="max_bigrams"):
    """`gmm_bigram`: SVMs on sparse counts of pairs of components."""

    pair_best: int = Field(
        4, ge=1, le=16, description="Of a frame's best components, how many are paired."
    )
    lag: int = Field(2, ge=1, le=20, description="Used frames from a pair's first to its second.")
    max_bigrams: int = Field(
        2_000_000, ge=1, le=50_000_000, description="Only this many, the commonest, are kept."
    )
