"""Telephone calls through nginx, in Twilio's messages and in real time, each with a deadline.

They all start together, which is the worst case. Each is a test clip of main15 with enough speech
to reach the deadline. The first round has four candidates for each call and stops when it is sure.
The second has every language and no `until`, so that each call runs to its deadline.
"""

import asyncio
import base64
import json
import time
from contextlib import suppress

import numpy as np
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosedOK

from benchmarks.listening import RATE, telephone_bytes
from benchmarks.proxy import behind_nginx
from benchmarks.service import served
from benchmarks.timing import Bench
from spoken_lid import Recognizer
from spoken_lid.audio import decode_raw

CALLS = 16
WITHIN_SECONDS = 3
_PACKET_BYTES = RATE // 50
_ALLOWED_DELAY_SECONDS = 1  # from the last of the audio that an answer rests on


def run(bench: Bench, model: str = "ready-fast") -> list[dict]:
    clips, random = bench.test_clips(), np.random.default_rng(0)
    languages, recognizer, calls = set(clips["language"]), Recognizer.load(model), []
    for clip in clips.sample(frac=1, random_state=0).itertuples():
        follower = recognizer.follow(RATE)
        follower.push(decode_raw(audio := telephone_bytes(clip.path), "mulaw"))
        if follower.speech_seconds() > WITHIN_SECONDS + 0.5:
            others = random.choice(sorted(languages - {clip.language}), 3, replace=False)
            calls.append((audio, clip.language, ",".join([clip.language, *others])))
        if len(calls) == CALLS:
            break
    with served(model) as server, behind_nginx(server.port) as address:
        rows = []
        for narrowed in (True, False):
            before = server.cpu_seconds()
            rows.append(asyncio.run(_round(address, calls, narrowed)))
            rows[-1]["check"] += f"; {server.cpu_seconds() - before:.1f} s of CPU"
        return rows


async def _round(address: str, calls: list[tuple[bytes, str, str]], narrowed: bool) -> dict:
    answers = await asyncio.gather(
        *(
            _call(
                address,
                f"CA{number}",
                audio,
                {"until": "0.95", "languages": names} if narrowed else {},
            )
            for number, (audio, _, names) in enumerate(calls)
        )
    )
    reasons = [answer["decided_by"] for answer in answers]
    right = sum(answer["language"] == call[1] for answer, call in zip(answers, calls, strict=True))
    return {
        "work": f"{CALLS} calls through nginx, {'until 0.95 ' * narrowed}"
        f"within {WITHIN_SECONDS} s, the latest decision",
        "ours_seconds": max(answer["delay"] for answer in answers),
        "peer": "limit",
        "peer_seconds": _ALLOWED_DELAY_SECONDS,
        "target": 1,
        "check": f"{reasons.count('probability')} by probability, {reasons.count('deadline')} by "
        f"deadline, {reasons.count(None)} undecided; {right} right; at most "
        f"{max(answer['speech_seconds'] for answer in answers):.2f} s of speech",
    }


async def _call(address: str, call_id: str, audio: bytes, options: dict[str, str]) -> dict:
    """The last answer, with its `delay` in seconds."""
    async with connect(f"ws://{address}/listen", proxy=None) as socket:
        start = {"callSid": call_id, "customParameters": options | {"within": str(WITHIN_SECONDS)}}
        await socket.send(json.dumps({"event": "start", "start": start}))
        started = time.perf_counter()

        async def speak() -> None:
            with suppress(ConnectionClosedOK):
                for at in range(0, len(audio), _PACKET_BYTES):
                    await asyncio.sleep(started + (at + _PACKET_BYTES) / RATE - time.perf_counter())
                    payload = base64.b64encode(audio[at : at + _PACKET_BYTES]).decode()
                    await socket.send(json.dumps({"event": "media", "media": {"payload": payload}}))
                await socket.send(json.dumps({"event": "stop"}))

        speaking = asyncio.create_task(speak())
        async for message in socket:
            answer = json.loads(message)
            answer["delay"] = time.perf_counter() - started - answer["seconds"]
        await speaking
        return answer
