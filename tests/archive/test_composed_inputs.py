"""Inputs whose recordings are not one file each, through the command line."""

from pathlib import Path

import pyarrow.parquet as pq
import pytest
from support import command


def test_a_saved_data_set_is_answered_row_by_row(model, recognizer, clips):
    datasets = pytest.importorskip("datasets")
    audio = [{"bytes": Path(path).read_bytes(), "path": None} for path in clips]
    table = datasets.Dataset.from_dict({"audio": audio})
    table.cast_column("audio", datasets.Audio(decode=False)).save_to_disk("saved")
    assert command("identify", model, "saved").stdout.count(".arrow#") == len(clips)
    command("identify", model, "saved", "--out", "out.parquet")
    rows = pq.read_table("out.parquet").to_pylist()
    assert [row["audio"] for row in rows] == audio
    assert [row["identified"] for row in rows] == [recognizer.identify(p).language for p in clips]


def test_lhotse_loads_the_answers_for_mixed_and_padding_cuts(model, recognizer, clips):
    lhotse = pytest.importorskip("lhotse")
    cut = lhotse.Recording.from_file(clips[0]).to_cut()
    padded = cut.pad(cut.duration + 2)
    lhotse.CutSet([padded.tracks[1].cut, padded, cut.append(padded)]).to_file("cuts.jsonl")
    command("identify", model, "cuts.jsonl", "--out", "out.jsonl")
    silence, once, twice = (each.custom for each in lhotse.load_manifest("out.jsonl"))
    assert not silence["speech_seconds"] and not silence["error"]
    assert once["identified"] == recognizer.identify(clips[0]).language
    assert twice["speech_seconds"] == pytest.approx(2 * once["speech_seconds"], rel=0.2)
