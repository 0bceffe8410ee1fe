"""Settings for building the ready models, and for adding languages to a model."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, PositiveFloat

from spoken_lid.parameters.back_end import split_names
from spoken_lid.parameters.base import Settings

ReadyName = Literal["ready-fast", "ready", "ready-best"]


class ReadySettings(Settings):
    """The `ready` pipeline, which builds the models that ship in the package."""

    build: Annotated[list[ReadyName], BeforeValidator(split_names)] = Field(
        default=["ready-fast", "ready", "ready-best"],
        min_length=1,
        description="The models to build, joined by `+`.",
    )
    fast_encoder: str = Field(default="openai/whisper-base", description="That of ready-fast.")
    fast_layer: int = Field(default=3, ge=1, description="Its pooled layer, from 1.")
    encoder: str = Field(default="openai/whisper-small", description="That of ready.")
    layer: int = Field(default=6, ge=1, description="Its pooled layer, from 1.")
    second_encoder: str = Field(
        default="facebook/w2v-bert-2.0", description="The one that ready asks when it is unsure."
    )
    best_encoder: str = Field(
        default="openai/whisper-large-v3-turbo",
        description="The one that ready-best asks when both of those leave it unsure.",
    )
    best_layer: int = Field(default=22, ge=1, description="Its pooled layer, from 1.")
    best_seconds: PositiveFloat = Field(
        default=40.0,
        description="The speech of each language in each collection that this slow encoder hears.",
    )
    most_clips: int = Field(
        default=150, ge=1, description="The most sessions of each language in each collection."
    )
    sounds: str | None = Field(
        default=None, description="A corpus of music and noise, to mix into copies of the speech."
    )
    ask_below: float = Field(
        default=0.8, gt=0, le=1, description="The probability under which ready asks on."
    )
    best_ask_below: float = Field(default=0.95, gt=0, le=1, description="That of ready-best.")
    ask_if_unknown: float = Field(
        default=0.5,
        ge=0,
        le=1,
        description="The probability of an unknown language above which a model asks on too.",
    )
    excerpt_seconds: PositiveFloat | None = Field(
        default=3.8, description="The part of a long session that is heard first; null is none."
    )
    excerpt_ask_below: float = Field(
        default=0.95, gt=0, le=1, description="The probability under which all of it is heard."
    )
    prior_power: float = Field(
        default=0.3,
        ge=0,
        le=1,
        description="A language's default prior is its number of speakers to this power.",
    )
    unknown_prior: float = Field(
        default=0.08, gt=0, lt=1, description="The default prior of a language that it lacks."
    )
    credit: str = Field(default="", description="Whose speech the models learnt from.")


class GrowSettings(Settings):
    """The `grow` pipeline, which `train --from` runs."""

    model: str | None = Field(
        default=None, description="The model to add to: a file, or a ready model's name."
    )
    trust_labels: bool = Field(
        default=False,
        description="Whether to add the speech even where it seems not to be in the known "
        "language that its label names, or several folders seem to be one language.",
    )
