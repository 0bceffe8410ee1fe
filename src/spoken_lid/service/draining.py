"""Letting a client read why it was refused, though it is still sending."""

import asyncio
from contextlib import suppress

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_DRAIN_SECONDS = 10


def drain_requests(app: ASGIApp) -> ASGIApp:
    """Send each answer at once, but discard the rest of the request before ending it.

    Many clients read nothing until they have sent everything. If the connection closed under them,
    they would see a reset and not the cause.
    """

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        more_to_come = scope.get("method") == "POST"
        answered = scope["type"] != "http"

        async def noting_receive() -> Message:
            nonlocal more_to_come
            message = await receive()
            more_to_come = message.get("more_body", False)
            return message

        async def draining_send(message: Message) -> None:
            nonlocal answered
            answered = True
            is_last = message["type"] == "http.response.body" and not message.get("more_body")
            if is_last and more_to_come:
                await send({**message, "more_body": True})
                with suppress(TimeoutError, asyncio.CancelledError):
                    async with asyncio.timeout(_DRAIN_SECONDS):
                        while more_to_come:
                            await noting_receive()
                message = {"type": "http.response.body"}
            await send(message)

        try:
            await app(scope, noting_receive, draining_send)
        except asyncio.CancelledError:  # which is how uvicorn ends a stop that takes too long
            if not answered:
                refusal = {"error": "the server is stopping; try again shortly"}
                await JSONResponse(refusal, 503, {"Retry-After": "1"})(scope, receive, send)

    return wrapped
