"""Settings of the system on bottleneck features."""

from pydantic import Field

from spoken_lid.parameters.base import Settings

MAX_DIMENSIONS = 256


class BottleneckSettings(Settings):
    """`bottleneck_vsm`: the covariance of a small network's phonetic features."""

    dimensions: int = Field(
        default=192,
        ge=2,
        le=MAX_DIMENSIONS,
        description="Features kept for each 40 ms; a vector has about half the square of this.",
    )
    power: float = Field(
        default=0.5,
        ge=0.1,
        le=1,
        description="The covariance matrix is raised to this power; 1 leaves it as it is.",
    )
