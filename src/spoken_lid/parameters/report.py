"""Settings of the HTML reports."""

from pydantic import Field

from spoken_lid.parameters.base import Settings


class ReportSettings(Settings):
    """What a report gives away. By default it holds no audio, full path or speaker's name."""

    embed_audio: bool = Field(
        default=False,
        description="Put the first 30 s of each listed recording in the page, so that it plays "
        "on any machine.",
    )
    show_names: bool = Field(
        default=False,
        description="Show full paths and speakers' names, in place of paths within the corpus "
        "and speakers' numbers.",
    )
