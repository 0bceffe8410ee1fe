"""Settings of the pretrained speech encoder."""

from typing import Literal

from pydantic import Field

from spoken_lid.parameters.base import Settings

Precision = Literal["auto", "int8", "bfloat16", "float32"]


class EncoderSettings(Settings):
    """The pretrained network behind ``encoder_vsm``."""

    model: str = Field(
        default="openai/whisper-small",
        min_length=1,
        description="A Hugging Face name or a folder: Whisper, or the wav2vec 2.0 family, in "
        "safetensors.",
    )
    revision: str | None = Field(
        default=None,
        min_length=1,
        description="A branch, tag or commit of that name; null is main, as already downloaded.",
    )
    layer: int | None = Field(
        default=None,
        ge=1,
        description="The encoder layer to pool, from 1; null lets cross-validation choose one "
        "or several.",
    )
    decoder: bool = Field(
        default=True,
        description="Use Whisper's decoder and language scores too; false stops at the pooled "
        "layers, which is faster and less accurate.",
    )
    precision: Precision = Field(
        default="auto",
        description="The network's number format. On a CPU, auto is int8 for Whisper, which "
        "runs bfloat16 as float32; on a GPU, auto and int8 take 16 bits.",
    )
