"""Ordinary corpora that could be taken for something else without a word."""

import os
import re
import sys

import pytest
from click.testing import CliRunner
from manifests import rows

from spoken_lid.commands.corpus import check
from spoken_lid.corpora import check_corpus, read_corpus
from spoken_lid.errors import CorpusError


@pytest.mark.parametrize(
    ("folders", "expected"),
    [
        ("de/anna en/Test en/bob", "anna/train Test/train bob/train"),
        ("de/anna hi/Dev", "anna/train Dev/train"),
        ("de en en/Test", "/train Test/train /train"),
        ("cal/anna en/Dev en/Test", "anna/train Dev/train Test/train"),
        ("en/Test test/de test/en", "Test/train /test /test"),
        (
            "de/Dev de/x en/a es/b fr/c hi/Dev",
            "Dev/train x/train a/train b/train c/train Dev/train",
        ),
        ("de/anna de/test/bob en en/test", "anna/train bob/test /train /test"),
        ("de/train en/test/Dev en/train en/val", "/train Dev/test /train /dev"),
    ],
)
def test_a_speaker_named_like_a_split(put, tmp_path, folders, expected):
    for folder in folders.split():
        put(f"{folder}/a.wav")
    manifest = read_corpus(tmp_path)
    assert (manifest["speaker"] + "/" + manifest["split"]).tolist() == expected.split()


@pytest.mark.parametrize(
    "work",
    [
        ["spoken-lid-work/cache/demo/a.wav"],
        ["runs/cache/demo/a.wav", "runs/experiments/one/parameters.json"],
        ["cache/demo/a.wav", "experiments/one/parameters.json"],
        ["de/work/CACHEDIR.TAG", "de/work/a.wav"],
    ],
)
def test_a_work_folder_is_no_language(put, tmp_path, work):
    for name in ["de/a.wav", "en/b.wav", *work]:
        put(name)
    assert rows(read_corpus(tmp_path), "language") == [("a.wav", "de"), ("b.wav", "en")]


def test_linked_folders(put, tmp_path):
    put("corpus/de/a.wav"), put("drive/french/b.wav"), put("private/c.wav")
    (tmp_path / "corpus/fr").symlink_to(tmp_path / "drive/french")
    (tmp_path / "corpus/de/up").symlink_to(tmp_path)
    assert rows(read_corpus(tmp_path / "corpus"), "language") == [("a.wav", "de"), ("b.wav", "fr")]
    (tmp_path / "drive").rename(tmp_path / "unplugged")
    with pytest.raises(CorpusError, match="corpus/fr: it is a link to something that is not there"):
        read_corpus(tmp_path / "corpus")


def test_an_unreadable_folder_stops_training_but_not_a_listing(put, tmp_path, monkeypatch):
    put("de/a.wav"), put("en/b.wav")
    scandir = os.scandir

    def guarded(path):  # permissions do not hold for the superuser
        if os.path.normpath(path) == str(tmp_path / "en"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", guarded)
    with pytest.raises(CorpusError, match=r"cannot list .*en: Permission denied"):
        read_corpus(tmp_path)
    listed = rows(read_corpus(tmp_path, labelled=False), "fault")
    assert listed == [("a.wav", ""), ("en", "Permission denied")]


def test_a_validation_table_beside_the_others_is_read(put, tmp_path):
    for name in ("train", "valid", "test"):
        put(f"{name}.csv", f"path,language\n{name}.wav,de\n")
    assert sorted(read_corpus(tmp_path)["split"]) == ["dev", "test", "train"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_file_name_that_is_not_utf_8(put, sound, tmp_path):
    sound("de/a.wav")
    put("fran\udce7ais/x")
    sound("b.wav").rename(tmp_path / "fran\udce7ais/caf\udce9.wav")
    manifest = read_corpus(tmp_path)
    assert rows(manifest, "language")[1] == (r"caf\xe9.wav", r"fran\xe7ais")
    assert len(check_corpus(manifest).usable) == 2
    assert CliRunner().invoke(check, [str(tmp_path), "--quick"]).exit_code == 0
    manifest.to_csv(tmp_path / "again.csv", index=False)
    assert read_corpus(tmp_path / "again.csv")["path"].equals(manifest["path"])


def test_scarce_and_uneven_classes_are_named(put, sound):
    cells = []
    for language, count in {"de": 3, "en": 40, "fr": 10}.items():
        sound(f"{language}.wav", seconds=4 * count)
        cells += [f"{language}.wav,{language},{language}{n},{4 * n},4.0001" for n in range(count)]
    text = "\n".join(["path,language,speaker,start,duration", *cells])
    scarce, uneven = check_corpus(read_corpus(put("m.csv", text))).problems
    assert "scarce in de (3 recordings, 12 s), so" in scarce.message
    assert "en (40 recordings, 160 s) has over 10 times" in uneven.message
    assert "audio of de (3 recordings, 12 s);" in uneven.message


def test_check_lists_a_recording_with_a_little_damage(sound, tmp_path):
    sound("de/whole.wav", seconds=3)
    cut = sound("en/cut.wav", seconds=3)
    cut.write_bytes(cut.read_bytes()[:-8000])
    options = ["--params", "audio.detect_speech=false,workers=1"]
    result = CliRunner().invoke(check, [str(tmp_path), *options])
    assert result.exit_code == 0, result.output
    assert f"Heard in part:\n  {cut}: About 0.50 s of it is damaged" in result.output
    assert "whole.wav" not in result.output


def test_tables_inside_the_languages_folders_give_the_splits(put, tmp_path):
    for code in ("de", "en"):
        put(f"{code}/a.wav"), put(f"{code}/train.csv", f"path,language\na.wav,{code}\n")
        put(f"{code}/b.wav"), put(f"{code}/test.csv", f"path,language\n{code}/b.wav,{code}\n")
    manifest = read_corpus(tmp_path)
    assert rows(manifest, "split") == [("b.wav", "test"), ("a.wav", "train")] * 2
    assert all(map(os.path.exists, manifest["path"]))


@pytest.mark.parametrize(
    ("files", "warning"),
    [
        ({"fr.zip": ""}, r"packed or have no header: .*fr\.zip"),
        (
            {"de/wav.scp": "a a.wav", "de/utt2lang": "a de"},
            r"Kaldi data, which leaves out .*b\.wav",
        ),
        ({"de/wav.scp": "a a.wav", "de/utt2lang": "a de", "en/wav.scp": ""}, "no utt2lang: .*en"),
    ],
)
def test_what_is_passed_over_is_named(put, tmp_path, caplog, files, warning):
    for name, text in {"de/a.wav": "", "en/b.wav": "", **files}.items():
        put(name, text)
    read_corpus(tmp_path)
    assert re.search(warning, caplog.text)


def test_samples_with_a_thousands_point_are_not_seconds(put):
    with pytest.raises(CorpusError, match=r"line 2: stop '16\.000' may be thousands of samples"):
        read_corpus(put("m.csv", "wav,lang,duration,start,stop\na.wav,de,1.0,8.000,16.000\n"))


def test_padding_after_a_label_makes_no_new_language(put):
    manifest = read_corpus(put("m.csv", "path,language\na.wav,de\0\0\nb.wav,de\n"))
    assert manifest["language"].tolist() == ["de", "de"]
