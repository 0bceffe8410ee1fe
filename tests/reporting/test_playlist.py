import base64
import io
import re

import numpy as np
import pytest
import soundfile

from spoken_lid import Recognizer
from spoken_lid.parameters.report import ReportSettings
from spoken_lid.reporting.report import RunSummary, render_report
from spoken_lid.reporting.used_parameters import used_parameters


@pytest.fixture
def report(make_trials, tmp_path):
    """Writes the report of two mistakes on a stereo file, and returns its text and players."""
    audio = tmp_path / "private" / "corpus" / "de" / "Anna Berg" / "anna_berg_01 #1.wav"
    audio.parent.mkdir(parents=True)
    time = np.arange(48000) / 16000
    soundfile.write(audio, 0.3 * np.sin(2 * np.pi * time[:, None] * [300, 900]), 16000)
    trials = make_trials(20, count=15, channel=-1, start=np.nan, end=np.nan)
    trials.loc[[0, 1], ["path", "speaker", "score:en"]] = str(audio), "Anna Berg", 40.0
    trials.loc[[0, 1], ["channel", "start", "end", "score:de"]] = [[-1, 1, 2, 0], [1, 1, 2, 35]]

    def write(**settings):
        run = RunSummary(
            "run", {"s": trials}, corpus=audio.parents[2], settings=ReportSettings(**settings)
        )
        page = render_report(run, resamples=10)
        page.save(tmp_path / "sent" / "report.html")
        return page.html, re.findall(r'<audio [^>]*src="([^"]+)"', page.html), audio

    return write


def pitch(file):
    samples, rate = soundfile.read(file)
    return np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples)


def test_a_report_plays_its_mistakes_and_gives_nothing_away(report, tmp_path):
    html, (stretch, one_side), _ = report()
    assert not re.search("anna|berg|private|data:audio", html, re.IGNORECASE)
    assert "de/[speaker 1]/[speaker 1]_01 #1.wav, from 1.0 to 2.0 s" in html
    assert soundfile.info(tmp_path / "sent" / stretch).duration == pytest.approx(1, abs=0.1)
    assert pitch(tmp_path / "sent" / one_side) == pytest.approx(900, abs=5)
    assert soundfile.info(tmp_path / "sent" / one_side).duration == pytest.approx(1, abs=0.1)


def test_names_and_audio_are_there_on_request(report, tmp_path):
    html, sources, audio = report(embed_audio=True, show_names=True)
    assert str(audio) in html and ">Anna Berg</td>" in html
    sound = base64.b64decode(sources[1].removeprefix("data:audio/mpeg;base64,"))
    assert pitch(io.BytesIO(sound)) == pytest.approx(900, abs=5)
    assert [path.name for path in (tmp_path / "sent").iterdir()] == ["report.html"]


def test_a_run_shows_the_parameters_that_it_used_as_training_chose_them(model, corpus):
    used = used_parameters(Recognizer.load(model).model)
    blocks = {key.partition(".")[0] for key in used}
    assert {"recognizers", "bag", "ensemble", "detectors"} <= blocks
    assert not blocks & {
        "gmm_ubm",
        "gmm_features",
        "encoder",
        "brno",
        "sdc",
        "lm",
        "demo",
        "papers",
    }
    assert used["recognizers.units"] == 24
    assert used["recognizers.training"] == "self (chosen)"
    assert used["recognizers.components"] == "1 (chosen)"
    assert used["ensemble.size"] == "7 (chosen)"  # four classes have only seven partitions
    assert re.fullmatch(r"[\d.]+ \(chosen\)", used["ensemble.c"])
    assert re.fullmatch(r"(gaussian|mixture|codeword) \(chosen\)", used["detectors.kind"])
    html = (model.parents[1] / "08_reporting" / "ppr_vsm.html").read_text("utf-8")
    assert used["ensemble.c"] in html and "gmm_ubm." not in html
    assert str(corpus.parent) not in html and str(model.parents[3]) not in html
