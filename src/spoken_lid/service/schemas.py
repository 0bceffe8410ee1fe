"""The options that the routes take, and their answers as OpenAPI describes them."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from spoken_lid.audio.samples import MAX_RATE, MIN_RATE
from spoken_lid.errors import ParameterError
from spoken_lid.formats.language_codes import CODES
from spoken_lid.formats.option_values import parse_priors, split_commas
from spoken_lid.recognition.candidates import UNKNOWN
from spoken_lid.service.limits import Limits

Encoding = Literal["s16le", "f32le", "mulaw", "alaw"]


class _Query(BaseModel):
    # A mistyped name would otherwise give an answer to another question.
    model_config = ConfigDict(extra="forbid")

    languages: list[str] = Field(
        default=[],
        description='The only candidates, as codes or names, such as en,de. "unknown" may be one.',
    )
    priors: list[str] = Field(default=[], description="Such as en=0.7,de=0.3, or flat.")
    closed_set: bool | None = Field(
        default=None, description='True never answers "unknown". False adds it to `languages`.'
    )
    unknown_prior: float | None = Field(
        default=None, ge=0, lt=1, description="That speech is in none of the candidates."
    )

    @classmethod
    def read(cls, pairs: Iterable[tuple[str, Any]]) -> Self:
        """From the names and values of a query, a form, or both."""
        given: dict[str, Any] = {"languages": [], "priors": []}
        for name, value in pairs:
            if name in ("languages", "priors"):
                given[name].append(value)
            elif given.setdefault(name, value) != value:
                raise ParameterError(f"{name}: it is given twice, with different values")
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise ParameterError(invalid_query(error.errors())) from None

    def candidates(self, labels: Sequence[str]) -> dict[str, Any]:
        """Keywords for the recognizer. Commas divide names, unless a label has one in it."""
        names = [
            name
            for text in self.languages
            for name in ([text] if text in labels else split_commas([text]))
        ]
        if names and self.closed_set is False:
            names.append(UNKNOWN)
        return {
            "languages": names or None,
            "priors": parse_priors(self.priors),
            "closed_set": bool(self.closed_set),
            "unknown_prior": self.unknown_prior,
        }


class _CodedQuery(_Query):
    codes: Literal[*CODES] | None = Field(  # type: ignore[valid-type]
        default=None, description="Spell the languages of the answer in these codes."
    )


class UploadQuery(_CodedQuery):
    timeline: bool = Field(default=False, description="Give the language at each moment.")
    max_seconds: float | None = Field(
        default=None, ge=1, description="Give a timeline, with spans cut to at most this length."
    )
    thorough: bool = Field(default=False, description="Hear all of a long recording.")
    channel: int | None = Field(default=None, ge=0, description="One channel, counted from 0.")
    track: int | None = Field(default=None, ge=0, description="One audio track, counted from 0.")
    rate: int | None = Field(
        default=None, ge=MIN_RATE, le=MAX_RATE, description="Of headerless audio, in hertz."
    )
    encoding: Encoding | None = Field(default=None, description="Of headerless audio.")


class DetectionQuery(_Query):
    encode: bool = Field(default=True, description="False for headerless s16le audio at 16 kHz.")
    video_file: str | None = Field(default=None, description="Bazarr sends it. It is not used.")


class CallQuery(_CodedQuery):
    rate: int = Field(ge=MIN_RATE, le=MAX_RATE)
    encoding: Encoding
    until: float | None = Field(default=None, gt=0, lt=1)
    within: float | None = Field(default=None, gt=0)
    token: str | None = None


class Candidate(BaseModel):
    language: str
    name: str | None
    probability: float


class Span(BaseModel):
    start: float
    end: float
    language: str
    probability: float


class Result(BaseModel):
    """What `spoken-lid identify --json` prints, without the path."""

    language: str | None = Field(description='A label, "unknown", or null for no speech.')
    name: str | None = Field(description="The language in English, where its label names one.")
    dialect: str | None = Field(default=None, description="Only if the model knows dialects.")
    probability: float | None = Field(description="That `language` is right.")
    closest: str | None = Field(description="The likeliest of the candidates.")
    shares: dict[str, float] = Field(description="Each language's share of the timeline.")
    out_of_set: float | None = Field(description="That it is no candidate, at even prior odds.")
    speech_seconds: float
    scored_seconds: float = Field(description="Of the speech that the answer rests on.")
    warnings: list[str]
    likeliest: list[Candidate] = Field(description="Given that one of the candidates is spoken.")
    scores: dict[str, float] = Field(description="Each candidate's log-likelihood ratio.")
    timeline: list[Span] = Field(default=[], description="Only if it was asked for.")
    tracks: list[str] = Field(default=[], description="Their names, if the file has several.")
    track: int = Field(default=0, description="The one identified, if the file has several.")


class Detection(BaseModel):
    detected_language: str = Field(description="Whisper's name for it, such as german.")
    language_code: str = Field(description="Whisper's code, or und if there is none to give.")
    confidence: float


class Problem(BaseModel):
    error: str


class Health(BaseModel):
    status: Literal["ok"]


class Language(BaseModel):
    label: str
    name: str | None


class Description(BaseModel):
    languages: list[Language]
    warnings: list[str]
    limits: Limits


def problems(meanings: dict[int, str]) -> dict[int | str, dict[str, Any]]:
    """A route's refusals, in the form that FastAPI takes."""
    return {status: {"model": Problem, "description": text} for status, text in meanings.items()}


def invalid_query(errors: Sequence[Any]) -> str:
    """Pydantic's errors in one line."""
    return "; ".join(
        f"{each['loc'][-1]}: "
        + ("no such parameter" if each["type"] == "extra_forbidden" else each["msg"].lower())
        for each in errors
    )
