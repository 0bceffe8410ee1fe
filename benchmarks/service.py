"""The service under load, over loopback. SOAK_SECONDS sets how long it is overloaded."""

import asyncio
import json
import os
import random
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from websockets.asyncio.client import connect

from benchmarks.listening import RATE, telephone_bytes
from benchmarks.timing import Bench
from spoken_lid import Recognizer
from spoken_lid.service.limits import Limits

HOST = "127.0.0.1"
CLIENTS = 8
_PACKETS_A_SECOND = 50  # as on a telephone line
_DROPPED_SHARE = 0.2


class Server(NamedTuple):
    port: int
    process: psutil.Process

    def cpu_seconds(self) -> float:
        return sum(self.process.cpu_times()[:2])


def run(bench: Bench, model: str = "ready-fast", clips: int = 200, call_seconds: int = 60) -> list:
    paths = bench.test_clips(clips)["path"].tolist()
    soak_seconds = float(os.environ.get("SOAK_SECONDS", 300))
    with served(model) as server:
        return [
            _throughput(server, model, paths),
            asyncio.run(_calls(server, paths, call_seconds)),
            asyncio.run(_soak(server, paths, soak_seconds)),
        ]


@contextmanager
def served(model: str) -> Iterator[Server]:
    command = [sys.executable, "-m", "spoken_lid", "serve", model, "--host", HOST, "--port", "0"]
    unguarded = {key: value for key, value in os.environ.items() if key != "SPOKEN_LID_TOKEN"}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=unguarded) as process:
        try:
            for line in process.stderr:
                if found := re.search(rf"{HOST}:(\d+)", line):
                    break
                print(line, end="", file=sys.stderr)
            else:
                sys.exit("the server did not start")
            yield Server(int(found[1]), psutil.Process(process.pid))
        finally:
            process.terminate()
            print(process.stderr.read(), end="", file=sys.stderr)


async def _post(server: Server, data: bytes, *, drop: bool = False) -> tuple[int, dict]:
    """Upload on a new connection. A bare socket takes least from the cores that the server uses."""
    reader, writer = await asyncio.open_connection(HOST, server.port)
    try:
        head = f"POST /identify HTTP/1.1\r\nHost: {HOST}\r\nContent-Length: {len(data)}\r\n\r\n"
        writer.write(head.encode() + (data[: len(data) // 2] if drop else data))
        if drop:
            await asyncio.sleep(0.1)
            return 0, {}
        head = (await reader.readuntil(b"\r\n\r\n")).decode()
        body = await reader.readexactly(int(re.search(r"content-length: (\d+)", head)[1]))
        return int(head.split()[1]), json.loads(body)
    finally:
        writer.close()


async def _post_all(server: Server, paths: list[str]) -> list[dict]:
    clients = asyncio.Semaphore(CLIENTS)

    async def post(path: str) -> dict:
        async with clients:
            return (await _post(server, Path(path).read_bytes()))[1]

    return await asyncio.gather(*map(post, paths))


def _throughput(server: Server, model: str, paths: list[str]) -> dict:
    """Against `identify` with its model already loaded and warm. The better of two turns each."""
    recognizer, ours, peer = Recognizer.load(model), [], []
    recognizer.identify(paths[0])
    for _ in range(2):
        start, own_cpu, server_cpu = time.perf_counter(), time.process_time(), server.cpu_seconds()
        expected = [each.to_dict() for each in recognizer.identify_many(paths)]
        middle, own_cpu = time.perf_counter(), time.process_time() - own_cpu
        answers = asyncio.run(_post_all(server, paths))
        peer.append(middle - start)
        ours.append(time.perf_counter() - middle)
    share = own_cpu / (server.cpu_seconds() - server_cpu)
    return {
        "work": f"{len(paths)} uploads from {CLIENTS} clients",
        "ours_seconds": min(ours),
        "peer": "identify",
        "peer_seconds": min(peer),
        "target": 0.85,
        "check": f"{'same' if answers == expected else 'DIFFERENT'} results; "
        f"{share:.2f}× by CPU time",
    }


async def _calls(server: Server, paths: list[str], seconds: int) -> dict:
    """Calls that start together, so that all want their answers at the same moment."""
    speech = b"".join(map(telephone_bytes, paths[: CLIENTS * seconds // 4]))
    audio = np.resize(
        np.frombuffer(speech, np.uint8),
        (CLIENTS, seconds * _PACKETS_A_SECOND, RATE // _PACKETS_A_SECOND),
    )
    address = f"ws://{HOST}:{server.port}/listen?rate={RATE}&encoding=mulaw"

    async def call(packets: np.ndarray) -> list[float]:
        async with connect(address, proxy=None) as socket:
            start = time.perf_counter()

            async def speak() -> None:
                for count, packet in enumerate(packets, 1):
                    await asyncio.sleep(start + count / _PACKETS_A_SECOND - time.perf_counter())
                    await socket.send(packet.tobytes())
                await socket.send("end")

            speaking = asyncio.create_task(speak())
            delays = [
                time.perf_counter() - start - json.loads(message)["seconds"]
                async for message in socket
            ]
            await speaking
            return delays

    before = server.cpu_seconds()
    delays = np.concatenate(await asyncio.gather(*map(call, audio)))
    cores = (server.cpu_seconds() - before) / seconds
    return {
        "work": f"{CLIENTS} calls of {seconds} s, the latest answer",
        "ours_seconds": delays.max(),
        "peer": "limit",
        "peer_seconds": 1,
        "target": 1,
        "check": f"median {np.median(delays):.2f} s; {len(delays)} of {CLIENTS * seconds} answers; "
        f"{cores:.2f} cores",
    }


async def _soak(server: Server, paths: list[str], seconds: float) -> dict:
    """Ten times the clients that there is room for. Those refused wait as they are told to."""
    files = [Path(path).read_bytes() for path in paths]
    expected = await _post_all(server, paths[:CLIENTS])
    statuses, refusal_seconds, megabytes = Counter(), [], []
    end = time.perf_counter() + seconds

    async def client(seed: int) -> None:
        chance = random.Random(seed)
        await asyncio.sleep(chance.random())
        while (start := time.perf_counter()) < end:
            data, drop = chance.choice(files), chance.random() < _DROPPED_SHARE
            status, _ = await _post(server, data, drop=drop)
            statuses[status] += 1
            if status == 503:
                refusal_seconds.append(time.perf_counter() - start)
            if status != 200:
                await asyncio.sleep(1)

    async def watch() -> None:
        while time.perf_counter() < end:
            megabytes.append(server.process.memory_info().rss / 1e6)
            await asyncio.sleep(seconds / 100)

    await asyncio.gather(watch(), *map(client, range(10 * Limits.uploads)))
    recovered = await _post_all(server, paths[:CLIENTS]) == expected
    fifths = ", ".join(f"{part.max():.0f}" for part in np.array_split(megabytes, 5))
    answered, refused, dropped = (statuses.pop(status, 0) for status in (200, 503, 0))
    return {
        "work": f"{10 * Limits.uploads} clients at once",
        "ours_seconds": seconds,
        "peak_mb": max(megabytes),
        "check": f"{answered} answered, {dropped} dropped, {refused} refused (99% within "
        f"{np.quantile(refusal_seconds, 0.99):.2f} s), {statuses.total()} other; MB by fifths "
        f"{fifths}; {'normal' if recovered else 'NOT NORMAL'} afterwards",
    }
