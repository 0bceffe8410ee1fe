"""Settings of the pipelines that redo the papers' experiments."""

from pydantic import Field, PositiveInt

from spoken_lid.parameters.acoustic import Components
from spoken_lid.parameters.back_end import Joined
from spoken_lid.parameters.base import Settings


class PaperSettings(Settings):
    """The `paper_a` and `paper_b` pipelines."""

    code_sizes: Joined[PositiveInt] = Field(
        default=[15, 30, 60, 105, 200],
        min_length=1,
        description="The values of Q in paper A's curves of EER, joined by `+`.",
    )
    ranking_depth: int = Field(
        default=700,
        ge=1,
        le=4096,
        description="Partitions ranked on each front end, to compare them.",
    )
    background_components: Components | None = Field(
        default=None,
        description="Components when paper B's backgrounds are compared; null sizes them to the "
        "speech.",
    )
