"""Tables with a row for each span of a timeline."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile
from audio.files import encode
from spoken_clips import RATE, two_languages
from support import command

from spoken_lid.audio import Recording
from spoken_lid.corpora import check_corpus, read_corpus
from spoken_lid.formats.language_codes import spell

SPAN = ["start", "end", "identified", "probability"]


@pytest.fixture(scope="module")
def mixed(corpus):
    """Twenty seconds of one language, a pause, and twenty of another."""
    first, second = (samples[: 20 * RATE] for samples in two_languages(corpus).values())
    return np.concatenate([first, np.zeros(4 * RATE), second]).astype(np.float32)


@pytest.fixture
def talk(mixed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("a talk.wav", mixed, RATE, "FLOAT")
    return "a talk.wav"


@pytest.fixture(scope="module")
def spans(recognizer, mixed):
    spans = recognizer.identify(mixed, RATE, timeline=True).timeline
    assert len({span.language for span in spans}) == 2
    return spans


def read(path):
    if path.endswith(".parquet"):
        return pd.read_parquet(path)
    return pd.read_csv(path) if path.endswith(".csv") else pd.read_json(path, lines=True)


def assert_rows(table, spans):
    expected = pd.DataFrame(spans, columns=SPAN)
    pd.testing.assert_frame_equal(table[SPAN], expected, check_dtype=False, atol=1e-4)


@pytest.mark.parametrize("out", ["out.csv", "out.parquet", "out.jsonl"])
def test_each_span_is_a_row_that_reads_back_as_its_stretch(model, talk, spans, out):
    soundfile.write("silence.wav", np.zeros(RATE), RATE)
    files = "silence.wav", talk, "gone.wav"
    summary = command("identify", model, *files, "--timeline", "--out", out, status=1).stdout
    assert list(read(out))[:5] == ["path", *SPAN] and set(read(out)["path"]) == {talk}
    assert_rows(read(out), spans)
    assert "1 of 3 recordings failed:\n  gone.wav" in summary
    again = Recording.from_manifest(read_corpus(out, labelled=False))
    assert [(each.start, each.end) for each in again] == [span[:2] for span in spans]


def test_spans_of_one_channel_read_back_as_that_channel(model, mixed, talk):
    soundfile.write(talk, np.stack([0 * mixed, mixed], 1)[: 5 * RATE], RATE)
    command("identify", model, talk, "--channel", "1", "--timeline", "--out", "out.csv")
    assert set(read_corpus("out.csv", labelled=False)["channel"]) == {1}


@pytest.mark.parametrize("out", ["out.csv", "out.parquet", "out.jsonl"])
def test_spans_of_a_track_read_back_as_that_track(model, mixed, talk, out):
    encode("film.mka", "flac", [mixed[: 5 * RATE], mixed[-5 * RATE :]])
    command("identify", model, "film.mka", "--track", "each", "--timeline", "--out", out)
    again = Recording.from_manifest(read_corpus(out, labelled=False))
    assert [each.track for each in again] == read(out)["audio_track"].tolist() == [0, 1]


def test_two_tracks_of_a_file_are_no_duplicates_and_an_albums_track_is_no_choice(mixed, talk):
    encode("film.mka", "flac", [mixed[:RATE], mixed[-RATE:]])
    rows = pd.DataFrame({"path": "film.mka", "language": ["de", "fr"], "audio_track": [0, 1]})
    assert len(check_corpus(read_corpus(rows), training=False).usable) == 2
    album = read_corpus(rows.rename(columns={"audio_track": "track"}))
    assert [each.track for each in Recording.from_manifest(album)] == [None, None]


def test_spans_are_filtered_and_spelled_from_the_saved_answers(model, talk, spans, heard):
    def run(*options):
        summary = command("identify", model, talk, "--out", "out.csv", *options).stdout
        return read("out.csv"), summary

    run("--timeline")
    least, last = max(span.probability for span in spans), spans[-1].language
    table, summary = run("--timeline", "--keep", last)
    assert_rows(table, wanted := [span for span in spans if span.language == last])
    assert f"Kept {len(wanted)} of {len(spans)} spans." in summary
    assert_rows(
        run("--timeline", "--min-probability", least)[0],
        [span for span in spans if span.probability == least],
    )
    spelled = run("--timeline", "--codes", "iso639-2")[0]["identified"].tolist()
    assert spelled == [spell(span.language, "iso639-2") for span in spans]
    assert heard == [talk]
    short, _ = run("--max-seconds", 6)
    assert len(short) > len(spans) and (short["end"] - short["start"]).max() <= 6


def test_rttm_has_ten_fields_and_a_name_for_each_file(model, talk, spans):
    for folder in "xy":
        Path(folder).mkdir()
        Path(folder, "same.wav").hardlink_to(talk)
    command("identify", model, talk, "x", "y", "--out", "out.rttm")
    with Path("out.rttm").open() as file:
        lines = list(csv.reader(file, delimiter=" "))
    names = [name for name in ("a_talk", "x/same.wav", "y/same.wav") for _ in spans]
    for line, name, span in zip(lines, names, spans * 3, strict=True):
        assert line[:3] + line[5:8] == ["SPEAKER", name, "1", "<NA>", "<NA>", span.language]
        numbers = [span.start, span.end - span.start, span.probability]
        assert [float(line[n]) for n in (3, 4, 8)] == pytest.approx(numbers, abs=1e-3)
        assert line[9:] == ["<NA>"]


def test_nemo_lines_are_cut_anew_and_lose_their_transcript(model, recognizer, talk):
    line = {"audio_filepath": talk, "offset": 10, "duration": 30, "text": "all of it"}
    Path("m.json").write_text(json.dumps(line))
    command("identify", model, "m.json", "--timeline", "--out", "out.json")
    spans = recognizer.identify(Recording(talk, start=10, end=40), timeline=True).timeline
    table = read("out.json")
    assert_rows(table, spans)
    assert table["offset"].equals(table["start"]) and table["label"].equals(table["identified"])
    assert np.allclose(table["duration"], table["end"] - table["start"])
    assert set(table["audio_filepath"]) == {talk} and "text" not in table


def test_audio_inside_parquet_is_named_and_not_repeated(model, talk, spans):
    audio = [{"bytes": Path(talk).read_bytes(), "path": "elsewhere.wav"}]
    pq.write_table(pa.table({"audio": audio, "shelf": pa.array([7], pa.int8())}), "set.parquet")
    command("identify", model, "set.parquet", "--timeline", "--out", "out.parquet")
    assert_rows(table := read("out.parquet"), spans)
    assert table["audio"][0].endswith("set.parquet#0") and table["shelf"].dtype == np.int8
    assert len(command("identify", model, "out.parquet").stdout.splitlines()) == len(spans)
    refused = command(
        "identify", model, "set.parquet", "--timeline", "--out", "cuts.jsonl", status=1
    )
    assert "Lhotse could not load" in refused.stderr


@pytest.mark.parametrize(
    ("given", "out"),
    [
        ("file", "cuts.jsonl.gz"),
        ("file", "new_supervisions.jsonl.gz"),
        ("channel", "cuts.jsonl"),
        ("recordings", "out.jsonl.gz"),
        ("supervisions", "out.jsonl.gz"),
        ("supervisions", "cuts.jsonl.gz"),
        ("cuts", "out.jsonl.gz"),
    ],
)
def test_lhotse_cuts_the_audio_of_each_span(model, recognizer, mixed, talk, given, out):
    lhotse = pytest.importorskip("lhotse")
    recordings = lhotse.RecordingSet([whole := lhotse.Recording.from_file(talk, "mine")])
    recordings.to_file("my_recordings.jsonl.gz")
    part = lhotse.SupervisionSegment("part", "mine", 10, 30, text="all of it")
    lhotse.SupervisionSet([part]).to_file("my_supervisions.jsonl.gz")
    lhotse.CutSet([whole.to_cut().truncate(offset=10, duration=30)]).to_file("my_cuts.jsonl.gz")
    soundfile.write("call.wav", np.column_stack([0 * mixed, mixed]), RATE, "FLOAT")
    inputs = {"file": [talk], "channel": ["call.wav", "--channel", "each"]}
    inputs = inputs.get(given, [f"my_{given}.jsonl.gz"])
    command("identify", model, *inputs, "--timeline", "--out", out)

    loaded = lhotse.load_manifest(out)
    if isinstance(loaded, lhotse.SupervisionSet):
        if given == "file":
            recordings = lhotse.load_manifest("new_recordings.jsonl.gz")
        lhotse.validate_recordings_and_supervisions(recordings, loaded)
        loaded = lhotse.CutSet.from_manifests(recordings, loaded).trim_to_supervisions()
    times = (10, 40) if given in ("supervisions", "cuts") else (None, None)
    spans = recognizer.identify(Recording(talk, None, None, *times), timeline=True).timeline
    assert len({span.language for span in spans}) == 2
    for cut, (start, end, language, probability) in zip(loaded, spans, strict=True):
        lhotse.validate(cut, read_data=True)
        (supervision,) = cut.supervisions
        assert (supervision.language, supervision.text) == (language, None)
        assert supervision.probability == pytest.approx(probability)
        assert np.array_equal(cut.load_audio()[0], mixed[round(start * RATE) : round(end * RATE)])


def test_lhotse_keeps_its_own_time_at_another_speed(model, talk, spans):
    lhotse = pytest.importorskip("lhotse")
    cut = lhotse.Recording.from_file(talk).to_cut().perturb_speed(1.1)
    lhotse.CutSet([cut]).to_file("cuts.jsonl")
    command("identify", model, "cuts.jsonl", "--timeline", "--out", "out.jsonl")
    times = [(1.1 * each.start, 1.1 * each.end) for each in lhotse.load_manifest("out.jsonl")]
    assert np.allclose(times, [span[:2] for span in spans], atol=0.01)


def test_printed_answers_have_shares_and_take_the_options_of_python(model, recognizer, talk):
    first, second = recognizer.identify(talk).shares
    options = {"languages": [first, second, "unknown"], "priors": "flat", "max_seconds": 9}
    answer = recognizer.identify(talk, **options)
    words = [talk, "--languages", ",".join(options["languages"]), "--priors", "flat"]
    words += ["--max-seconds", 9, "--codes", "iso639-3"]
    printed = json.loads(command("identify", model, *words, "--json").stdout)
    assert printed == {"path": talk, **answer.to_dict("iso639-3")}
    line, *lines = command("identify", model, *words).stdout.splitlines()
    shares = ", ".join(f"{code} {share:.0%}" for code, share in printed["shares"].items())
    assert line.split("\t")[-1] == shares and len(printed["shares"]) > 1
    assert [each.split()[2:] for each in lines] == [
        [span["language"], f"{span['probability']:.2f}"] for span in printed["timeline"]
    ]


def test_what_spans_cannot_do_is_refused_first(model, talk, heard):
    for options in (["--sort-into", "sorted"], ["--max-seconds", 0], ["--json"]):
        command("identify", model, talk, "--timeline", "--out", "out.csv", *options, status=1)
    assert not Path("out.csv").exists() and not Path("sorted").exists()
