"""Settings of the synthetic demo corpus."""

from typing import Self

from pydantic import Field, model_validator

from spoken_lid.parameters.base import Settings


class DemoSettings(Settings):
    """The size and the difficulty of the demo corpus. Every speaker has one recording."""

    classes: int = Field(
        default=15, ge=2, le=15, description="Number of languages and dialects to synthesise."
    )
    train_speakers: int = Field(
        default=8, ge=1, le=1000, description="Speakers of each class in the train split."
    )
    dev_speakers: int = Field(
        default=5, ge=0, le=1000, description="Speakers of each class in the development split."
    )
    calibration_speakers: int = Field(
        default=4, ge=0, le=1000, description="Speakers of each class in the calibration split."
    )
    test_speakers: int = Field(
        default=8, ge=0, le=1000, description="Speakers of each class in the test split."
    )
    recording_seconds: float = Field(
        default=30.0, ge=2.0, le=3600.0, description="Length of a train or development recording."
    )
    longest_trial_seconds: int = Field(
        default=30,
        ge=3,
        le=30,
        description="Of the 30, 10 and 3 s trials, make only those up to this length.",
    )
    phone_minutes: float = Field(
        default=20.0,
        ge=0.0,
        description="Minutes of each recognizer class's train audio that get phone times.",
    )
    min_snr_db: float = Field(
        default=0.0,
        ge=0.0,
        le=100.0,
        description="Lowest signal-to-noise ratio of a recording; under 20 dB, it echoes too.",
    )
    max_snr_db: float = Field(
        default=30.0, ge=0.0, le=100.0, description="Highest signal-to-noise ratio of a recording."
    )
    seed: int = Field(default=0, ge=0, description="Seed of the voices, the words and the noise.")

    @model_validator(mode="after")
    def _check_snr_range(self) -> Self:
        if self.min_snr_db > self.max_snr_db:
            raise ValueError("min_snr_db must not be above max_snr_db")
        return self
