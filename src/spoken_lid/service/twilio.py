"""The messages of Twilio's Media Streams.

They are described at https://www.twilio.com/docs/voice/media-streams/websocket-messages.
"""

from difflib import get_close_matches
from typing import Annotated, Any, Literal

from pydantic import AliasPath, Base64Bytes, BaseModel, Field, TypeAdapter, ValidationError
from starlette.requests import HTTPConnection

from spoken_lid.service.limits import Refusal
from spoken_lid.service.schemas import CallQuery, invalid_query

Track = Literal["inbound", "outbound"]


def _at(*path: str, **keywords: Any) -> Any:
    return Field(validation_alias=AliasPath(*path), **keywords)


class Start(BaseModel):
    event: Literal["start"]
    call_id: str = _at("start", "callSid", max_length=200)
    tracks: list[Track] = _at("start", "tracks", default=["inbound"])
    parameters: dict[str, str] = _at("start", "customParameters", default={})
    encoding: Literal["audio/x-mulaw"] = _at(
        "start", "mediaFormat", "encoding", default="audio/x-mulaw"
    )
    rate: int = _at("start", "mediaFormat", "sampleRate", default=8000)
    channels: Literal[1] = _at("start", "mediaFormat", "channels", default=1)

    def options(self) -> list[tuple[str, str]]:
        """What another client puts in the query, which Twilio's addresses cannot have.

        A stream may have parameters of its own. Those that look like a mistyped option are kept,
        so as to be refused.
        """
        names = list(CallQuery.model_fields)
        ours = [
            pair for pair in self.parameters.items() if get_close_matches(pair[0], names, 1, 0.9)
        ]
        return [*ours, ("rate", str(self.rate)), ("encoding", "mulaw")]


class Media(BaseModel):
    event: Literal["media"]
    track: Track = _at("media", "track", default="inbound")
    payload: Base64Bytes = _at("media", "payload")


class Other(BaseModel):
    event: Literal["connected", "stop", "dtmf", "mark"]


Message = Annotated[Start | Media | Other, Field(discriminator="event")]
_MESSAGE: TypeAdapter[Message] = TypeAdapter(Message)


def parse(text: str) -> Message:
    try:
        return _MESSAGE.validate_json(text)
    except ValidationError as error:
        if faults := [each for each in error.errors() if each["loc"]]:
            raise Refusal(400, f"in Twilio's message, {invalid_query(faults)}") from None
        raise Refusal(
            400,
            'send samples as binary messages; a text message must be "end", or one of Twilio\'s',
        ) from None


def is_twilio(connection: HTTPConnection) -> bool:
    """Whether the client is Twilio itself, to which any answer is an error (31924 or 31951)."""
    return "x-twilio-signature" in connection.headers
