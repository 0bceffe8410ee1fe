"""The application on a socket, under uvicorn."""

import logging
import re
import signal
import socket
from functools import partial
from typing import Any

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from spoken_lid.errors import ParameterError
from spoken_lid.recognition.call import warm_up
from spoken_lid.service.access import is_loopback
from spoken_lid.service.app import create_app
from spoken_lid.service.state import Service

logger = logging.getLogger(__name__)

_MESSAGE_BYTES = 16_000_000


def reserve(host: str, port: int, token: str | None) -> socket.socket:
    """A socket bound to the address. It refuses connections until `run` has a warm model."""
    if token is None and not is_loopback(host):
        raise ParameterError(
            f"other machines could reach --host {host}, so it needs a token: "
            "set SPOKEN_LID_TOKEN, or give --token"
        )
    if token is not None and not re.fullmatch(r"[!-~]+", token):
        raise ParameterError("a token is sent in a header, so it must be ASCII with no spaces")
    # asyncio sends small messages without delay only on sockets that name their protocol.
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise ParameterError(
            f"cannot listen on {host}, port {port}: {error.strerror}; change --host or --port"
        ) from error
    return listener


def run(service: Service, listener: socket.socket) -> None:
    """Serve until Ctrl-C or SIGTERM, and then finish the uploads in hand, if they are quick."""
    warm_up(service.recognizer.model)
    config = uvicorn.Config(
        create_app(service),
        http=partial(_ImpatientProtocol, service.limits.idle_seconds),  # type: ignore[arg-type]
        ws_max_size=_MESSAGE_BYTES,
        # A pong may wait behind audio. `Pace` finds a client that has gone.
        ws_ping_timeout=None,
        timeout_graceful_shutdown=service.limits.stop_seconds,
        ws_per_message_deflate=False,
        log_level="warning",  # lower levels print each query, which may hold the token
    )
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # the client is told
    server = uvicorn.Server(config)
    # uvicorn passes a signal on when it has shut down, which would make a clean stop a failure.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)
    listener.listen()
    host, port = listener.getsockname()[:2]
    logger.info(
        "Serving on http://%s:%d (Ctrl-C stops)", f"[{host}]" if ":" in host else host, port
    )
    server.run([listener])


class _ImpatientProtocol(H11Protocol):
    """Closes a connection that takes too long over the head of a request. uvicorn would wait."""

    def __init__(self, idle_seconds: int, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._idle_seconds = idle_seconds
        self._timer = self.loop.call_later(idle_seconds, self._give_up)

    def on_response_complete(self) -> None:
        self._timer.cancel()
        self._timer = self.loop.call_later(self._idle_seconds, self._give_up)
        super().on_response_complete()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def _give_up(self) -> None:
        # A connection that has become a WebSocket is no longer ours. One with a request in hand
        # is closed after its answer.
        if self.transport.get_protocol() is self and not self.transport.is_closing():
            self.shutdown()
