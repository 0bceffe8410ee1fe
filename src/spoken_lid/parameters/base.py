"""The base of every block of parameters."""

from pydantic import BaseModel, ConfigDict

from spoken_lid.core.storage import Stored


class Settings(BaseModel, Stored):
    """A typed, immutable block. Give each field a description: the docs are made from them."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
    )
