import csv
import shutil
from pathlib import Path

import pytest
import soundfile
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

from spoken_lid import Recognizer

MARKUP = '=1+1 <img src=x onerror="document.title=1">, é.wav'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("browser")


@pytest.fixture(scope="module")
def browser(clip, folder):
    binary, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not binary or not driver:
        pytest.skip("needs chromium and chromedriver on PATH (Debian: chromium-driver)")
    soundfile.write(spoken := folder / "spoken.wav", *soundfile.read(clip))
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    for flag in (
        "--headless",
        "--no-sandbox",  # the sandbox does not start as root, or in most containers
        "--disable-dev-shm-usage",
        "--disable-gpu",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={spoken}",
    ):
        options.add_argument(flag)
    options.add_experimental_option("prefs", {"download.default_directory": str(folder)})
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


@pytest.fixture(scope="module")
def server(browser, serve):
    return serve("--token=secret", "--max-megabytes=5")


class Page:
    def __init__(self, browser):
        self.browser = browser

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def one(self, selector):
        return self.browser.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.browser.execute_script(script, selector)

    def wait(self, condition):
        return WebDriverWait(self.browser, 120, 0.2).until(lambda _: condition())

    def wait_for(self, selector, words):
        self.wait(lambda: any(words in text for text in self.texts(selector)))

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def focused(self):
        return self.browser.switch_to.active_element


@pytest.fixture
def page(browser, server):
    browser.get(str(server.base_url))
    page = Page(browser)
    page.wait(page.one("#token").is_displayed)
    page.press("secret", Keys.ENTER)
    page.wait(page.one("#choose").is_displayed)
    yield page
    # A script's errors and anything that the page's policy blocks are logged.
    assert [each for each in browser.get_log("browser") if each["source"] != "network"] == []


def test_files_get_answers_errors_and_a_table(page, model, clip, folder):
    expected = Recognizer.load(model).identify(clip, timeline=True)
    shutil.copy(clip, folder / MARKUP)
    (folder / "notes.wav").write_text("not audio")
    (folder / "large.wav").write_bytes(bytes(5_000_001))
    names = [MARKUP, "notes.wav", "large.wav"]
    page.one("#files").send_keys("\n".join(str(folder / name) for name in names))
    page.wait_for("#count", "3 of 3 done, 2 failed")

    assert page.texts(".recording h3") == names
    assert not page.all("main img")
    assert page.texts(".recording .language") == [expected.name]
    assert page.texts(".ranking li span:first-child")[0] == expected.name
    assert len(page.all(".timeline button")) == len(expected.timeline)
    _, unreadable, large = page.texts(".recording .error")
    assert "not audio" in unreadable and "5 MB" in large

    page.one("#download").click()
    page.wait((table := folder / "languages.csv").exists)
    rows = list(csv.DictReader(table.read_text("utf-8-sig").splitlines()))
    assert [row["path"] for row in rows] == [f"'{MARKUP}", *names[1:]]
    assert rows[0]["identified"] == expected.language
    assert float(rows[0]["probability"]) == pytest.approx(expected.probability)
    assert "not audio" in rows[1]["error"]

    page.browser.execute_cdp_cmd(
        "Emulation.setDeviceMetricsOverride",
        {"width": 320, "height": 640, "deviceScaleFactor": 1, "mobile": True},
    )
    assert page.browser.execute_script("return document.documentElement.scrollWidth") == 320
    page.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_a_dropped_file_is_narrowed_and_played_by_keyboard(page, model, clips, clip):
    page.browser.execute_script(
        """const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(arguments[0])], "dropped"));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));""",
        list(Path(clip).read_bytes()),
    )
    page.wait_for("#count", "1 of 1 done")
    *_, first, second = clips
    page.press(Keys.TAB, Keys.TAB, "Klingon", Keys.ENTER)
    assert "no language “Klingon”" in page.one("#candidates-note").text
    page.press(Keys.BACKSPACE * 7, first.upper(), Keys.ENTER, second, Keys.ENTER)
    page.wait(lambda: len(page.all(".ranking li")) == 2)
    expected = Recognizer.load(model).identify(clip, languages=[first, second])
    assert page.texts(".recording .language") == [expected.name]

    for _ in range(15):
        if not page.all(".timeline :focus"):
            page.press(Keys.TAB)
    page.press(Keys.ENTER)
    page.wait(lambda: page.one("audio").get_property("currentTime") > 0.5)
    page.one(".remove").send_keys(Keys.ENTER)
    assert not page.all(".recording")
    assert page.focused() == page.one("#choose")


def test_the_microphone_is_answered_live_and_then_as_a_recording(page):
    page.press(Keys.TAB, Keys.ENTER)
    page.wait(lambda: page.all("#live .ranking li"))
    page.wait_for("#live .answer", "s of speech")
    page.press(Keys.ENTER)
    page.wait_for("#count", "1 of 1 done")
    assert not page.one("#live").is_displayed()
    assert page.texts(".recording h3")[0].startswith("microphone ")
    assert page.all(".timeline button")
    assert page.texts(".error") == ["", ""]


def test_a_wrong_token_and_a_lost_server_are_said_plainly(page, server, clip):
    page.browser.refresh()
    page.wait(page.one("#token").is_displayed)
    page.press("wrong", Keys.ENTER)
    page.wait_for("#problem", "not this server’s token")
    page.press(Keys.BACKSPACE * 5, "secret", Keys.ENTER)
    page.wait(page.one("#choose").is_displayed)
    page.browser.set_network_conditions(offline=True, latency=0, throughput=0)
    page.one("#files").send_keys(clip)
    page.wait_for(".recording .error", "cannot be reached")
    page.browser.delete_network_conditions()
