import asyncio
import inspect
import io
import json
import os
import re
import select
import signal
import socket
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection, HTTPResponse
from itertools import count
from pathlib import Path
from threading import Event
from urllib.parse import parse_qsl

import av
import numpy as np
import psutil
import pytest
import soundfile
from fastapi import WebSocketDisconnect
from fastapi.testclient import TestClient
from support import command
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from spoken_lid import Recognizer
from spoken_lid.service import uploads
from spoken_lid.service.app import create_app
from spoken_lid.service.limits import Limits, Pace, Refusal
from spoken_lid.service.schemas import Result, UploadQuery
from spoken_lid.service.state import Service

CALL = "/listen?rate=8000&encoding=s16le"


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("scratch")


@pytest.fixture(scope="module")
def server(serve, scratch):
    limits = ["--max-megabytes=2", "--max-minutes=1", "--max-uploads=2", "--max-calls=2"]
    return serve(*limits, env=os.environ | {"TMPDIR": str(scratch)})


def from_command(model, path, *options):
    result = json.loads(command("identify", model, path, "--json", *options).stdout)
    return {key: value for key, value in result.items() if key not in ("path", "channel")}


def call(server, route=CALL, **keywords):
    return connect(f"ws://127.0.0.1:{server.base_url.port}{route}", proxy=None, **keywords)


def last_words(connection):
    """The status and cause with which the server ends a call."""
    while "error" not in (message := json.loads(connection.recv())):
        pass
    connection.close()
    return message["status"], message["error"]


def connected(server):
    return socket.create_connection(("127.0.0.1", server.base_url.port), timeout=120)


def begin_upload(server, size):
    """A connection that has sent only headers, and the first response to them."""
    connection = connected(server)
    connection.sendall(
        b"POST /identify HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
        b"Content-Length: %d\r\n\r\n" % size
    )
    head = b""
    while not head.endswith(b"\r\n\r\n"):
        head += connection.recv(1)
    return connection, int(head.split()[1])


def response_to(connection):
    with connection, HTTPResponse(connection) as response:
        response.begin()
        return response.status, json.loads(response.read())


def encoded(samples, kind, **keywords):
    soundfile.write(file := io.BytesIO(), samples, 8000, format=kind, **keywords)
    return file.getvalue()


def test_a_body_and_a_form_get_the_command_lines_result(server, model, clips):
    for language, path in clips.items():
        expected, data = from_command(model, path), Path(path).read_bytes()
        assert expected["closest"] in clips, language
        assert server.post("/identify", content=data).json() == expected
        assert server.post("/identify", files={"audio": ("x", data)}).json() == expected


def test_the_query_means_what_the_options_mean(server, model, clips, clip, raw, tmp_path):
    def post(path, query):
        return server.post(f"/identify?{query}", files={"audio": (path.name, path.read_bytes())})

    *_, first, second = clips
    expected = from_command(model, clip, "--timeline", f"--languages={first},{second}")
    assert expected["timeline"] and set(expected["scores"]) == {first, second}
    for names in (f"{first},{second}", f"{first.upper()}&languages={second},"):
        assert post(Path(clip), f"timeline=true&languages={names}").json() == expected
    assert Result.model_validate(expected).model_dump(exclude_unset=True) == expected

    samples = np.frombuffer(raw, "<i2")
    soundfile.write(stereo := tmp_path / "stereo.wav", np.c_[0 * samples, samples], 8000)
    assert post(stereo, "channel=0").json()["language"] is None
    (bare := tmp_path / "bare").write_bytes(raw)
    assert post(bare, "rate=8000&encoding=s16le").json() == from_command(model, clip)
    (named := tmp_path / "call.UL").write_bytes(encoded(samples, "RAW", subtype="ULAW"))
    assert post(named, "languages=").json() == from_command(model, named)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("languages=tlh,xx", "no language 'tlh'"),
        ("language=en", "language: no such parameter"),
        ("timeline=perhaps", "timeline: "),
        ("channel=3", "no channel 3"),
        ("track=1", "no audio track 1"),
        ("timeline=true&timeline=false", "timeline: it is given twice"),
        ("priors=0.7", "en=0.7,de=0.3"),
        ("closed_set=true&unknown_prior=0.5", "cannot have a prior"),
        ("rate=8000", "both rate and encoding"),
    ],
)
def test_a_wrong_query_is_refused_with_its_cause(server, clip, query, cause):
    data = Path(clip).read_bytes()
    fields = [(name, (None, value)) for name, value in parse_qsl(query)]
    for response in (
        server.post(f"/identify?{query}", content=data),
        server.post("/identify", files=[("audio", data), *fields]),
    ):
        assert response.status_code == 422
        assert cause in response.json()["error"]


@pytest.mark.parametrize(
    ("query", "options"),
    [
        ("languages={0},{1}", "--languages={0},{1}"),
        ("priors={0}=0.9&priors={1}=0.05&closed_set=1", "--priors={0}=0.9,{1}=0.05 --closed-set"),
        ("unknown_prior=0.9&thorough=true", "--unknown-prior=0.9 --thorough"),
        ("languages={0},{1}&closed_set=false", "--languages={0},{1},unknown"),
        ("languages={0},unknown&priors=flat", "--languages={0},unknown --priors=flat"),
        ("max_seconds=3&codes=iso639-2", "--timeline --max-seconds=3 --codes=iso639-2"),
    ],
)
def test_options_are_honoured_in_a_query_and_in_a_form(server, model, clips, clip, query, options):
    query, options = (text.format(*reversed(clips)) for text in (query, options))
    expected, data = from_command(model, clip, *options.split()), Path(clip).read_bytes()
    assert expected != from_command(model, clip)
    assert server.post(f"/identify?{query}", content=data).json() == expected
    fields = [(name, (None, value)) for name, value in parse_qsl(query)]
    assert server.post("/identify", files=[*fields, ("audio", data)]).json() == expected


def test_the_service_has_every_option_of_identify():
    keywords = set(inspect.signature(Recognizer.identify).parameters)
    assert keywords - set(UploadQuery.model_fields) == {"self", "audio", "sample_rate", "workers"}


def test_the_answer_about_one_of_several_tracks_names_them(server, raw):
    with av.open(file := io.BytesIO(), "w", "matroska") as container:
        tracks = [container.add_stream("pcm_s16le", 8000, layout="mono") for _ in range(2)]
        for track, name in zip(tracks, ("fra", "deu"), strict=True):
            track.metadata["language"] = name
        for track, data in zip(tracks, (bytes(len(raw)), raw), strict=True):
            frame = av.AudioFrame.from_ndarray(np.frombuffer(data, "<i2")[None], layout="mono")
            frame.sample_rate, frame.pts = 8000, 0
            container.mux(track.encode(frame))
    for query, heard in (("", 0), ("track=1", 1)):
        answer = server.post(f"/identify?{query}", content=file.getvalue()).json()
        assert (answer["tracks"], answer["track"]) == (["fra", "deu"], heard)
        assert bool(answer["language"]) == heard


def test_a_bad_file_is_refused_with_its_cause(server):
    for data, cause in ((b"", "empty"), (b"some words" * 99, "not audio")):
        response = server.post("/identify", content=data)
        assert (response.status_code, cause in response.json()["error"]) == (422, True)
    form = {"content-type": "multipart/form-data; boundary=b"}
    assert server.post("/identify", content=b"no form", headers=form).status_code == 400
    response = server.post("/identify", files={"file": b"x"})
    assert (response.status_code, "named audio" in response.json()["error"]) == (400, True)


def test_nothing_that_a_client_names_is_opened(server, clip):
    with socket.create_server(("127.0.0.1", 0)) as elsewhere:
        url = f"http://127.0.0.1:{elsewhere.getsockname()[1]}/a.wav"
        for place in (clip, url):
            playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\n{place}\n#EXT-X-ENDLIST\n"
            for request in (
                {"content": place},
                {"files": {"audio": (None, place)}},
                {"files": {"audio": (place, b"words")}},
                {"files": {"audio": ("a.m3u8", playlist)}},
                {"content": f"ffconcat version 1.0\nfile '{place}'\n"},
            ):
                assert server.post("/identify", **request).status_code in (400, 422), request
        elsewhere.setblocking(False)
        with pytest.raises(BlockingIOError):
            elsewhere.accept()


def test_no_audio_is_kept(server, scratch, clip):
    data = Path(clip).read_bytes()
    connection, _ = begin_upload(server, len(data))
    connection.sendall(data[:-1])
    assert not list(scratch.iterdir())
    connection.sendall(data[-1:])
    assert response_to(connection)[0] == 200
    held = psutil.Process(server.process.pid).open_files()
    assert not [file for file in held if file.path.startswith(str(scratch))]


def test_what_is_too_large_or_too_long_is_refused(server):
    connection, status = begin_upload(server, 2_000_001)
    connection.close()
    assert status == 413
    with closing(HTTPConnection("127.0.0.1", server.base_url.port)) as sends_all_first:
        sends_all_first.request("POST", "/identify", bytes(30_000_000), {"Connection": "close"})
        assert sends_all_first.getresponse().status == 413
    unannounced = server.post("/identify", content=iter([bytes(700_000)] * 3))
    assert (unannounced.status_code, "2 MB" in unannounced.json()["error"]) == (413, True)
    for seconds, status in ((60, 200), (61, 413)):
        data = encoded(np.zeros(seconds * 8000), "FLAC")
        assert server.post("/identify", content=data).status_code == status
    with call(server) as connection:
        connection.send(bytes(62 * 16000))
        assert last_words(connection) == (413, "the audio is longer than the limit of 1 minutes")


def test_reading_stops_past_the_limit_whatever_the_header_says_or_when_the_client_goes(tmp_path):
    (path := tmp_path / "long.flac").write_bytes(encoded(np.zeros(90 * 8000), "FLAC"))
    with io.FileIO(str(path)) as file:
        with pytest.raises(Refusal, match="longer than"):
            list(uploads._Upload(file, limits=Limits(minutes=1)).blocks())
        blocks = uploads._Upload(file, abandoned=(gone := Event())).blocks()
        next(blocks)
        gone.set()
        with pytest.raises(uploads.ClientDisconnect):
            next(blocks)


def test_a_full_server_refuses_and_then_recovers(server, clip):
    data = Path(clip).read_bytes()
    (dropped, first), (kept, second) = (begin_upload(server, len(data)) for _ in range(2))
    refused = server.post("/identify", content=data)
    assert (first, second, refused.status_code) == (100, 100, 503)
    assert refused.headers["retry-after"] == "1"
    assert server.get("/health").json() == {"status": "ok"}
    dropped.sendall(data[:999])
    dropped.close()
    kept.sendall(data)
    assert response_to(kept)[0] == 200
    for connection, status in [begin_upload(server, len(data)) for _ in range(2)]:
        connection.sendall(data)
        assert (status, response_to(connection)[0]) == (100, 200)

    with call(server), call(server), call(server) as third:
        assert last_words(third)[0] == 503
        assert third.close_code == 1013


def test_idle_clients_are_dropped_and_a_stop_waits_for_those_in_hand(serve, clip):
    server = serve("--max-idle-seconds=1")
    with connected(server) as silent, call(server) as mute:
        stalled, _ = begin_upload(server, 999)
        assert response_to(stalled) == (408, {"error": "nothing has arrived for 1 s"})
        assert last_words(mute)[0] == 408
        assert silent.recv(1) == b""

    server, data = serve(), Path(clip).read_bytes()
    upload, _ = begin_upload(server, len(data))
    with connected(server) as idle:
        assert server.get("/health").is_success
        server.process.send_signal(signal.SIGTERM)
        assert idle.recv(1) == b""  # so it is shutting down
    upload.sendall(data)
    assert response_to(upload)[0] == 200
    assert server.process.wait() == 0


def test_clients_that_send_a_byte_now_and_then_lose_their_places(serve):
    server = serve("--max-idle-seconds=2")

    def trickle(connection, send):
        for _ in range(300):
            if select.select([connection], [], [], 0.1)[0]:
                return
            send(b"a")
        pytest.fail("the server is still waiting")

    upload, _ = begin_upload(server, 999)
    trickle(upload, upload.send)
    assert response_to(upload) == (408, {"error": "less than 1000 bytes a second are arriving"})
    with connected(server) as head, suppress(ConnectionResetError):
        head.send(b"GET /")
        trickle(head, head.send)
        assert head.recv(1) == b""
    with call(server) as connection:
        for _ in range(300):
            with suppress(TimeoutError, ConnectionClosed):
                connection.send(b"a")
            with suppress(TimeoutError):
                assert json.loads(connection.recv(0.1))["status"] == 408
                break
        else:
            pytest.fail("the server is still waiting")


def test_a_client_that_keeps_the_least_rate_may_take_any_time(monkeypatch):
    monkeypatch.setattr("spoken_lid.service.limits.monotonic", count(0, 10).__next__)

    async def messages_taken(size):
        """Of those that come every 10 s."""
        pace = Pace(Limits(idle_seconds=60, bytes_per_second=1000))
        for taken in range(100):
            try:
                await pace.wait(asyncio.sleep(0.001))
            except Refusal:
                return taken
            pace.count(size)

    # At half the rate, each message loses 5 s of the 60.
    assert [asyncio.run(messages_taken(size)) for size in (0, 5000, 10_000)] == [6, 12, None]


def test_a_stop_does_not_wait_for_ever(serve):
    server = serve("--max-stop-seconds=1")
    with ExitStack() as stack:
        stalled = [stack.enter_context(begin_upload(server, 999)[0]) for _ in range(4)]
        live = stack.enter_context(call(server))
        server.process.send_signal(signal.SIGTERM)
        assert server.process.wait(timeout=40) == 0
        assert {response_to(connection)[0] for connection in stalled} == {503}
        with pytest.raises(ConnectionClosed, match="1012"):
            live.recv()
    assert "Traceback" not in server.process.stderr.read()


def test_pings_do_not_wait_behind_audio_that_came_faster_than_real_time(serve, raw):
    server, seconds = serve(), 900
    data = (200 * raw)[: 16000 * seconds]
    with call(server, max_queue=None) as connection:
        for start in range(0, len(data), 65536):
            connection.send(data[start : start + 65536])
        assert connection.ping().wait(60)
        answered = re.search(r"live_answer_seconds_count (\d+)", server.get("/metrics").text)[1]
        assert int(answered) < seconds / 4


def test_a_call_loses_no_audio_when_more_waits_than_the_server_keeps(local):
    with local(megabytes=1).websocket_connect("/listen?rate=48000&encoding=f32le") as connection:
        for _ in range(25):
            connection.send_bytes(bytes(4 * 24000))
        connection.send_text("end")
        assert 12.5 in (connection.receive_json()["seconds"] for _ in range(13))


def test_a_call_gets_the_command_lines_results(server, model, raw):
    data = raw[:30_400]  # so short that a busy machine cannot skip a result
    listen = command("listen", model, "--rate=8000", "--encoding=s16le", stdin=data)
    with call(server) as connection:
        for start in range(0, len(data), 333):
            connection.send(data[start : start + 333])
        connection.send("end")
        results = [json.loads(message) for message in connection]
    assert results == [json.loads(line) for line in listen.stdout.splitlines()]
    assert [each["seconds"] for each in results] == [1, 1.9]

    with call(server, f"{CALL}&until=0.25") as connection:
        connection.send(2 * raw)
        *earlier, last = map(json.loads, connection)
    assert all((each["probability"] or 0) < 0.25 for each in earlier)
    assert (last["probability"] >= 0.25, connection.close_code) == (True, 1000)

    with call(server, f"{CALL}&within=2") as connection:
        connection.send(raw)
        *_, last = map(json.loads, connection)
    assert last["decided_by"] == "deadline"


@pytest.mark.parametrize(
    ("route", "message", "cause"),
    [
        ("/listen?encoding=mulaw", None, "rate: field required"),
        ("/listen?rate=8000&encoding=mp3", None, "encoding: "),
        (f"{CALL}&languages=tlh", None, "no language 'tlh'"),
        ("/listen", b"\0", "rate: field required"),
        (CALL, "AAEC", "binary messages"),
        ("/listen?rate=8000&encoding=f32le", b"\xff" * 32000, "NaN"),
    ],
    ids=range(6),
)
def test_a_wrong_call_is_told_why(server, route, message, cause):
    with call(server, route) as connection:
        if message:
            connection.send(message)
        assert cause in last_words(connection)[1]
        assert connection.close_code == 1008


def test_other_sites_are_refused(server):
    port = server.base_url.port
    for host in (f"localhost:{port}", f"[::1]:{port}", "127.0.0.1"):
        assert server.get("/", headers={"host": host, "origin": f"http://{host}"}).is_success
    for host in ("other.example", f"127.0.0.1.other.example:{port}", "localhost.other.example"):
        headers = {"host": host, "origin": f"http://{host}"}
        assert server.get("/model", headers=headers).status_code == 403
    for origin in ("http://other.example", "null", f"http://127.0.0.1:{port + 1}"):
        assert server.post("/identify", headers={"origin": origin}).status_code == 403
        with pytest.raises(InvalidStatus, match="403"):
            call(server, origin=origin)
    for site, status in (("same-origin", 200), ("same-site", 403)):
        headers = {"host": "localhost", "origin": "http://localhost:81", "sec-fetch-site": site}
        assert server.get("/model", headers=headers).status_code == status


def test_another_address_needs_a_token_and_a_taken_port_is_named(server, model, monkeypatch):
    monkeypatch.delenv("SPOKEN_LID_TOKEN", raising=False)
    assert "port" in command("serve", model, f"--port={server.base_url.port}", status=1).stderr
    monkeypatch.setattr(socket.socket, "bind", lambda *_: pytest.fail("it must not bind"))
    for host in ("0.0.0.0", "::", ""):
        assert "needs a token" in command("serve", model, "--host", host, status=1).stderr
    assert "no spaces" in command("serve", model, "--token=", status=1).stderr


def test_a_server_that_cannot_store_an_upload_says_so(model, tmp_path, monkeypatch):
    app = create_app(Service(Recognizer.load(model), Limits()))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "missing"))
    response = TestClient(app, "http://localhost").post("/identify", content=b"audio")
    assert (response.status_code, "cannot store" in response.json()["error"]) == (507, True)
    with TestClient(app, headers={"host": "localhost"}).websocket_connect(CALL) as connection:
        connection.send_bytes(bytes(2_000_000))
        assert connection.receive_json()["status"] == 507


def test_the_pages_load_nothing_from_another_site(model):
    app = create_app(Service(Recognizer.load(model), Limits(), None))
    client = TestClient(app, "http://localhost")
    for page in ("/", "/docs"):
        links = re.findall(r'(?:src|href)="(?!data:)([^"]+)"', client.get(page).text)
        assert links and all("//" not in link and client.get(link).is_success for link in links)
    for route in ("/", "/page/main.js"):
        assert client.get(route).headers["cache-control"] == "no-cache"


def test_a_token_guards_all_but_the_page_and_health(model, clip):
    app = create_app(Service(Recognizer.load(model), Limits(), "secret"))
    client, data = TestClient(app), Path(clip).read_bytes()
    assert all(client.get(route).is_success for route in ("/", "/health", "/docs"))
    for given, status in (("", 401), ("Bearer secre", 401), ("bearer secret", 200)):
        headers = {"authorization": given}
        for route in ("/model", "/metrics", "/languages?name=en"):
            assert client.get(route, headers=headers).status_code == status
        for route in ("/identify", "/detect-language"):
            assert client.post(route, content=data, headers=headers).status_code == status
    with pytest.raises(WebSocketDisconnect) as denial, client.websocket_connect(f"{CALL}&token=é"):
        pass
    assert denial.value.status_code == 401
    with client.websocket_connect(f"{CALL}&token=secret") as connection:
        connection.send_text("end")
        assert connection.receive_json()["seconds"] == 0
    assert client.get("/openapi.json").json()["paths"]["/identify"]["post"]["security"]


def test_names_are_resolved_as_identify_resolves_them():
    client = TestClient(
        create_app(Service(Recognizer.load("ready-fast"), Limits())), "http://localhost"
    )
    meanings = {
        "Bengali": ["bn"],
        "Farsi": ["fa"],
        "de-DE": ["de"],
        "Mandarin": ["zh"],
        "Elvish": [],
    }
    assert client.get("/languages", params={"name": [*meanings]}).json() == meanings
