"""What spoken-lid wrote into a folder is not that folder's input, and the rest is."""

import shutil
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import command

from spoken_lid.corpora import read_corpus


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


def test_training_reads_our_links_only_where_they_are_the_way_to_a_recording(model, clips):
    def labels(folder):
        rows = read_corpus(folder)
        return sorted(zip(rows["language"], (Path(p).name for p in rows["path"]), strict=True))

    for folder, clip in zip(("mine/a", "mine/b"), clips[::2], strict=False):
        Path(folder).mkdir(parents=True)
        shutil.copy(clip, folder)
    before = labels("mine")
    for place in ("mine/sorted", "mine", "mine/a"):
        command("identify", model, "mine", "--sort-into", place)
        assert labels("mine") == before
    assert "duplicate" not in command("check", "mine", "--quick").stdout
    assert len(labels("mine/sorted")) == 2

    command("identify", model, clips[5], "--sort-into", "mine")  # from elsewhere
    assert len(labels("mine")) == 3
    command("identify", model, "audio", "--sort-into", "audio")  # loose files, in place
    assert len(labels("audio")) == len(clips)


@pytest.mark.parametrize("given", ["audio", "audio/list.csv"])
@pytest.mark.parametrize("options", [[], ["--timeline"]])
def test_a_table_that_is_written_elsewhere_still_leads_to_its_audio(model, clips, given, options):
    if given.endswith(".csv"):
        Path(given).write_text("\n".join(["path", *(Path(clip).name for clip in clips)]))
    command("identify", model, given, "--out", "here/first.csv", *options)
    command("identify", model, "here/first.csv", "--out", "there/second.csv")
    moved = shutil.copytree(Path.cwd(), Path.cwd().with_suffix(".moved")).resolve()
    for table in ("here/first.csv", "there/second.csv"):
        found = set(read_corpus(moved / table, labelled=False)["path"])
        assert found == {str(moved / clip) for clip in clips}


def test_paths_from_two_folders_are_not_mistaken_for_each_other(model, clips):
    for folder, clip in zip("ab", clips, strict=False):
        Path(folder).mkdir()
        shutil.copy(clip, f"{folder}/1.wav")
        Path(f"{folder}/list.csv").write_text("path\n1.wav")
    command("identify", model, "a/list.csv", "--out", "out.csv")
    assert Path(read_corpus("out.csv", labelled=False)["path"][0]).samefile("a/1.wav")
    command("identify", model, "a/list.csv", "b/list.csv", "--out", "out.csv")
    assert not any(Path(path).exists() for path in read_corpus("out.csv", labelled=False)["path"])


def test_our_timelines_are_not_the_archives_annotations(model, clips):
    command("identify", model, "audio", "--timeline-dir", "audio", "--timeline-format", "textgrid")
    command("identify", model, "audio", "--out", "out.csv")
    assert pd.read_csv("out.csv")["path"].tolist() == clips
