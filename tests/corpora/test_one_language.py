"""What `train --from` takes a folder for, and splits that the folders alone do not give."""

import pandas as pd
import pytest

from spoken_lid.corpora import read_corpus
from spoken_lid.corpora.one_language import read_added_corpus
from spoken_lid.errors import CorpusError
from spoken_lid.parameters.corpus import CorpusSettings


def added(path, *columns, **settings):
    rows = read_added_corpus(path, CorpusSettings(**settings))
    return ["/".join(row) for row in rows[["language", *columns]].to_numpy()]


@pytest.mark.parametrize(
    ("root", "subfolders", "expected"),
    [
        ("wolof", "awa1 ben fatou", "wolof/awa1 wolof/ben wolof/fatou"),  # ben is also Bengali
        ("wolof", ". fatou", "wolof/ wolof/fatou"),
        ("wolof", "train test", "wolof/ wolof/"),
        ("wolof", "wo", "wo/"),
        ("cnh", "fatou moussa", "cnh/fatou cnh/moussa"),
        ("raw", "de wolof", "de/ wolof/"),  # raw is also Rawang
        ("speech", "fatou wolof", "fatou/ wolof/"),
    ],
)
def test_subfolders_are_speakers_or_languages(put, tmp_path, root, subfolders, expected):
    for name in subfolders.split():
        put(f"{root}/{name}/a.wav")
    assert added(tmp_path / root, "speaker") == expected.split()


def test_subfolders_that_may_be_either_are_refused(put, tmp_path):
    put("wolof/ben/a.wav"), put("wolof/fatou/b.wav")
    with pytest.raises(CorpusError, match="both wolof and its subfolders ben are named like"):
        added(tmp_path / "wolof")


def test_a_languages_subfolders_may_be_dialects(put, tmp_path):
    put("wolof/dakar/fatou/a.wav")
    found = added(tmp_path / "wolof", "dialect", "speaker", subfolders="dialect")
    assert found == ["wolof/dakar/fatou"]


def test_the_language_is_the_name_that_was_typed(put, tmp_path, monkeypatch):
    monkeypatch.chdir(put("trip/a.wav").parent)
    (tmp_path / "wolof").symlink_to("trip")
    assert added(tmp_path / "wolof") == ["wolof"]
    assert added(".") == ["trip"]


def test_a_table_without_languages_gives_one_language_its_splits(put, tmp_path):
    put("wolof/a.wav"), put("wolof/b.wav")
    put("wolof/metadata.csv", "file_name,split\na.wav,train\nb.wav,test\n")
    assert added(tmp_path / "wolof", "split") == ["wolof/train", "wolof/test"]


@pytest.mark.parametrize(
    ("row", "cause"), [("b.wav,holdout", "unknown split 'holdout'"), (",test", "is empty")]
)
def test_a_table_without_languages_is_read_strictly_too(put, tmp_path, row, cause):
    put("wolof/a.wav"), put("wolof/b.wav")
    put("wolof/metadata.csv", f"file_name,split\na.wav,train\n{row}\n")
    with pytest.raises(CorpusError, match=cause):
        added(tmp_path / "wolof")


def test_a_table_is_read_as_strictly_as_for_training(put):
    with pytest.raises(CorpusError, match="'holdout' is unknown"):
        added(put("m.csv", "path,language,split\na.wav,wo,train\nb.wav,wo,holdout\n"))


@pytest.mark.parametrize("read", [read_corpus, added])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("testing_list.txt", "de/ana/first take.wav\r\n"),
        ("test_speakers.txt", "ana\n"),
        ("test.csv", "path\nde/ana/first take.wav\n"),
        ("metadata.csv", "file_name,split\nde/ana/first take.wav,Test\nen/b.wav,train\n"),
    ],
)
def test_a_split_list_without_languages_is_refused(put, tmp_path, read, name, text):
    put("speech/de/ana/first take.wav"), put("speech/en/b.wav"), put(f"speech/{name}", text)
    with pytest.raises(CorpusError, match=f"{name} seems to set recordings aside"):
        read(tmp_path / "speech")


def test_notes_and_transcripts_are_no_split_lists(put, tmp_path):
    put("de/test_1.wav"), put("de/test_1.txt", "b"), put("en/b.wav")
    put("test-notes.txt", "Record more."), put("about.csv", "file,set\nb.wav,red\n")
    put("eval.csv", "path,identified\nde/test_1.wav,de\nen/b.wav,de\n")
    assert len(read_corpus(tmp_path)) == 2


@pytest.mark.parametrize(
    ("folders", "splits"),
    [
        ("Ana Dev Test", "train train train"),
        ("Ana Test Train", "train test train"),
        ("Dev Test", "dev test"),
        ("day1 test", "train test"),
    ],
)
def test_an_annotated_speaker_may_be_called_dev(put, tmp_path, eaf, folders, splits):
    for name in folders.split():
        put(f"{name}/a.eaf", eaf), put(f"{name}/a.wav")
    assert read_corpus(tmp_path).drop_duplicates("path")["split"].tolist() == splits.split()


def test_a_given_language_labels_folders_tables_and_dataframes(put, tmp_path):
    put("village/ben/a.wav"), put("village/train/b.wav"), put("village/test/de/c.wav")
    found = added(tmp_path / "village", "speaker", "split", language="qu")
    assert found == ["qu/ben/train", "qu/de/test", "qu//train"]
    assert added(put("m.csv", "path,speaker\na.wav,ben\n"), "speaker", language="qu") == ["qu/ben"]
    assert added(put("m.csv", "path,language\na.wav,ga\n"), language="Ga people") == ["Ga people"]
    rows = read_corpus(pd.DataFrame({"path": ["a.wav"]}), CorpusSettings(language="qu"))
    assert rows["language"].tolist() == ["qu"]
    with pytest.raises(CorpusError, match="lists de, en, so it is not all in qu"):
        added(put("m.csv", "path,language\na.wav,de\nb.wav,en\n"), language="qu")
