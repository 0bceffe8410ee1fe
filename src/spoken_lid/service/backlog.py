"""The messages of a call that have arrived, and wait their turn."""

import asyncio
import marshal
import tempfile
from contextlib import suppress

from fastapi import WebSocket, WebSocketDisconnect

from spoken_lid.service.limits import Refusal

_MEMORY_BYTES = 1 << 20


class Backlog:
    """Reads a WebSocket as fast as its client sends, into a temporary file with no name.

    Left in the socket, audio sent faster than real time would hold up the pings behind it, and the
    client would give the server up for dead. That is risked only past ``most_bytes``.
    """

    def __init__(self, socket: WebSocket, most_bytes: int) -> None:
        self._file = tempfile.SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115
        self._start = self._end = 0  # of the waiting messages in the file
        self._arrived, self._emptied = asyncio.Event(), asyncio.Event()
        self._reader = asyncio.create_task(self._read(socket, most_bytes))
        self._reader.add_done_callback(lambda _: self._arrived.set())

    async def receive(self) -> str | bytes:
        """The next message."""
        while self._start == self._end:
            if self._reader.done():
                raise self._reader.result()
            self._arrived.clear()
            await self._arrived.wait()
        self._file.seek(self._start)
        data, self._start = marshal.load(self._file), self._file.tell()
        if self._start == self._end:
            self._start = self._end = 0
            self._emptied.set()
        return data

    def close(self) -> None:
        self._reader.cancel()
        with suppress(OSError):  # on a full disk, it would try the failed write again
            self._file.close()

    async def _read(self, socket: WebSocket, most_bytes: int) -> Exception:
        """Returns why no more messages will come."""
        while (message := await socket.receive())["type"] != "websocket.disconnect":
            data = message["text"] if message.get("bytes") is None else message["bytes"]
            try:
                self._file.seek(self._end)
                marshal.dump(data, self._file)
                self._file.flush()
            except OSError as error:
                self._start = self._end
                return Refusal(507, f"the server cannot store the audio: {error.strerror}")
            self._end = self._file.tell()
            self._arrived.set()
            if self._end > most_bytes:
                self._emptied.clear()
                await self._emptied.wait()
        return WebSocketDisconnect()
