"""Folders that Hugging Face's ``save_to_disk`` writes."""

import shutil

import numpy as np
import pytest
import soundfile

from spoken_lid.audio import Recording, find_audio, read_samples
from spoken_lid.corpora import has_layout, list_corpus, read_corpus
from spoken_lid.errors import AudioError, CorpusError

datasets = pytest.importorskip("datasets")


@pytest.fixture
def saved(sound, tmp_path):
    """The folder, and the MP3 files of its rows: four to train on and two to test."""
    clips = [sound(f"clips/{number}.mp3") for number in range(6)]
    audio = [{"bytes": clip.read_bytes(), "path": clip.name} for clip in clips]
    table = datasets.Dataset.from_dict({"audio": audio, "label": [0, 1] * 3})
    table = table.cast_column("audio", datasets.Audio(decode=False))
    table = table.cast_column("label", datasets.ClassLabel(names=["de", "fr"]))
    splits = datasets.DatasetDict(train=table.select(range(4)), test=table.select([4, 5]))
    splits.save_to_disk(str(tmp_path / "saved"), num_shards={"train": 2, "test": 1})
    return tmp_path / "saved", clips


def test_each_row_is_a_recording_with_its_label_and_split(saved):
    folder, clips = saved
    shutil.copy(next(folder.glob("test/*.arrow")), folder / "test/data-00000-of-00009.arrow")
    assert has_layout(folder) and has_layout(folder / "train")
    manifest = read_corpus(folder).sort_values("split", ascending=False, kind="stable")
    assert list(manifest["language"]) == ["de", "fr"] * 3
    assert list(manifest["split"]) == ["train"] * 4 + ["test"] * 2
    for path, clip in zip(manifest["path"], clips, strict=True):
        np.testing.assert_allclose(
            read_samples(path, sample_rate=8000), soundfile.read(clip)[0], atol=1e-4
        )
    listing = list_corpus(folder / "test")
    assert [row["audio"]["bytes"] for row in listing.rows()] == [c.read_bytes() for c in clips[4:]]


def test_a_shard_is_not_one_recording(saved):
    shard = next(saved[0].glob("test/*.arrow"))
    assert find_audio(saved[0]).files == []
    assert len(read_corpus(shard)) == 2
    with pytest.raises(AudioError, match="Arrow table, not a recording"):
        Recording(shard).probe()
    with pytest.raises(AudioError, match="no row 2"):
        Recording(f"{shard}#2").probe()


def test_a_cut_shard_is_named(saved):
    shard = next(saved[0].glob("test/*.arrow"))
    shard.write_bytes(shard.read_bytes()[:-500])
    with pytest.raises(CorpusError, match=f"{shard.name} as Arrow"):
        list_corpus(saved[0])
