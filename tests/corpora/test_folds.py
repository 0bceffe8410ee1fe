import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spoken_lid.corpora.folds import assign_folds
from spoken_lid.corpora.manifest import build_manifest
from spoken_lid.corpora.splits import carve_dev, check_speakers
from spoken_lid.errors import CorpusError


def sessions(*rows):
    """SessionTable of 30 s from (language, speaker, file) and perhaps a split."""
    names = ("language", "speaker", "path", "split")
    manifest = build_manifest(dict(zip(names, row, strict=False)) for row in rows)
    return manifest.assign(label=manifest["language"], speech_seconds=30.0)


def calls(split="train", count=20):
    return [
        (language, f"{split}{language}{call}{side}", f"{split}{language}{call}", split)
        for language in "xy"
        for call in range(count)
        for side in "AB"
        for _ in range(1 + call % 4)
    ]


def test_folds_keep_calls_together_and_share_each_class_evenly():
    table = sessions(*calls(), *calls("dev"), *calls("test"))
    table["fold"], notes = assign_folds(table, folds=5, seed=0)
    assert notes == []
    assert list(table["fold"] == -1) == list(table["split"] == "test")
    assert table.groupby("recording")["fold"].nunique().max() == 1
    counts = table[table["fold"] >= 0].groupby(["split", "label", "fold"]).size()
    assert len(counts) == 20
    assert counts.between(18, 22).all()
    assert list(assign_folds(table, folds=5, seed=0)[0]) == list(table["fold"])
    assert list(assign_folds(table, folds=5, seed=1)[0]) != list(table["fold"])


def test_bilingual_speakers_stay_in_one_fold():
    table = sessions(*((x, f"s{n}", f"{x}{n}") for n in range(10) for x in "xy"))
    table["fold"], notes = assign_folds(table, folds=5, seed=0)
    assert notes == []
    assert table.groupby("speaker")["fold"].nunique().max() == 1
    assert list(table.groupby(["label", "fold"]).size()) == [2] * 10


def test_without_speakers_folds_are_by_file_and_optimistic():
    table = sessions(*((x, "", f"{x}{n // 2}") for x in "xy" for n in range(6)))
    table["fold"], (note,) = assign_folds(table, folds=5, seed=0)
    assert table.groupby("path")["fold"].nunique().max() == 1
    assert list(table.groupby("label")["fold"].nunique()) == [3, 3]
    assert "optimistic for x, y" in note


@pytest.mark.parametrize("one", [[("z", "", "long")] * 10, [("z", "s", n) for n in "aabbccddee"]])
def test_one_file_or_one_speaker_is_cut_into_blocks_of_time(one):
    folds, (note,) = assign_folds(sessions(*one, *calls()), folds=5, seed=0)
    assert list(folds[:10]) == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]
    assert "optimistic for z: with only one" in note


def test_a_class_with_one_session_is_refused_unless_it_is_out_of_set():
    with pytest.raises(CorpusError, match="one stretch of speech for z in the train split"):
        assign_folds(sessions(*calls(), ("z", "s", "a")), folds=5, seed=0)
    table = sessions(*calls(), *calls("calibration"), ("z", "s", "a", "calibration"))
    assert assign_folds(table, folds=5, seed=0)[0].min() == 0


ROW = st.tuples(st.sampled_from("xyz"), st.sampled_from(["", *"abcdefgh"]), st.integers(0, 30))


@given(st.lists(ROW, min_size=1, max_size=20), st.integers(2, 6), st.data())
def test_every_class_is_in_two_folds_and_any_leak_has_a_note(rows, folds, data):
    table = sessions(*rows, *rows)
    lengths = st.lists(st.floats(0, 60), min_size=len(table), max_size=len(table))
    table["speech_seconds"] = data.draw(lengths)
    table["fold"], notes = assign_folds(table, folds=folds, seed=0)
    assert table["fold"].between(0, folds - 1).all()
    assert table.groupby("label")["fold"].nunique().min() >= 2
    if not notes:
        assert table.groupby("speaker")["fold"].nunique().max() == 1
        assert table.groupby("recording")["fold"].nunique().max() == 1


def test_a_carved_development_set_takes_its_share_of_each_class():
    table = sessions(*calls(), *calls("test", 2))
    carved = carve_dev(table, 0.4, seed=3)
    check_speakers(carved)
    speakers = carved.groupby(["split", "language"])["speaker"].nunique()
    assert np.array_equal(speakers.unstack(), [[16, 16], [4, 4], [24, 24]])
    assert carve_dev(carved, 0.4, seed=4) is carved
    assert carve_dev(table, 0, seed=3) is table
    with pytest.raises(CorpusError, match="too few independent speakers in z"):
        carve_dev(sessions(*calls(), ("z", "s", "a"), ("z", "s", "b")), 0.4, seed=0)


def test_a_speaker_or_a_file_on_both_sides_is_named():
    with pytest.raises(CorpusError, match=r"speakers on both sides.*anna \(train, test\)"):
        check_speakers(sessions(("x", "anna", "a", "train"), ("y", "Anna ", "b", "test")))
    with pytest.raises(CorpusError, match=r"recordings on both sides.*a\.wav \(dev, test\)"):
        check_speakers(sessions(("x", "", "a.wav", "dev"), ("x", "", "a.wav", "test")))
