"""Settings of speech detection and of sessions."""

from pydantic import Field

from spoken_lid.parameters.base import Settings


class AudioSettings(Settings, tag="audio_settings"):
    """How a recording becomes sessions of speech."""

    session_seconds: float = Field(
        default=30.0,
        ge=1.0,
        le=300.0,
        description="Seconds of speech in a session; none is over 1.5 times as long.",
    )
    narrow_band: bool = Field(
        default=False,
        description="Hear everything at 8 kHz. Training sets this itself where the sample rate "
        "would give the language away.",
    )
    detect_speech: bool = Field(
        default=True,
        description="Drop silence, music and other sounds; false keeps every sample.",
    )
    margin_seconds: float = Field(
        default=0.12, ge=0.0, le=0.5, description="Seconds kept before and after detected speech."
    )
    pause_seconds: float = Field(
        default=0.5, ge=0.0, le=1.5, description="Pauses up to this many seconds are kept whole."
    )
