"""POST /identify. An upload lies in a temporary file with no name, so none can be left behind."""

import asyncio
import io
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePath
from threading import Event
from typing import IO, Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.responses import JSONResponse
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect
from starlette.types import Message

from spoken_lid.audio import AUDIO_SUFFIXES
from spoken_lid.audio.decoders import open_stream
from spoken_lid.audio.recording import Recording
from spoken_lid.audio.stream import Stream, no_such_track
from spoken_lid.core.arrays import Array
from spoken_lid.errors import AudioError, ParameterError
from spoken_lid.service.limits import Limits, Refusal
from spoken_lid.service.schemas import Result, UploadQuery, problems
from spoken_lid.service.state import TheService

router = APIRouter()

_FILE = {"type": "string", "format": "binary"}
_FORM = {"type": "object", "properties": {"audio": _FILE}, "required": ["audio"]}
_BODY = {"multipart/form-data": {"schema": _FORM}, "application/octet-stream": {"schema": _FILE}}


@router.post(
    "/identify",
    response_model=Result,
    responses=problems(
        {
            400: "The form is malformed, or has no file named `audio`.",
            408: "The upload stalled.",
            413: "The file is too large, or the recording too long.",
            422: "The file cannot be read, or the query is wrong.",
            503: "The server is busy.",
            507: "The server has no room for the upload.",
        }
    ),
    openapi_extra={"requestBody": {"required": True, "content": _BODY}},
)
async def identify(
    request: Request, query: Annotated[UploadQuery, Query()], service: TheService
) -> JSONResponse:
    """Tell the language of a file, sent as the body or as the form field `audio`."""
    if (query.rate is None) != (query.encoding is None):
        raise ParameterError("headerless audio needs both rate and encoding")
    recognizer, limits = service.recognizer, service.limits
    with service.uploads.take():
        async with AsyncExitStack() as files:
            upload = _Upload(
                await _receive(_limited(request, limits), files),
                query.rate,
                query.channel,
                track=query.track,
                encoding=query.encoding,
                limits=limits,
            )

            def answer() -> dict[str, Any]:
                upload.check_length()
                return recognizer.identify(
                    upload,
                    timeline=query.timeline,
                    thorough=query.thorough,
                    workers=1,
                    **query.candidates(recognizer.languages),
                ).to_dict()

            # After the body, the only message left to come is that the client has gone.
            watcher = asyncio.ensure_future(request.receive())
            watcher.add_done_callback(lambda _: upload.abandoned.set())
            try:
                return JSONResponse(await service.uploads.run(answer))
            finally:
                watcher.cancel()


def _limited(request: Request, limits: Limits) -> Request:
    """The request, with a body that is refused once it is too large or stalls."""
    count = 0

    def check(size: int) -> None:
        if size > limits.megabytes * 1e6:
            raise Refusal(413, f"the file is larger than the limit of {limits.megabytes} MB")

    async def receive() -> Message:
        nonlocal count
        message = await limits.in_time(request.receive())
        count += len(message.get("body", b""))
        check(count)
        return message

    check(int(request.headers.get("content-length", 0)))
    return Request(request.scope, receive)


async def _receive(request: Request, files: AsyncExitStack) -> io.FileIO:
    """The uploaded file, unbuffered. Of the client's name for it, only a known suffix is kept."""
    spool: IO[bytes]
    suffix = ""
    try:
        if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            form = await files.enter_async_context(request.form(max_files=1, max_fields=16))
            if not isinstance(part := form.get("audio"), UploadFile):
                raise Refusal(400, "the form needs a file named audio, as in curl -F audio=@a.wav")
            spool, suffix = part.file, PurePath(part.filename or "").suffix.lower()
        else:
            spool = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            async for chunk in request.stream():
                spool.write(chunk)
        file = files.enter_context(io.FileIO(spool.fileno(), closefd=False))
        spool.flush()
    except OSError as error:
        raise Refusal(507, f"the server cannot store the upload: {error.strerror}") from error
    file.name = "audio" + suffix * (suffix in AUDIO_SUFFIXES)
    return file


@dataclass(frozen=True)
class _Upload(Recording):
    """A recording whose reading stops past the limit of length, or when its client has gone."""

    source: Any
    limits: Limits = field(default_factory=Limits)
    abandoned: Event = field(default_factory=Event)

    def check_length(self) -> None:
        """Refuse at once, where the length is known without decoding."""
        with self.open() as stream:
            self._check((stream.known_frames() or 0) / stream.sample_rate)

    @contextmanager
    def open(self) -> Iterator[Stream]:
        # It is read by one thread at a time, so it need not be copied as other open files are.
        details = PurePath(self.name).suffix, self.track, self.sample_rate, self.encoding
        try:
            with open_stream(self.source, *details) as stream:
                if self.track not in (None, stream.track):
                    raise no_such_track(self.track, len(stream.track_names))
                stream.blocks = partial(self._checked, stream.blocks, stream.sample_rate)
                yield stream
        except OSError as error:
            raise AudioError(error.strerror or str(error)) from error

    def _checked(
        self, blocks: Callable[[int], Iterator[Array]], rate: int, frame: int
    ) -> Iterator[Array]:
        for block in blocks(frame):
            frame += len(block)
            self._check(frame / rate)
            yield block

    def _check(self, seconds: float) -> None:
        if self.abandoned.is_set():
            raise ClientDisconnect
        self.limits.check_duration(seconds)
