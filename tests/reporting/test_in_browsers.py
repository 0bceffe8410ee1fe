import numpy as np
import pytest
import soundfile
from browsers import BROWSERS, start_browser

from spoken_lid.archive.audit import Audit
from spoken_lid.archive.audit_page import audit_page
from spoken_lid.parameters.report import ReportSettings
from spoken_lid.reporting.papers.findings import Bench
from spoken_lid.reporting.papers.paper_b import PaperBResults, paper_b_page
from spoken_lid.reporting.report import RunSummary, render_report


@pytest.fixture(scope="module")
def pages(make_trials, tmp_path_factory):
    """A folder with a page of each kind. Every trial is the same 2 s of a longer file."""
    folder = tmp_path_factory.mktemp("pages")
    audio = folder / "a_recording_with_a_long_name_and_no_spaces_in_it.wav"
    soundfile.write(audio, 0.3 * np.sin(np.arange(80000) / 4), 8000)
    languages = ["ar", "de", "en", "es", "fa", "fi", "fr", "it", "ja", "lb", "nl", "rm-sursilv"]
    columns = {"path": str(audio), "start": 3.0, "end": 5.0, "duration": ["30", "3"] * 90}
    poor, good = (make_trials(skill, languages=languages, count=180, **columns) for skill in (1, 2))
    systems = {"gmm_ubm": poor, "fused": good}
    render_report(RunSummary("A run", systems), resamples=20).save(folder / "report.html")
    paper = paper_b_page(PaperBResults(systems, {}, bench=Bench(resamples=50)))
    (folder / "paper.html").write_text(paper, "utf-8")
    rows = good[:8].assign(line=range(2, 10), suggested="lb", flag="")
    rows = rows.assign(probability=[0.001, 0.2, 0.6, 0.9, 0.95, 0.999, 0.999, np.nan])
    rows.loc[[0, 1, 7], "flag"] = "wrong label", "other language", "too short"
    audit_page(Audit(rows, rows, []), "An audit", folder, ReportSettings()).save(
        folder / "audit.html"
    )
    return folder


@pytest.fixture(scope="module", params=BROWSERS)
def browser(request, tmp_path_factory):
    with start_browser(request.param, tmp_path_factory.mktemp("downloads")) as started:
        yield started


@pytest.mark.parametrize("name", ["report", "paper", "audit"])
def test_a_page_can_be_read_on_a_phone_and_by_ear(browser, pages, name):
    browser.driver.get((pages / f"{name}.html").as_uri())
    browser.check_on_a_phone()
    assert len(browser.all("[role=img] > svg")) == len(browser.all("svg"))
    named = browser.all("[role=img]") + browser.all("audio")[:2]
    assert named and all(each.accessible_name for each in named)


def test_a_player_holds_only_its_stretch(browser, pages):
    browser.driver.get((pages / "audit.html").as_uri())
    player = browser.one("audio")
    browser.run("arguments[0].preload = 'auto'; arguments[0].load()", player)
    assert browser.wait(lambda: player.get_property("duration")) == pytest.approx(2, abs=0.2)
