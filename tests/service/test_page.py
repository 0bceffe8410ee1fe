import csv
import shutil
import socket
import threading
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
import uvicorn
from browsers import BROWSERS, start_browser
from selenium.webdriver import ActionChains, Keys
from spoken_clips import RATE, two_languages
from support import command

from spoken_lid import Recognizer
from spoken_lid.service.app import create_app
from spoken_lid.service.limits import Limits
from spoken_lid.service.state import Service

MARKUP = '=1+1 <img src=x onerror="document.title=1">, é.wav'
WOULD_ASK_TO_LEAVE = "return !dispatchEvent(new Event('beforeunload', {cancelable: true}))"


class Server:
    """The service in a thread, which can stop, and start again at once on the same port."""

    def __init__(self, recognizer):
        self.recognizer, self.port = recognizer, 0

    def start(self, token="secret", megabytes=5):
        listener = socket.create_server(("127.0.0.1", self.port))
        self.port = listener.getsockname()[1]
        app = create_app(Service(self.recognizer, Limits(megabytes=megabytes), token))
        self.uvicorn = uvicorn.Server(uvicorn.Config(app, log_config=None))
        self.thread = threading.Thread(target=self.uvicorn.run, args=[[listener]])
        self.thread.start()

    def stop(self):
        self.uvicorn.should_exit = True
        self.thread.join()

    def restart(self, **terms):
        self.stop()
        self.start(**terms)


@pytest.fixture(scope="module")
def recognizer(model):
    return Recognizer.load(model)


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request, clip, tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    soundfile.write(spoken := folder / "spoken.wav", *soundfile.read(clip))
    with start_browser(request.param, folder, microphone=spoken) as started:
        yield started


@pytest.fixture
def server(recognizer):
    (running := Server(recognizer)).start()
    yield running
    running.stop()


@pytest.fixture
def page(browser, server):
    browser.resize(1000)
    # The last test's page would ask before it is left, and Chromium's driver can miss that dialog.
    browser.run("window.onbeforeunload = null")
    browser.driver.get(f"http://127.0.0.1:{server.port}")
    browser.wait_for("#sign-in", "needs its token")
    browser.press("secret", Keys.ENTER)
    browser.wait_for("#choose")
    browser.errors.clear()
    yield browser
    assert browser.errors == []


def choose(page, *paths):
    page.one("#files").send_keys("\n".join(map(str, paths)))


def narrow(page, typed):
    page.one("#candidate").send_keys(typed, Keys.ENTER)


def saved(page, selector, pattern):
    """The file that a click downloads."""
    for earlier in page.downloads.glob(pattern):
        earlier.unlink()
    page.one(selector).click()
    return page.wait(lambda: [f for f in page.downloads.glob(pattern) if f.stat().st_size])[0]


def table(page):
    text = saved(page, "#download", "languages*.csv").read_text("utf-8-sig")
    return list(csv.DictReader(text.splitlines()))


def test_files_get_answers_errors_and_a_table_on_a_phone(page, recognizer, model, clip, put):
    expected = recognizer.identify(clip, timeline=True)
    names = [MARKUP, "notes.wav", "large.wav"]
    contents = Path(clip).read_bytes(), "not audio", bytes(5_000_001)
    assert not page.run(WOULD_ASK_TO_LEAVE)
    choose(page, *map(put, names, contents))
    page.wait_for("#count", "1 of 3 done, 2 failed")

    assert page.texts(".recording h3") == names
    assert not page.all("main img")
    assert page.texts(".recording .language") == [expected.name]
    assert page.texts(".ranking li span:first-child")[0] == expected.name
    assert page.texts(".spans .times") == [
        f"0:{span.start:04.1f}–0:{span.end:04.1f}" for span in expected.timeline
    ]
    unreadable, large = page.texts(".recording .failure")
    assert "not audio" in unreadable and "encoding" not in unreadable and "5 MB" in large
    assert page.run(WOULD_ASK_TO_LEAVE)

    rows = table(page)
    command("identify", model, clip, "--out", theirs := page.downloads / "theirs.csv")
    assert [*rows[0]][:-2] == theirs.read_text("utf-8-sig").splitlines()[0].split(",")
    assert [row["path"] for row in rows] == [f"'{MARKUP}", *names[1:]]
    assert rows[0]["identified"] == expected.language
    assert float(rows[0]["probability"]) == pytest.approx(expected.probability)
    assert "not audio" in rows[1]["error"]
    page.check_on_a_phone()


def test_no_answer_is_lost_to_an_outage_a_new_token_or_a_moved_file(
    page, server, recognizer, clips, tmp_path
):
    *_, first, second = clips
    paths = [shutil.copy(clips[name], tmp_path / f"{name}.flac") for name in (first, second)]
    choose(page, *paths)
    page.wait_for("#count", "2 of 2 done")
    answers, rows = page.texts(".answer"), table(page)
    narrow(page, first)
    page.wait_for("#chosen li")

    server.stop()
    page.one("#other").click()
    page.wait_for("#count", "2 failed")
    assert all("cannot be reached" in text for text in page.texts(".failure"))
    assert page.texts(".answer") == answers and table(page) == rows

    server.start(token="another", megabytes=7)
    page.one(".retry").click()
    page.wait_for("#sign-in", "new token")
    page.press("wröng’", Keys.ENTER)
    page.wait_for("#problem", "not this server’s token")
    assert page.texts(".answer") == answers
    paths[0].unlink()
    page.press(Keys.BACKSPACE * 6, "another", Keys.ENTER)
    page.wait_for("#count", "1 of 2 done, 1 failed")
    assert "7 MB" in page.texts("#limits")[0]
    assert "moved" in page.texts(".failure")[0]
    assert page.texts(".answer")[0] == answers[0]
    assert page.texts(".narrowed")[0].endswith(" or another language.")
    kept, narrowed = table(page)
    assert kept == rows[0]
    assert narrowed["candidates"] == f"{first}|unknown"
    expected = recognizer.identify(paths[1], languages=[first, "unknown"])
    assert narrowed["identified"] == expected.language


def test_a_dropped_file_is_narrowed_and_played_by_keyboard(page, recognizer, clip):
    page.run(
        """const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(arguments[0])], "dropped"));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));""",
        list(Path(clip).read_bytes()),
    )
    page.wait_for("#count", "1 of 1 done")
    page.press(Keys.TAB, Keys.TAB, "Klingon", Keys.ENTER)
    page.wait_for("#candidates-note", "no language “Klingon”")
    page.press(Keys.BACKSPACE * 7, "KOREAN, fr-CH", Keys.ENTER)
    page.wait_for(".narrowed")
    assert page.texts(".narrowed") == ["Narrowed to Korean or French."]
    expected = recognizer.identify(clip, languages=["Korean", "French"])
    assert page.texts(".ranking li span:first-child")[0] == expected.name

    for _ in range(25):
        if not page.all(".spans :focus"):
            page.press(Keys.TAB)
    page.press(Keys.ENTER)
    page.wait(lambda: page.one("audio").get_property("currentTime") > 0.5)


def test_a_span_stops_at_its_end_and_silences_the_other_players(page, recognizer, corpus, clip):
    mixed = page.downloads / "mixed.wav"
    soundfile.write(mixed, np.concatenate([*two_languages(corpus).values()]), RATE)
    end = recognizer.identify(mixed, timeline=True).timeline[0].end
    choose(page, mixed, clip)
    page.wait_for("#count", "2 of 2 done")
    assert "Share of the speech" in page.texts(".answer")[0]
    player, other = page.all("audio")
    page.run("arguments[0].loop = true; arguments[0].play()", other)
    page.one(".spans button").click()
    page.wait(lambda: other.get_property("paused"))
    page.run("arguments[0].currentTime = arguments[1]", player, end - 1)
    page.wait(lambda: player.get_property("paused"))
    assert end - 0.1 < player.get_property("currentTime") < end + 3  # on a busy machine


def test_a_double_click_removes_one_card_which_can_be_brought_back(page, clips, clip):
    choose(page, *clips.values(), clip)
    page.wait_for("#count", "4 of 4 done")
    answers, button = page.texts(".answer"), page.all(".remove")[1]
    page.run("arguments[0].scrollIntoView({block: 'center'})", button)
    scrolled = page.run("return scrollY")
    ActionChains(page.driver).double_click(button).pause(0.6).click().perform()
    assert page.texts(".answer") == answers[:1] + answers[2:]
    assert page.run("return scrollY") == scrolled > 0
    assert len(table(page)) == 3
    page.one(".removed .undo").click()
    assert page.texts(".answer") == answers
    page.one("#clear").click()
    page.wait(lambda: page.focused() == page.one("#choose"))
    assert not page.all(".recording")


def test_a_file_with_several_tracks_gets_a_choice_and_no_player(page, recognizer, corpus):
    spoken = two_languages(corpus)
    with av.open(film := page.downloads / "film.mka", "w") as container:
        streams = [container.add_stream("pcm_s16le", RATE, layout="mono") for _ in spoken]
        for stream, samples in zip(streams, spoken.values(), strict=True):
            samples = (samples[None, : 10 * RATE] * 32767).astype(np.int16)
            frame = av.AudioFrame.from_ndarray(samples, "s16", "mono")
            frame.sample_rate, frame.pts = RATE, 0
            container.mux([*stream.encode(frame), *stream.encode(None)])
    choose(page, film)
    page.wait_for(".warning", "Track 0 was identified")
    assert "--" not in page.one("main").text
    page.all(".tracks option")[1].click()
    page.wait_for(".warning", "Track 1 was identified")
    (row,) = table(page)
    assert row["identified"] == recognizer.identify(film, track=1).language == [*spoken][1]
    assert row["track"] == "1" and "2 audio tracks" in row["warnings"]
    assert not page.one("audio").is_displayed() and not page.one("audio").get_property("src")


def test_the_microphone_is_answered_live_and_then_as_a_recording(page):
    if page.driver.name == "firefox":
        pytest.skip("Firefox's microphone plays no speech")
    page.press(Keys.TAB, Keys.ENTER)
    page.wait_for("#live .answer", "s of speech")
    assert page.run(WOULD_ASK_TO_LEAVE)
    page.press(Keys.ENTER)
    page.wait_for("#count", "1 of 1 done")
    assert page.texts(".spans button") and not page.texts("#live, .error")


def test_the_microphone_outlasts_an_outage_and_stops_inside_a_new_limit(page, server):
    server.restart(megabytes=1)
    page.one("#speak").click()
    page.wait_for("#limits", "1 MB")
    server.stop()
    page.wait_for("#problem", "stopped at this server’s limit of 1 MB")
    page.wait_for(".recording .failure", "cannot be reached")
    file = saved(page, ".save", "microphone*.wav")
    assert 980_000 < file.stat().st_size < 1_000_000
    seconds = page.wait(lambda: page.one("audio").get_property("duration"))
    assert seconds == pytest.approx(soundfile.info(file).duration, abs=0.01)
    assert page.one("audio").is_displayed()

    server.start(megabytes=1)
    page.one(".retry").click()
    page.wait_for("#count", "1 of 1 done")
    assert page.texts(".recording .language")


@pytest.mark.parametrize(("probability", "headline"), [(0.06, "Not sure yet…"), (0.6, "xx")])
def test_only_a_likely_answer_is_a_live_headline(page, probability, headline):
    result = {"language": "xx", "probability": probability, "speech_seconds": 1, "warnings": []}
    result |= {"likeliest": [dict(result)], "shares": {"xx": 1}}
    script = """const [result, box] = [arguments[0], document.createElement("div")];
        return import(`${location}page/answer.js`).then(({drawAnswer}) => {
          drawAnswer(box, result, [], true);
          return box.querySelector(".language").textContent;
        });"""
    assert page.run(script, result) == headline
