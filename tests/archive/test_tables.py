import csv
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile
from support import command, read_manifest

from spoken_lid import Identification
from spoken_lid.archive.keeping import Filter
from spoken_lid.corpora import read_corpus
from spoken_lid.errors import ParameterError

ADDED = ["identified", "name", "probability", "closest", "speech_seconds", "error"]
ADDED += ["dialect", "warnings"]


def read_rows(path):
    if path.endswith(".parquet"):
        return pq.read_table(path).to_pylist()
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file) if path.endswith(".csv") else map(json.loads, file))


@pytest.mark.parametrize("out", ["out.csv", "out.parquet", "out.jsonl"])
def test_a_manifest_comes_back_with_its_own_rows_and_the_answers(model, recognizer, clips, out):
    both = np.column_stack([soundfile.read(clips[n])[0][:20000] for n in (0, 5)])
    soundfile.write("call.wav", both, rate := soundfile.info(clips[0]).samplerate)
    Path("m.csv").write_text(
        "Shelf;File;start;end;channel;name\n"
        f"007;{clips[3]};;;;Zoë\n008;gone.wav;;;;\n009;call.wav;0,25;1,25;1;\n010;;;;;x\n",
        encoding="utf-8",
    )
    result = command("identify", model, "m.csv", "--out", out, status=1)
    rows = read_rows(out)
    assert list(rows[0]) == ["Shelf", "File", "start", "end", "channel", "input_name", *ADDED]
    assert [row["Shelf"] for row in rows] == ["007", "008", "009", "010"]
    assert (rows[0]["File"], rows[0]["input_name"], rows[2]["start"]) == (clips[3], "Zoë", "0,25")
    stretch = soundfile.read("call.wav")[0][rate // 4 : 5 * rate // 4, 1]
    for row, answer in (
        (rows[0], recognizer.identify(clips[3])),
        (rows[2], recognizer.identify(stretch, rate)),
    ):
        assert (row["identified"], row["closest"]) == (answer.language, answer.closest)
        assert float(row["probability"]) == pytest.approx(answer.probability)
    assert [bool(row["error"]) for row in rows] == [False, True, False, True]
    assert "2 of 4 recordings failed" in result.stdout and "gone.wav" in result.stdout


def test_a_manifest_prints_the_same_answers_as_its_files(model, clips):
    Path("m.tsv").write_text("path\n" + "\n".join(clips))
    by_name, listed = (
        [
            json.loads(line)
            for line in command("identify", model, *each, "--json").stdout.splitlines()
        ]
        for each in (clips, ["m.tsv"])
    )
    assert [line["scores"] for line in listed] == [line["scores"] for line in by_name]


def test_keeping_filters_and_hours_add_up(model, clips):
    summary = command("identify", model, "audio", "--out", "all.csv", "--closed-set").stdout
    table = pd.read_csv("all.csv")
    assert table["path"].tolist() == clips
    for language, seconds in table.groupby("identified")["speech_seconds"]:
        line = next(line for line in summary.splitlines() if line.startswith(f"{language} "))
        assert line.split()[-2:] == [str(len(seconds)), f"{seconds.sum() / 3600:.3f}"]
    keep, least = table["identified"].unique()[:2], table["probability"].median()
    filters = ["--closed-set", "--keep", ",".join(keep).upper(), "--min-probability", least]
    wanted = table["path"][table["identified"].isin(keep) & (table["probability"] >= least)]
    command("identify", model, "audio", "--out", "some.csv", *filters)
    printed = command("identify", model, "audio", *filters).stdout.splitlines()
    assert 0 < len(wanted) < len(table)
    assert (
        pd.read_csv("some.csv")["path"].tolist()
        == [line.split("\t")[0] for line in printed]
        == [*wanted]
    )
    assert "no language" in command("identify", model, "audio", "--keep", "Welsh", status=1).stderr


def test_each_channel_gets_a_row_and_text_stays_text(model, clips):
    samples, rate = soundfile.read(clips[0])
    soundfile.write("=call.wav", np.column_stack([samples, 0 * samples]), rate)
    command("identify", model, "=call.wav", "--channel", "each", "--out", "out.csv")
    rows = [(r["path"], r["channel"], bool(r["identified"])) for r in read_rows("out.csv")]
    assert rows == [("'=call.wav", "0", True), ("'=call.wav", "1", False)]


def test_only_an_untouched_table_of_ours_is_replaced(model, clips, heard):
    Path("m.csv").write_text(manifest := f"path\n{clips[0]}\n")
    assert (
        "also the input" in command("identify", model, "m.csv", "--out", "m.csv", status=1).stderr
    )
    command("identify", model, clips[0], "--out", "m.csv", status=1)
    command("identify", model, clips[0], "--out", "out.xlsx", status=1)
    assert Path("m.csv").read_text() == manifest and not heard
    for _ in range(2):
        command("identify", model, "m.csv", "--out", "out.csv")
    command("identify", model, "mistyped/", "--out", "out.csv", status=1)
    assert read_rows("out.csv")[0]["path"] == clips[0]
    Path("out.csv").write_text(edited := Path("out.csv").read_text() + "checked by ear\n")
    assert "--overwrite" in command("identify", model, "m.csv", "--out", "out.csv", status=1).stderr
    assert Path("out.csv").read_text() == edited
    command("identify", model, "m.csv", "--out", "out.csv", "--overwrite")
    assert len(read_rows("out.csv")) == 1


def test_sorting_links_every_file_and_replaces_none(model, recognizer, clips):
    Path("audio/more").mkdir()
    twin = shutil.copy(clips[0], "audio/more")
    language = recognizer.identify(clips[0]).language
    (mine := Path("audio/sorted", language, "notes.txt")).parent.mkdir(parents=True)
    mine.write_text("mine")
    (taken := mine.with_name(Path(clips[0]).name)).mkdir()
    for _ in range(2):
        command("identify", model, "audio", "--sort-into", "audio/sorted")
    links = [path for path in Path("audio/sorted").rglob("*") if path.is_symlink()]
    assert sorted(link.resolve() for link in links) == sorted(
        Path(p).resolve() for p in [*clips, twin]
    )
    assert all(link.parent.name == recognizer.identify(link).language for link in links)
    assert mine.read_text() == "mine" and taken.is_dir()

    Path("m.csv").write_text(f"path,start,end\n{clips[0]},0,1\n{clips[0]},1,2\n")
    assert "parts" in command("identify", model, "m.csv", "--sort-into", "new", status=1).stderr


def test_nemo_lines_keep_their_keys_and_types(model, clips):
    lines = [
        {
            "audio_filepath": clips[0],
            "offset": 1,
            "duration": 1.5,
            "text": "né",
            "tags": {"a": [1]},
        },
        {"audio_filepath": clips[1], "duration": 3.0, "label": "de"},
    ]
    Path("m.json").write_text("".join(json.dumps(line) + "\n" for line in lines))
    command("identify", model, "m.json", "--out", "out.json")
    command("identify", model, "m.json", "--out", "out.parquet")
    for line, row in zip(lines, read_rows("out.json"), strict=True):
        assert list(row) == [*line, *ADDED] and line.items() <= row.items()
    assert read_rows("out.json")[0]["speech_seconds"] <= 1.5
    assert [(r["offset"], r["duration"]) for r in read_rows("out.parquet")] == [(1, 1.5), (None, 3)]


@pytest.mark.parametrize("kind", ["recordings", "supervisions", "cuts"])
def test_lhotse_loads_what_is_written_back(model, recognizer, clips, kind):
    lhotse = pytest.importorskip("lhotse")
    recordings = lhotse.RecordingSet([lhotse.Recording.from_file(path) for path in clips[::3]])
    supervisions = lhotse.SupervisionSet(
        [
            lhotse.SupervisionSegment(f"s{one.id}", one.id, 0, one.duration, custom={"name": "Ann"})
            for one in recordings
        ]
    )
    recordings.to_file("recordings.jsonl.gz")
    supervisions.to_file("supervisions.jsonl.gz")
    lhotse.CutSet.from_manifests(recordings, supervisions).to_file("cuts.jsonl.gz")
    command("identify", model, f"{kind}.jsonl.gz", "--out", "out.jsonl.gz")
    loaded = lhotse.load_manifest("out.jsonl.gz")
    assert [each.identified for each in loaded] == [
        recognizer.identify(p).language for p in clips[::3]
    ]
    if kind == "cuts":
        assert loaded[0].load_audio().size and loaded[0].supervisions[0].name == "Ann"
    else:
        lhotse.validate_recordings_and_supervisions(recordings, loaded)
        assert kind == "recordings" or loaded[0].input_name == "Ann"


def test_a_hugging_face_data_set_keeps_its_types_when_labelled(model, recognizer, clips, tmp_path):
    datasets = pytest.importorskip("datasets")
    audio = [{"bytes": Path(path).read_bytes(), "path": None} for path in clips]
    data = datasets.Dataset.from_dict({"audio": audio, "shelf": ["b", "a"] * 3})
    data = data.cast_column("audio", datasets.Audio(decode=False)).class_encode_column("shelf")
    answers = [recognizer.identify(path).language for path in clips]
    wanted = [row for row, answer in zip(audio, answers, strict=True) if answer == answers[0]]
    assert len(wanted) < len(clips)

    data.to_parquet("data.parquet")
    command("identify", model, "data.parquet", "--out", "out.parquet")
    back = datasets.Dataset.from_parquet("out.parquet", cache_dir=tmp_path / "cache")
    assert back.features["shelf"].names == ["a", "b"]
    assert isinstance(back.features["audio"], datasets.Audio)
    back = back.cast_column("audio", datasets.Audio(decode=False))
    assert list(back.filter(lambda row: row["identified"] == answers[0])["audio"]) == wanted

    command("identify", model, "data.parquet", "--out", "out.csv")
    assert read_rows("out.csv")[2]["audio"].endswith("data.parquet#2")


def test_the_tables_of_an_audio_folder_are_joined_with_paths_that_still_lead_to_it(model, clips):
    for split, clip in zip(["test", "train"], clips, strict=False):
        Path("set", split).mkdir(parents=True)
        shutil.copy(clip, f"set/{split}/a.wav")
        Path("set", split, "metadata.csv").write_text(f"file_name,text\na.wav,{split}\n")
    shutil.copy(clips[2], "set/train/unlisted.wav")
    command("identify", model, "set", "--out", "out.csv")
    rows = sorted((row["file_name"], row["text"]) for row in read_rows("out.csv"))
    assert rows == [("test/a.wav", "test"), ("train/a.wav", "train")]


@pytest.mark.parametrize("out", ["out.csv", "out.parquet", "out.jsonl"])
def test_a_spreadsheet_loses_nothing_and_is_read_again(model, clips, out):
    Path("m.csv").write_text(
        f'path;;shelf;start;end;note\n{clips[0]};loose;="0069";1,250;2,500;="a"&HYPERLINK("b")&"c"'
    )
    command("identify", model, "m.csv", "--out", out)
    (row,) = read_rows(out)
    assert row["shelf"] == ('="0069"' if out == "out.csv" else "0069")
    assert row["column_2"] == "loose" and not row["note"].startswith("=")
    again = read_corpus(out, labelled=False)
    assert again[["start", "end"]].to_numpy().tolist() == [[1.25, 2.5]]


def test_numbers_of_any_size_reach_parquet_unchanged(model, clips):
    columns = {"unsigned": [2**64 - 1, 0], "signed": [-(2**63), 1], "mixed": [1, 0.5]}
    as_text = {"both": [2**63, -1], "huge": [10**30, 1], "inexact": [2**53 + 1, 0.5]}
    lines = [{"path": clips[0]} | {k: v[n] for k, v in (columns | as_text).items()} for n in (0, 1)]
    Path("m.jsonl").write_text("\n".join(map(json.dumps, lines)))
    command("identify", model, "m.jsonl", "--out", "out.parquet")
    expected = columns | {name: list(map(str, cells)) for name, cells in as_text.items()}
    assert pq.read_table("out.parquet", columns=[*expected]).to_pydict() == expected

    ids = pa.array([2**64 - 1], pa.uint64())
    pq.write_table(pa.table({"path": clips[:1], "id": ids}), "m.parquet")
    for more in ([], clips[1:2]):
        command("identify", model, "m.parquet", *more, "--out", "out.parquet")
        assert pq.read_table("out.parquet")["id"][0] == ids[0]


def test_a_dialect_is_kept_and_written_apart_from_the_users_own(model, recognizer, corpus, clips):
    rows = read_manifest(corpus).query("split == 'test' and duration == '10' and dialect != ''")
    answers = {path: recognizer.identify(path).dialect for path in rows["path"]}
    wanted = rows["dialect"].iloc[0]
    command("identify", model, *answers, "--keep", wanted.lower(), "--out", "out.csv")
    kept = {row["path"]: row["dialect"] for row in read_rows("out.csv")}
    assert kept == {path: wanted for path in answers if answers[path] == wanted}
    assert 0 < len(kept) < len(answers)

    for columns in (["path", "language", "dialect"], ["path", "language"]):
        rows[columns].to_csv("m.csv", index=False)
        command("identify", model, "m.csv", "--out", "out.csv")
        assert read_corpus("out.csv")["dialect"].equals(read_corpus("m.csv")["dialect"])


def test_keeping_a_variety_keeps_no_other():
    classes = {"de": "de", "zh": "zh", "zh-CN": "zh", "zh_tw": "zh", "en-GB": "en-GB"}
    calibration = SimpleNamespace(classes=[*classes], class_targets=[*classes.values()])
    model = SimpleNamespace(calibration=calibration)
    recognizer = SimpleNamespace(languages=["de", "en-GB", "zh"], model=model)

    def kept(name):
        passes = Filter(recognizer, [name], None, {})
        answers = (Identification(whole, 1, dialect=each) for each, whole in classes.items())
        return [answer.dialect for answer in answers if passes(answer)]

    assert (kept("zh-TW"), kept("en_gb"), kept("English")) == (["zh_tw"], ["en-GB"], ["en-GB"])
    assert kept("Chinese") == ["zh", "zh-CN", "zh_tw"]
    assert kept("de-DE") == kept("de_Latn") == ["de"]
    for name in ("zh-SG", "zh-Hans", "de-CH"):
        with pytest.raises(ParameterError, match=f"cannot tell {name}"):
            kept(name)


def test_a_damaged_file_does_not_look_clean(model, clips):
    soundfile.write("cut.wav", *soundfile.read(clips[0]))
    Path("cut.wav").write_bytes(Path("cut.wav").read_bytes()[:30000])
    for _ in range(2):  # the second time from the saved answers
        command("identify", model, "cut.wav", clips[0], "--out", "out.csv")
        cut, whole = read_rows("out.csv")
        assert "damaged or missing" in cut["warnings"] and not whole["warnings"]


def test_only_the_users_own_dialect_is_a_label(model, clips):
    Path("in.csv").write_text(f"path,language\n{clips[0]},de\n")
    command("identify", model, "in.csv", "--out", "once.csv")
    pd.read_csv("once.csv").assign(dialect="guessed").to_csv("once.csv", index=False)
    command("identify", model, "once.csv", "--out", "twice.csv")
    Path("own.csv").write_text(f"path,identified,language,dialect\n{clips[0]},de,de,Swiss\n")
    dialects = [read_corpus(f"{name}.csv")["dialect"].item() for name in ("once", "twice", "own")]
    assert dialects == ["", "", "Swiss"]


def test_a_nemo_row_with_a_duration_keeps_its_timelines_name(model, clips):
    Path("in.jsonl").write_text(json.dumps({"audio_filepath": clips[0], "duration": 2.5}))
    command("identify", model, "in.jsonl", "--timeline-dir", "timelines")
    assert [path.name for path in Path("timelines").iterdir()] == ["0.timeline.csv"]
