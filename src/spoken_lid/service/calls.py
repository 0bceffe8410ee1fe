"""The WebSocket /listen: samples in, raw or in Twilio's messages, and a result for each second."""

import asyncio
from collections.abc import Iterator
from contextlib import closing, suppress
from time import perf_counter
from typing import Any

from fastapi import APIRouter, WebSocket, WebSocketDisconnect, status

from spoken_lid.errors import ParameterError, SpokenLidError
from spoken_lid.recognition.call import Call
from spoken_lid.service import twilio
from spoken_lid.service.access import check_token, given_token
from spoken_lid.service.backlog import Backlog
from spoken_lid.service.limits import Pace, Refusal
from spoken_lid.service.monitoring import outcome
from spoken_lid.service.schemas import CallQuery, problems
from spoken_lid.service.state import Service, TheService

router = APIRouter()

_REMEMBERED_CALLS = 1000
_TOKEN_SECONDS = 5  # that a client has to give its token, if that is to come in a message
_REASON_BYTES = 123  # the most that a WebSocket's closing message holds


async def listen(socket: WebSocket, service: TheService) -> None:
    token = given_token(socket)
    # Twilio can send neither a header nor a query, so its token comes in its start message.
    token_to_come = bool(service.token) and token is None and not socket.query_params
    if not token_to_come:
        check_token(token, service.token)
    # Browsers hide why a handshake failed, so the cause of a refusal is sent as a message.
    await socket.accept()
    with suppress(WebSocketDisconnect):
        await _Conversation(socket, service).hold(token_to_come)


@router.get("/calls/{call_id}", responses=problems({404: "No recent call has this id."}))
async def latest_answers(call_id: str, service: TheService) -> list[dict[str, Any]]:
    """The latest answer about each track of a Twilio call, and the error that ended it, if any."""
    if call_id not in service.twilio_calls:
        raise Refusal(404, f"none of the last {_REMEMBERED_CALLS} Twilio calls has this id")
    return list(service.twilio_calls[call_id].values())


class _Conversation:
    """One client's. Raw samples are the track None."""

    def __init__(self, socket: WebSocket, service: Service) -> None:
        self._socket, self._service = socket, service
        self._options = socket.query_params.multi_items()
        self._tracks: dict[str | None, Call] = {}
        self._call_id: str | None = None
        self._latest: dict[str | None, dict[str, Any]] = {}

    async def hold(self, token_to_come: bool) -> None:
        """Answer until the call is decided, ended or refused, and close the socket."""
        service, code, cause = self._service, status.WS_1000_NORMAL_CLOSURE, ""
        try:
            if token_to_come:
                self._start(await self._start_with_token())
            elif {"rate", "encoding"} & set(self._socket.query_params):
                self._track(None)  # so that a wrong query is refused at once
            most_bytes = service.limits.megabytes * 1_000_000
            with service.calls.take(), closing(Backlog(self._socket, most_bytes)) as backlog:
                await self._follow(backlog)
        except (Refusal, SpokenLidError) as error:
            refusal = error if isinstance(error, Refusal) else Refusal(422, str(error))
            outcome(self._socket).status = refusal.status
            await self._send(None, {"error": str(refusal), "status": refusal.status})
            is_busy = refusal.status == 503
            code = status.WS_1013_TRY_AGAIN_LATER if is_busy else status.WS_1008_POLICY_VIOLATION
            cause = str(refusal).encode()[:_REASON_BYTES].decode(errors="ignore")
        with suppress(TimeoutError):
            await asyncio.wait_for(self._socket.close(code, cause), service.limits.idle_seconds)

    async def _start_with_token(self) -> twilio.Start:
        """Until it has come, the client holds no place."""
        with suppress(TimeoutError, Refusal):
            async with asyncio.timeout(_TOKEN_SECONDS):
                for _ in ("connected", "start"):
                    if (arrived := await self._socket.receive())["type"] != "websocket.receive":
                        raise WebSocketDisconnect
                    if isinstance(start := twilio.parse(arrived.get("text") or ""), twilio.Start):
                        check_token(start.parameters.get("token"), self._service.token)
                        return start
        raise Refusal(401, "give this server's token in the query, or as Twilio's parameter token")

    async def _follow(self, backlog: Backlog) -> None:
        pace = Pace(self._service.limits)
        while not (self._tracks and all(call.decided_by for call in self._tracks.values())):
            data = await pace.wait(backlog.receive())
            pace.count(len(data))
            if isinstance(data, bytes):
                await self._add(None, data)
            elif data.strip() == "end" or (message := twilio.parse(data)).event == "stop":
                break
            elif isinstance(message, twilio.Start):
                self._start(message)
            elif isinstance(message, twilio.Media):
                await self._add(message.track, message.payload)
        for track, call in self._tracks.items():
            await self._answer(track, call.finish())

    def _start(self, start: twilio.Start) -> None:
        if self._call_id is not None:
            raise Refusal(400, "a stream has only one start message")
        self._call_id, self._tracks = start.call_id, {}
        self._options += start.options()
        recent = self._service.twilio_calls
        # A call may have several streams, one after another or one for each track.
        self._latest = recent[start.call_id] = recent.pop(start.call_id, {})
        for track in (None, *start.tracks):
            self._latest.pop(track, None)
        if len(recent) > _REMEMBERED_CALLS:
            del recent[next(iter(recent))]
        for track in start.tracks:
            self._track(track)

    def _track(self, track: str | None) -> Call:
        if track not in self._tracks:
            if (track is None) != (self._call_id is None):
                raise ParameterError(
                    "send either binary messages, or Twilio's start and then media"
                )
            query, recognizer = CallQuery.read(self._options), self._service.recognizer
            follower = recognizer.follow(query.rate, **query.candidates(recognizer.languages))
            self._tracks[track] = Call(
                follower, query.encoding, query.until, query.within, query.codes
            )
        return self._tracks[track]

    async def _add(self, track: str | None, samples: bytes) -> None:
        if (call := self._track(track)).add(samples):
            await self._answer(track, call.results())

    async def _answer(self, track: str | None, results: Iterator[dict[str, Any]]) -> None:
        service, started = self._service, perf_counter()
        while result := await service.calls.run(lambda: next(results, None)):
            service.metrics.live_seconds.observe(perf_counter() - started)
            service.limits.check_duration(result["seconds"])
            await self._send(track, result)
            started = perf_counter()

    async def _send(self, track: str | None, message: dict[str, Any]) -> None:
        if self._call_id is not None:
            message = self._latest[track] = {"call_id": self._call_id, "track": track, **message}
        if "error" not in message:
            outcome(self._socket).answers[track] = message
        if not twilio.is_twilio(self._socket):
            try:
                async with asyncio.timeout(self._service.limits.idle_seconds):
                    await self._socket.send_json(message)
            except TimeoutError:  # a client that does not read must not keep its place
                outcome(self._socket).status = 408
                raise WebSocketDisconnect from None
