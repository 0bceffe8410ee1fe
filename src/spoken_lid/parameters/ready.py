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
    best_encoder: str = Field(
        default="openai/whisper-large-v3-turbo",
        description="The one that ready-best asks when ready's is unsure.",
    )
    best_layer: int = Field(default=22, ge=1, description="Its pooled layer, from 1.")
    best_seconds: PositiveFloat = Field(
        default=60.0,
        description="The speech of each language in each collection that this slow encoder hears.",
    )
    ask_below: float = Field(
        default=0.9, gt=0, le=1, description="The probability under which ready-best asks it."
    )
    rare_penalty: float = Field(
        default=1.0,
        ge=0,
        le=20,
        description="Nats taken from the score of each language that Whisper does not know.",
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
    boost: float = Field(
        default=0.6,
        ge=0,
        le=2,
        description="The share by which a new class's scores are raised if it has 15 clips or "
        "fewer. More finds more of its speech, and takes more of other languages for it.",
    )
