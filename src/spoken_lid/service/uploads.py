"""Receiving and identifying a file. It is kept with no name, so none can be left behind."""

import asyncio
import io
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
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
from spoken_lid.service.limits import Limits, Pace, Refusal
from spoken_lid.service.monitoring import outcome
from spoken_lid.service.schemas import Result, UploadQuery, problems
from spoken_lid.service.state import Service, TheService

router = APIRouter()

_FIELD_BYTES = 16_000
_FILE = {"type": "string", "format": "binary"}


def upload_route(file_field: str) -> dict[str, Any]:
    """What OpenAPI says of a route that takes a file, as keywords for FastAPI."""
    form = {"type": "object", "properties": {file_field: _FILE}, "required": [file_field]}
    body = {"multipart/form-data": {"schema": form}, "application/octet-stream": {"schema": _FILE}}
    refusals = {
        400: f"The form is malformed, or has no file named `{file_field}`.",
        408: "The upload stalled, or is too slow.",
        413: "The file is too large, or the recording too long.",
        422: "The file cannot be read, or an option is wrong.",
        503: "The server is busy, or stopping.",
        507: "The server has no room for the upload.",
    }
    return {
        "responses": problems(refusals),
        "openapi_extra": {"requestBody": {"required": True, "content": body}},
    }


@router.post("/identify", response_model=Result, **upload_route("audio"))
async def identify(
    request: Request, _query: Annotated[UploadQuery, Query()], service: TheService
) -> JSONResponse:
    """Tell the language of a file, sent as the body or as the form field `audio`.

    The options may be in the query, or be fields of the form.
    """
    async with received(request, service, "audio") as (file, options):
        return JSONResponse(await answer(request, service, file, UploadQuery.read(options)))


@asynccontextmanager
async def received(
    request: Request, service: Service, file_field: str
) -> AsyncIterator[tuple[io.FileIO, list[tuple[str, Any]]]]:
    """Hold a place, and give the uploaded file with the options of both the query and the form.

    The file is unbuffered. Of the client's name for it, only a known suffix is kept.
    """
    spool: IO[bytes]
    suffix = ""
    options: list[tuple[str, Any]] = request.query_params.multi_items()
    async with AsyncExitStack() as held:
        held.enter_context(service.uploads.take())
        request = _limited(request, service.limits)
        try:
            if request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
                form = await held.enter_async_context(
                    request.form(max_files=1, max_fields=256, max_part_size=_FIELD_BYTES)
                )
                if not isinstance(part := form.get(file_field), UploadFile):
                    example = f"curl -F {file_field}=@a.wav"
                    raise Refusal(400, f"the form needs a file named {file_field}, as in {example}")
                spool, suffix = part.file, PurePath(part.filename or "").suffix.lower()
                options += [pair for pair in form.multi_items() if pair[1] is not part]
            else:
                spool = held.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                async for chunk in request.stream():
                    spool.write(chunk)
            file = held.enter_context(io.FileIO(spool.fileno(), closefd=False))
            spool.flush()
        except OSError as error:
            raise Refusal(507, f"the server cannot store the upload: {error.strerror}") from error
        file.name = "audio" + suffix * (suffix in AUDIO_SUFFIXES)
        yield file, options


async def answer(
    request: Request, service: Service, file: io.FileIO, query: UploadQuery
) -> dict[str, Any]:
    """Identify a file in its turn, unless its client goes first."""
    if (query.rate is None) != (query.encoding is None):
        raise ParameterError("headerless audio needs both rate and encoding")
    recognizer = service.recognizer
    upload = _Upload(
        file,
        query.rate,
        query.channel,
        track=query.track,
        encoding=query.encoding,
        limits=service.limits,
    )

    def work() -> dict[str, Any]:
        tracks = upload.inspect()
        result = recognizer.identify(
            upload,
            timeline=query.timeline,
            max_seconds=query.max_seconds,
            thorough=query.thorough,
            workers=1,
            **query.candidates(recognizer.languages),
        )
        return result.to_dict(query.codes) | tracks

    # After the body, the only message left to come is that the client has gone.
    watcher = asyncio.ensure_future(request.receive())
    watcher.add_done_callback(lambda _: upload.abandoned.set())
    try:
        fields = outcome(request).answers[None] = await service.uploads.run(work)
    finally:
        watcher.cancel()
    return fields


def _limited(request: Request, limits: Limits) -> Request:
    """The request, with a body that is refused once it is too large or too slow."""
    count, pace = 0, Pace(limits)

    def check(size: int) -> None:
        if size > limits.megabytes * 1e6:
            raise Refusal(413, f"the file is larger than the limit of {limits.megabytes} MB")

    async def receive() -> Message:
        nonlocal count
        message = await pace.wait(request.receive())
        pace.count(size := len(message.get("body", b"")))
        count += size
        check(count)
        return message

    check(int(request.headers.get("content-length", 0)))
    return Request(request.scope, receive)


@dataclass(frozen=True)
class _Upload(Recording):
    """A recording whose reading stops past the limit of length, or when its client has gone."""

    source: Any
    limits: Limits = field(default_factory=Limits)
    abandoned: Event = field(default_factory=Event)

    def inspect(self) -> dict[str, Any]:
        """The answer's fields about tracks. One that is plainly too long is refused at once."""
        with self.open() as stream:
            self._check((stream.known_frames() or 0) / stream.sample_rate)
            names = stream.track_names
            return {"tracks": names, "track": stream.track} if len(names) > 1 else {}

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
