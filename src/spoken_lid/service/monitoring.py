"""What operators see: metrics for Prometheus, and a log of requests."""

import json
import logging
from dataclasses import dataclass, field
from datetime import UTC, datetime
from time import perf_counter
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

request_log = logging.getLogger("spoken_lid.requests")
"""It has a line of JSON for each request, at the level DEBUG."""

_BUCKET_SECONDS = (0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)
_LOGGED_FIELDS = ("call_id", "track", "language", "probability", "speech_seconds", "decided_by")


class Metrics:
    """One service's. No label comes from a client's text, so their number is bounded."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        ours: dict[str, Any] = {"namespace": "spoken_lid", "registry": self.registry}
        timed: dict[str, Any] = ours | {"buckets": _BUCKET_SECONDS}
        self.requests = Counter("requests", "Requests and calls.", ["route", "status"], **ours)
        self.refusals = Counter("refusals", "Those that got an error.", ["status"], **ours)
        self.answers = Counter("answers", "Of files, and calls' last.", ["language"], **ours)
        self.clients = Gauge("clients", "Uploads or calls in hand.", ["kind"], **ours)
        self.queue = Gauge("queue", "Those that wait for a thread.", ["kind"], **ours)
        self.request_seconds = Histogram("request_seconds", "Of HTTP requests.", ["route"], **timed)
        self.live_seconds = Histogram("live_answer_seconds", "Of each answer in a call.", **timed)


@dataclass
class Outcome:
    """What became of a request or a call."""

    status: int = 500
    answers: dict[str | None, dict[str, Any]] = field(default_factory=dict)
    """The latest about each track of a call. The only one of anything else is under None."""


def outcome(connection: HTTPConnection) -> Outcome:
    """Where a route notes what `monitor` cannot see."""
    return connection.scope["outcome"]


def monitor(app: ASGIApp, metrics: Metrics) -> ASGIApp:
    """Count and log each request as it ends."""

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        scope["outcome"], started = Outcome(), perf_counter()

        async def noting_send(message: Message) -> None:
            if message["type"].endswith(("response.start", "websocket.accept")):
                scope["outcome"].status = message.get("status", 101)
            await send(message)

        try:
            await app(scope, receive, noting_send)
        finally:
            if scope["type"] != "lifespan":
                _record(scope, perf_counter() - started, metrics)

    return wrapped


def _record(scope: Scope, seconds: float, metrics: Metrics) -> None:
    # The path that was asked for, like the query, could hold a file's name or a token.
    route = getattr(scope.get("route"), "path", "other")
    status, answers = scope["outcome"].status, scope["outcome"].answers.values()
    metrics.requests.labels(route, status).inc()
    if status >= 400:
        metrics.refusals.labels(status).inc()
    if scope["type"] == "http":
        metrics.request_seconds.labels(route).observe(seconds)
    for answer in answers:
        metrics.answers.labels(answer["language"] or "no speech").inc()
    line = {
        "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "route": route,
        "status": status,
        "seconds": round(seconds, 3),
        "answers": [{key: each[key] for key in _LOGGED_FIELDS if key in each} for each in answers],
    }
    request_log.debug(json.dumps(line))
