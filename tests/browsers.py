"""Headless Chromium and Firefox, which can look up no host name, and helpers to drive them."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, nullcontext

import pytest
from selenium import webdriver
from selenium.common import TimeoutException
from selenium.webdriver import ActionChains
from selenium.webdriver.support.wait import WebDriverWait

BROWSERS = ("chromium", "firefox")

# What a reader on a phone cannot read: text that is out of its place, tiny, or like its background.
_UNREADABLE = """
const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).reduce((a, b) => a + b / 765, 0);
const ground = (e) => {
  const colour = getComputedStyle(e).backgroundColor;
  return colour.startsWith("rgba") ? ground(e.parentElement) : colour;
};
return [...document.body.querySelectorAll("*")].filter((e) => {
  const hasText = [...e.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
  if (!e.checkVisibility() || !(hasText || e.matches("audio")) || e.matches("option")) return false;
  const [style, box] = [getComputedStyle(e), e.getBoundingClientRect()];
  const matrix = e.getScreenCTM?.();
  const size = parseFloat(style.fontSize) * (matrix ? Math.hypot(matrix.a, matrix.b) : 1);
  const contrast = Math.abs(light(matrix ? style.fill : style.color) - light(ground(e)));
  const isOff = box.right > innerWidth + 1 && !e.closest(".matrix");
  const spills = e.matches("td") && e.scrollWidth > e.clientWidth + 1;
  return isOff || spills || size < 10 || contrast < 0.35;
}).map((e) => e.outerHTML.slice(0, 150));
"""


class Browser:
    def __init__(self, driver, downloads):
        self.driver, self.downloads, self.errors = driver, downloads, []
        driver.script.add_javascript_error_handler(lambda error: self.errors.append(error.text))
        driver.script.add_console_message_handler(
            lambda entry: entry.level == "error" and self.errors.append(entry.text)
        )

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def one(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        """Those of the elements that are shown."""
        found = "[...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())"
        return self.run(f"return {found}.map(e => e.textContent)", selector)

    def wait(self, condition):
        try:
            return WebDriverWait(self.driver, 90, 0.1).until(lambda _: condition())
        except TimeoutException:
            pytest.fail(
                f"gave up waiting, with {self.errors} on this page:\n{self.one('body').text}"
            )

    def wait_for(self, selector, words=""):
        self.wait(lambda: any(words in text for text in self.texts(selector)))

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def focused(self):
        return self.driver.switch_to.active_element

    def resize(self, width, height=800):
        """A window cannot be as narrow as a phone, but its viewport can."""
        size = {"width": width, "height": height}
        self.driver.browsing_context.set_viewport(self.driver.current_window_handle, size)
        self.wait(lambda: self.run("return innerWidth") == width)

    def check_on_a_phone(self):
        self.resize(390)
        assert self.run(_UNREADABLE) == []
        assert self.run("return document.documentElement.scrollWidth") <= 390
        background = self.one("body").value_of_css_property("background-color")
        is_dark = int(background.split(",")[1]) < 128
        assert is_dark == (self.driver.name == "firefox")


@contextmanager
def start_browser(name, downloads, microphone=None):
    """Chromium has the light setting, and its microphone plays a WAV file. Firefox has the dark
    setting, and its microphone plays a tone."""
    if name == "chromium":
        options, needed = _chromium(downloads, microphone), ["chromedriver"]
        browser, service = webdriver.Chrome, webdriver.ChromeService
    else:
        options, needed = _firefox(downloads), ["geckodriver", "pulseaudio"]
        browser, service = webdriver.Firefox, webdriver.FirefoxService
    binary = shutil.which(name) or shutil.which(f"{name}-esr")
    if not binary or not all(map(shutil.which, needed)):
        pytest.skip(f"needs {name} and {needed} on PATH; .ci/run shows how to install them")
    options.binary_location, options.enable_bidi = binary, True
    options.unhandled_prompt_behavior = "accept"
    options.add_argument("--headless")
    with _silent_speakers() if name == "firefox" and microphone else nullcontext() as environment:
        driver = service(shutil.which(needed[0]), env=environment)
        with browser(options=options, service=driver) as started:
            yield Browser(started, downloads)


@contextmanager
def _silent_speakers():
    """The environment for a sound server of our own. Without one, Firefox runs no audio graph."""
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"PULSE_SERVER": f"unix:{folder}/socket"}
        modules = ["null-sink", f"native-protocol-unix socket={folder}/socket auth-anonymous=1"]
        command = ["pulseaudio", "-n", "--exit-idle-time=-1", "--log-level=0"]
        command += [f"--load=module-{module}" for module in modules]
        home = {"PATH": os.environ["PATH"], "HOME": folder, "XDG_RUNTIME_DIR": folder}
        with subprocess.Popen(command, env=home) as process:
            try:
                yield environment
            finally:
                process.terminate()


def _chromium(downloads, microphone):
    options = webdriver.ChromeOptions()
    flags = ["disable-dev-shm-usage", "disable-gpu", "disable-quic", "disable-sync", "no-first-run"]
    flags += ["disable-background-networking", "disable-component-update", "no-proxy-server"]
    flags += ["host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    flags += ["use-fake-ui-for-media-stream", "use-fake-device-for-media-stream"]
    if microphone:
        flags.append(f"use-file-for-fake-audio-capture={microphone}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("no-sandbox")  # which does not start as root
    for flag in flags:
        options.add_argument(f"--{flag}")
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    return options


def _firefox(downloads):
    options = webdriver.FirefoxOptions()
    for name, value in {
        "network.dns.disabled": True,
        "network.proxy.type": 0,
        "network.trr.mode": 5,
        "media.navigator.streams.fake": True,
        "media.navigator.permission.disabled": True,
        "layout.css.prefers-color-scheme.content-override": 0,
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
    }.items():
        options.set_preference(name, value)
    return options
