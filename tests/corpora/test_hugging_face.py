"""Audio folders, Parquet with the audio inside, and tables in memory."""

import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import soundfile
from manifests import lines, rows

from spoken_lid.audio import Recording, read_samples
from spoken_lid.corpora import check_corpus, list_corpus, read_corpus, save_corpus
from spoken_lid.errors import CorpusError, ParameterError
from spoken_lid.formats import records


@pytest.fixture(scope="module")
def datasets():
    return pytest.importorskip("datasets")


@pytest.fixture
def clips(sound):
    return [sound(f"clips/{number}.flac") for number in range(4)]


@pytest.fixture
def dataset(datasets, clips):
    """Three rows that hold their audio and one that names it, beside a stale column of paths."""
    values = [{"bytes": clip.read_bytes(), "path": clip.name} for clip in clips[:3]]
    columns = {"path": ["/gone.mp3"] * 4, "audio": [*values, {"path": str(clips[3])}]}
    table = datasets.Dataset.from_dict(columns | {"label": [1, 0, 1, 0]})
    table = table.cast_column("label", datasets.ClassLabel(names=["de", "fr"]))
    return table.cast_column("audio", datasets.Audio(decode=False))


def assert_same_audio(recordings, clips):
    for recording, clip in zip(recordings, clips, strict=True):
        heard = read_samples(recording.source, sample_rate=8000)
        np.testing.assert_array_equal(heard, soundfile.read(clip, dtype="float32")[0])


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_an_audio_folder_has_a_table_in_each_split(put, tmp_path, suffix):
    for split, names in {"train": ["a.mp3", "b.mp3"], "validation": ["a.mp3"]}.items():
        table = pd.DataFrame({"file_name": names, "language": ["no", "nan"][: len(names)]})
        path = put(f"data/{split}/metadata.{suffix}", lines(*table.to_dict("records")))
        if suffix != "jsonl":
            getattr(table, f"to_{suffix}")(path, index=False)
        for name in names:
            put(f"data/{split}/{name}")
    manifest = read_corpus(tmp_path)
    expected = [("a.mp3", "no", "train"), ("b.mp3", "nan", "train"), ("a.mp3", "no", "dev")]
    assert rows(manifest, "language", "split") == expected
    assert manifest["path"][2] == str(tmp_path / "data/validation/a.mp3")


def test_one_table_above_split_folders_keeps_the_test_clips_out_of_training(put, tmp_path):
    put("metadata.csv", "file_name,language\ndata/train/a.wav,de\ndata/test/b.wav,de\n")
    assert rows(read_corpus(tmp_path), "split") == [("a.wav", "train"), ("b.wav", "test")]


def test_a_table_in_one_language_s_folder_does_not_hide_the_others(put, tmp_path):
    put("de/a.wav"), put("fr/b.wav"), put("de/metadata.csv", "file_name,language\na.wav,de\n")
    put("metadata.json", '{\n  "licence": "CC0"\n}\n')
    assert rows(read_corpus(tmp_path), "language") == [("a.wav", "de"), ("b.wav", "fr")]


def test_a_table_that_cannot_be_read_matters_only_if_it_is_a_manifest(put, tmp_path):
    put("de/a.wav"), put("fr/b.wav"), put("fr/metadata.csv", "b|été\n", "latin-1")
    assert len(read_corpus(tmp_path)) == 2
    put("fr/metadata.csv", "file_name,language\nb.wav,français\n", "latin-1")
    with pytest.raises(CorpusError, match=r"metadata\.csv, line 2: this is not UTF-8"):
        read_corpus(tmp_path)


def test_parquet_shards_with_class_labels(dataset, clips, tmp_path):
    dataset.select([0, 1]).to_parquet(tmp_path / "hub/data/train-00000-of-00001.parquet")
    dataset.select([2, 3]).to_parquet(tmp_path / "hub/data/test-00000-of-00001.parquet")
    manifest = read_corpus(tmp_path / "hub")
    assert manifest["language"].tolist() == ["fr", "de", "fr", "de"]
    assert manifest["split"].tolist() == ["test", "test", "train", "train"]
    assert_same_audio(Recording.from_manifest(manifest), [*clips[2:], *clips[:2]])
    assert len(check_corpus(manifest).usable) == 4
    listing = list_corpus(tmp_path / "hub")
    assert listing.columns == ["path", "audio", "label"]
    assert list(listing.rows()) == dataset.select([2, 3, 0, 1]).to_list()


def test_a_copy_inside_a_table_is_found_across_splits(clips, tmp_path):
    audio = [{"bytes": clips[number].read_bytes(), "path": None} for number in (0, 1, 0)]
    table = {"audio": audio, "language": ["de", "fr", "de"], "split": ["train", "train", "test"]}
    pq.write_table(pa.table(table), tmp_path / "t.parquet")
    with pytest.raises(CorpusError, match=r"#0 \(train\) = .*#2 \(test\)"):
        check_corpus(read_corpus(tmp_path / "t.parquet")).raise_if_fatal()


@pytest.mark.parametrize("statistics", [True, False])
def test_a_table_s_audio_is_never_in_memory_at_once(tmp_path, monkeypatch, statistics):
    rng, count, size = np.random.default_rng(0), 2000, 20_000
    audio = [{"bytes": rng.bytes(size), "path": "a.wav"} for _ in range(count)]
    table = pa.table({"audio": audio, "language": ["de"] * count})
    pq.write_table(table, tmp_path / "t.parquet", write_statistics=statistics, write_batch_size=32)
    del table
    before, held, batches = pa.total_allocated_bytes(), [], records.parquet_batches

    def watched(*arguments):
        for batch in batches(*arguments):
            held.append(pa.total_allocated_bytes() - before)
            yield batch

    monkeypatch.setattr(records, "parquet_batches", watched)
    tracemalloc.start()
    listing = list_corpus(tmp_path / "t.parquet")
    assert sum(len(row["audio"]["bytes"]) for row in listing.rows()) == count * size
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert max(held) + peak < count * size / 2


def test_a_filtered_dataset(dataset, clips):
    german = dataset.filter(lambda label: label == 0, input_columns="label")
    listing = list_corpus(german)
    assert listing.manifest["language"].tolist() == ["de", "de"]
    assert list(listing.rows()) == german.to_list()
    assert_same_audio(listing.recordings(), clips[1::2])
    assert_same_audio(Recording.from_manifest(read_corpus(german)), clips[1::2])


def test_a_dataset_dict_gives_the_splits(datasets, dataset, clips, tmp_path):
    splits = datasets.DatasetDict(train=dataset.select([3]), validation=dataset.select([0, 1]))
    path = save_corpus(splits, tmp_path / "saved")
    manifest = read_corpus(path)
    assert manifest["split"].tolist() == ["train", "dev", "dev"]
    assert manifest["recording"].is_unique
    assert_same_audio(Recording.from_manifest(manifest), [clips[3], *clips[:2]])
    assert save_corpus(splits, tmp_path / "saved") == path
    assert save_corpus(dataset, tmp_path / "saved") != path


def test_a_dataset_of_samples(datasets, clips):
    audio = [{"array": soundfile.read(clip)[0], "sampling_rate": 8000} for clip in clips]
    table = datasets.Dataset.from_dict({"audio": audio, "language": list("abab")})
    assert_same_audio(Recording.from_manifest(read_corpus(table)), clips)


def test_a_data_frame_as_pandas_types_it(clips, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    columns = {"File": [clips[0], "clips/1.flac"], "lang": pd.Categorical(["de", "fr"])}
    table = pd.DataFrame(columns | {"speaker": [69, None], "start": [0.125, None]}, [7, 7])
    manifest = read_corpus(table)
    assert manifest["path"].tolist() == list(map(str, clips[:2]))
    assert rows(manifest, "speaker", "start") == [("0.flac", "69", 0.125), ("1.flac", "", None)]
    pd.testing.assert_frame_equal(read_corpus(manifest), manifest)
    pd.testing.assert_frame_equal(read_corpus(save_corpus(table, "saved")), manifest)


def test_a_data_frame_of_bytes_and_samples(clips):
    samples = {"array": soundfile.read(clips[1], dtype="int16")[0], "sampling_rate": 8000}
    table = pd.DataFrame({"audio": [clips[0].read_bytes(), samples, str(clips[2])]})
    assert_same_audio(list_corpus(table).recordings(), clips[:3])
    assert_same_audio(Recording.from_manifest(read_corpus(table, labelled=False)), clips[:3])
    with pytest.raises(CorpusError, match="the table has no column named 'language'"):
        read_corpus(table)
    with pytest.raises(ParameterError, match="not list"):
        read_corpus(clips)


def test_a_clip_is_not_cut_again_by_the_times_that_it_was_cut_at(clips):
    table = pd.DataFrame({"audio": [{"path": clips[0]}], "begin_time": [0.5], "end_time": [1.5]})
    assert rows(list_corpus(table).manifest, "start", "end") == [("0.flac", None, None)]
