"""What spoken-lid wrote into a folder is not that folder's input, and the rest is."""

import shutil
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import command


@pytest.mark.parametrize("name", ["labels.csv", "metadata.jsonl", "labels.parquet"])
def test_a_table_in_the_archive_is_the_same_each_time(model, clips, heard, name):
    def run(out, *options):
        command("identify", model, "audio", "--out", out, *options)
        return Path(out).read_bytes()

    for clip in clips[2:]:
        Path(clip).unlink()
    first = run(f"audio/{name}")
    assert run(f"audio/{name}") == run(name) == first
    shutil.rmtree("audio/.spoken-lid")
    assert run(f"audio/{name}", "--overwrite") == first
    heard.clear()
    new = shutil.copy(clips[0], "audio/new.flac")
    run(f"audio/{name}")
    assert heard == [new]


def test_a_labelled_data_set_is_not_one_more_shard(model, clips):
    Path("set").mkdir()
    audio = [{"bytes": Path(clip).read_bytes(), "path": None} for clip in clips[:2]]
    pq.write_table(pa.table({"audio": audio}), "set/data.parquet")
    for _ in range(2):
        command("identify", model, "set", "--out", "set/labelled.parquet")
        assert pq.read_table("set/labelled.parquet")["audio"].to_pylist() == audio
    shutil.rmtree("set/.spoken-lid")
    assert len(command("identify", model, "set").stdout.splitlines()) == 2
    Path("set/data.parquet").unlink()  # what is left can mean only itself
    assert len(command("identify", model, "set").stdout.splitlines()) == 2


def test_a_manifest_that_is_labelled_in_place_stays_the_users(model, clips):
    Path("audio/metadata.csv").write_text(f"file_name,shelf\n{Path(clips[0]).name},7\n")
    in_place = "--out", "audio/metadata.csv", "--overwrite"
    assert "name it" in command("identify", model, "audio", *in_place, status=1).stderr
    command("identify", model, "audio/metadata.csv", *in_place)
    command("identify", model, "audio", "--out", "out.csv")
    assert pd.read_csv("out.csv")["shelf"].tolist() == [7]


def test_our_links_are_not_input_and_the_users_are(model, clips, monkeypatch):
    def listed(*arguments):
        lines = command("identify", model, *arguments).stdout.splitlines()
        return [line.split("\t")[0] for line in lines]

    Path("mine/lent").mkdir(parents=True)
    Path("mine/lent/a.flac").symlink_to(Path(clips[0]).absolute())
    shutil.copy(clips[5], "mine/b.flac")
    monkeypatch.chdir("mine")
    for options in (["--sort-into", "."], ["--sort-into", "."], ["--sort-into", "x/y"], []):
        assert listed(".", *options) == ["b.flac", "lent/a.flac"]
    assert sorted(Path(path).name for path in listed("x/y")) == ["a.flac", "b.flac"]


def test_our_timelines_are_not_the_archives_annotations(model, clips):
    command("identify", model, "audio", "--timeline-dir", "audio", "--timeline-format", "textgrid")
    command("identify", model, "audio", "--out", "out.csv")
    assert pd.read_csv("out.csv")["path"].tolist() == clips
