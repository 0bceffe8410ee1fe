"""The messages have the fields and types that Twilio's documentation gives them."""

import base64
import io
import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
import soundfile
from manual.steps import read_steps

from spoken_lid.recognition import call as call_module
from spoken_lid.service import calls

CALL_SID, STREAM_SID = "CA" + 32 * "1", "MZ" + 32 * "2"
TWILIO = {"x-twilio-signature": "c2lnbmF0dXJl"}
SECRET = {"authorization": "Bearer TOKEN"}


@pytest.fixture(autouse=True)
def instant(monkeypatch):
    """A busy machine must not make a call skip results."""
    monkeypatch.setattr(call_module, "perf_counter", lambda: 0)


@pytest.fixture(scope="module")
def tracks(clips):
    """Mu-law in two languages."""

    def mulaw(path):
        samples = soundfile.read(path)[0][:52_000]
        soundfile.write(file := io.BytesIO(), samples, 8000, format="RAW", subtype="ULAW")
        return file.getvalue()

    return dict(zip(("inbound", "outbound"), map(mulaw, clips.values()), strict=False))


def stream(tracks, call_sid=CALL_SID, **parameters):
    ids = {"accountSid": "AC" + 32 * "3", "callSid": call_sid}
    start = ids | {"streamSid": STREAM_SID, "tracks": [*tracks], "customParameters": parameters}
    start["mediaFormat"] = {"encoding": "audio/x-mulaw", "sampleRate": 8000, "channels": 1}
    events = [("start", start), ("dtmf", {"track": "inbound_track", "digit": "1"})]
    for chunk in range(max(map(len, tracks.values())) // 160):
        for track, data in tracks.items():
            place = {"track": track, "chunk": str(chunk + 1), "timestamp": str(20 * chunk)}
            payload = base64.b64encode(data[160 * chunk : 160 * (chunk + 1)]).decode()
            events.append(("media", place | {"payload": payload}))
    events += [("mark", {"name": "my label"}), ("stop", ids)]
    return [{"event": "connected", "protocol": "Call", "version": "1.0.0"}] + [
        {"event": event, "sequenceNumber": str(number), event: body, "streamSid": STREAM_SID}
        for number, (event, body) in enumerate(events, 1)
    ]


def converse(client, messages, route="/listen", **keywords):
    """The answers, and the closing message."""
    with client.websocket_connect(route, **keywords) as connection:
        for message in messages:
            if isinstance(message, bytes):
                connection.send_bytes(message)
            else:
                connection.send_text(message if message == "end" else json.dumps(message))
        answers = []
        while (message := connection.receive())["type"] == "websocket.send":
            answers.append(json.loads(message["text"]))
    return answers, message


def test_each_track_gets_the_answers_of_its_raw_samples(local, tracks):
    client, route = local(), "/listen?rate=8000&encoding=mulaw&closed_set=true"
    answers, closing = converse(client, stream(tracks, closed_set="true", FirstName="Jane"))
    for track, data in tracks.items():
        expected, _ = converse(client, [data, "end"], route)
        expected = [{"call_id": CALL_SID, "track": track, **each} for each in expected]
        assert [each for each in answers if each["track"] == track] == expected
    assert [each["seconds"] for each in answers[-2:]] == [6.5, 6.5]
    assert answers[-1]["language"] != answers[-2]["language"]
    assert (client.get(f"/calls/{CALL_SID}").json(), closing["code"]) == (answers[-2:], 1000)
    assert converse(client, stream(tracks), route)[0] == answers


def test_twilio_itself_is_sent_nothing_and_the_manuals_stream_is_decided(local, tracks):
    manual = (Path(__file__).parents[2] / "docs/serve.md").read_text("utf-8")
    (twiml,) = [
        step.text for step in read_steps(manual) if getattr(step, "name", "") == "stream.xml"
    ]
    found = ElementTree.fromstring(twiml).iter("Parameter")
    messages = stream(tracks, **{each.get("name"): each.get("value") for each in found})
    client = local("TOKEN")
    answers, closing = converse(client, messages[:-1], headers=TWILIO)  # with no stop
    assert (answers, closing["code"]) == ([], 1000)
    assert client.get(f"/calls/{CALL_SID}").status_code == 401
    latest = client.get(f"/calls/{CALL_SID}", headers=SECRET).json()
    assert [each["track"] for each in latest if each["decided_by"]] == [*tracks]

    answers, closing = converse(client, stream(tracks, token="TOKEN", within="x"), headers=TWILIO)
    (error,) = client.get(f"/calls/{CALL_SID}", headers=SECRET).json()
    assert (answers, error["status"], error["error"]) == ([], 422, closing["reason"])


def test_a_stream_without_the_token_gets_nothing(local, tracks, monkeypatch):
    client = local("TOKEN")

    def statuses(messages):
        return [each["status"] for each in converse(client, messages)[0]]

    for messages in (stream(tracks), stream(tracks, token="TOKE"), stream(tracks)[2:], [b"\0"]):
        assert statuses(messages[:9]) == [401]
    monkeypatch.setattr(calls, "_TOKEN_SECONDS", 0.05)
    assert statuses([]) == [401]
    assert client.get(f"/calls/{CALL_SID}", headers=SECRET).status_code == 404


def test_a_wrong_stream_is_told_why(local):
    _, start, _, media, *_ = stream({"inbound": bytes(160)})
    wide = start["start"] | {"mediaFormat": {"encoding": "audio/l16"}}
    for messages, cause in (
        ([media], "start and then media"),
        ([start, b"\0"], "either binary messages"),
        ([start, start], "only one start"),
        ([start | {"start": wide}], "encoding: "),
        ([start, media | {"media": {"payload": "A"}}], "payload: "),
        ([start, media | {"media": {"payload": "", "track": "third"}}], "track: "),
        (stream({"inbound": b""}, language="en"), "language: no such parameter"),
        ([{"event": "other"}], "one of Twilio's"),
    ):
        answers, closing = converse(local(), messages)
        assert (cause in answers[-1]["error"], closing["code"]) == (True, 1008), answers


def test_only_recent_calls_are_remembered(local, monkeypatch):
    monkeypatch.setattr(calls, "_REMEMBERED_CALLS", 2)
    client = local()
    for name in "abc":
        converse(client, stream({"inbound": b""}, name))
    assert [client.get(f"/calls/{name}").status_code for name in "abc"] == [404, 200, 200]
