import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event
from time import sleep

from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families
from websockets.sync.client import connect

from spoken_lid import Recognizer
from spoken_lid.recognition.identification import Identification
from spoken_lid.service.app import create_app
from spoken_lid.service.limits import Limits
from spoken_lid.service.state import Service


def metrics(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {
        (each.name.removeprefix("spoken_lid_"), *each.labels.values()): each.value
        for family in families
        for each in family.samples
    }


def test_requests_are_counted_and_logged_with_nothing_private(serve, clip, raw):
    server = serve("--log-requests", "--token=private-token")
    log = []

    def logged(response):
        log.append(server.process.stderr.readline())
        return response

    logged(server.post("/identify?private=1", content=b"private"))
    server.headers["authorization"] = "Bearer private-token"
    file = {"audio": ("private.wav", Path(clip).read_bytes())}
    language = logged(server.post("/identify", files=file)).json()["language"]
    logged(server.post("/identify", files=file, data={"languages": "private,other"}))
    logged(server.get("/private.wav"))
    logged(server.get("/calls/private"))
    address = f"ws://127.0.0.1:{server.base_url.port}/listen?token=private-token&rate=8000"
    with connect(f"{address}&encoding=private", proxy=None) as connection:
        logged(connection.recv())
    with connect(f"{address}&encoding=s16le&within=2", proxy=None) as connection:
        connection.send(raw)
        answers = logged([*map(json.loads, connection)])

    found = logged(metrics(server))
    lines = [*map(json.loads, log)]
    assert "private" not in str(log) + str(found)
    assert [(line["route"], line["status"]) for line in lines] == [
        *[("/identify", 401), ("/identify", 200), ("/identify", 422), ("other", 404)],
        *[("/calls/{call_id}", 404), ("/listen", 422), ("/listen", 101), ("/metrics", 200)],
    ]
    assert lines[1]["answers"][0]["language"] == language
    assert lines[6]["answers"][0]["decided_by"] == "deadline"
    assert found["requests_total", "/identify", "200"] == 1
    assert [found["refusals_total", status] for status in ("401", "404", "422")] == [1, 2, 2]
    assert found["request_seconds_count", "/identify"] == 3
    assert found["live_answer_seconds_count",] == len(answers)
    assert found["answers_total", language] == 1 + (answers[-1]["language"] == language)
    assert sum(value for key, value in found.items() if key[0] == "answers_total") == 2


def test_the_queue_is_the_uploads_that_wait_for_a_thread(model, clip, monkeypatch):
    done = Event()
    monkeypatch.setattr(Recognizer, "identify", lambda *_, **__: done.wait() and Identification())
    app = create_app(Service(Recognizer.load(model), Limits(), workers=1))
    with TestClient(app, "http://localhost") as client, ThreadPoolExecutor() as clients:
        for _ in range(3):
            clients.submit(client.post, "/identify", content=Path(clip).read_bytes())
        for _ in range(300):
            if (busy := metrics(client))["queue", "uploads"] == 2:
                break
            sleep(0.1)
        done.set()
        clients.shutdown()
        idle = metrics(client)
    assert (busy["clients", "uploads"], busy["queue", "uploads"]) == (3, 2)
    assert (idle["clients", "uploads"], idle["queue", "uploads"]) == (0, 0)
    assert idle["answers_total", "no speech"] == 3
