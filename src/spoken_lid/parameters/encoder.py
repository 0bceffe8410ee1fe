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
        description="A Hugging Face name or a folder with a speech encoder in safetensors, such "
        "as facebook/w2v-bert-2.0.",
    )
    revision: str | None = Field(
        default=None,
        min_length=1,
        description="A branch, tag or commit of that name; null is the commit that spoken-lid "
        "knows, or else main, as already downloaded.",
    )
    depth: int | None = Field(
        default=None,
        ge=1,
        description="How many of the encoder's layers are downloaded and run; null is its "
        "family's choice. A cut encoder has no decoder.",
    )
    layer: int | None = Field(
        default=None,
        ge=1,
        description="The encoder layer to pool, from 1; null leaves it to the encoder's family, "
        "or to cross-validation.",
    )
    decoder: bool = Field(
        default=True,
        description="Use the decoder and its language scores too, if there is one; false stops at "
        "the pooled layers, which is faster and less accurate.",
    )
    precision: Precision = Field(
        default="auto",
        description="The network's number format. On ONNX Runtime, auto is int8, and "
        "bfloat16 runs as float32; on a GPU, auto and int8 take 16 bits.",
    )
