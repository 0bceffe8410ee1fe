"""The WebSocket /listen: raw samples in, and a result out for each second of them."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, WebSocket, WebSocketDisconnect, status
from pydantic import ValidationError

from spoken_lid.errors import ParameterError, SpokenLidError
from spoken_lid.recognition.call import Call
from spoken_lid.service.limits import Refusal
from spoken_lid.service.schemas import CallQuery, invalid_query
from spoken_lid.service.state import Service, TheService

router = APIRouter()


@router.websocket("/listen")
async def listen(socket: WebSocket, service: TheService) -> None:
    # Browsers hide why a handshake failed, so the cause of a refusal is sent as a message.
    await socket.accept()
    with suppress(WebSocketDisconnect):
        try:
            with service.calls.take():
                await _converse(socket, service)
        except (Refusal, SpokenLidError) as error:
            code = error.status if isinstance(error, Refusal) else 422
            await socket.send_json({"error": str(error), "status": code})
            await socket.close(
                status.WS_1013_TRY_AGAIN_LATER if code == 503 else status.WS_1008_POLICY_VIOLATION
            )
        else:
            await socket.close()


async def _converse(socket: WebSocket, service: Service) -> None:
    query, recognizer = _read_query(socket), service.recognizer
    follower = recognizer.follow(query.rate, **query.candidates(recognizer.languages))
    call = Call(follower, query.encoding, query.until)

    async def send(results: Iterator[dict[str, Any]]) -> None:
        while result := await service.calls.run(lambda: next(results, None)):
            service.limits.check_duration(result["seconds"])
            await socket.send_json(result)

    while not call.decided:
        message = await service.limits.in_time(socket.receive())
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        if (data := message.get("bytes")) is not None:
            if call.add(data):
                await send(call.results())
        elif message["text"].strip() == "end":
            return await send(call.finish())
        else:
            raise Refusal(400, 'send samples as binary messages; the only text message is "end"')


def _read_query(socket: WebSocket) -> CallQuery:
    given = socket.query_params
    try:
        return CallQuery.model_validate({**given, "languages": given.getlist("languages")})
    except ValidationError as error:
        raise ParameterError(invalid_query(error.errors())) from None
