import math
from pathlib import Path

import pandas as pd
import pytest
from ldc_trees import write_ldc_trees

from spoken_lid.audio import read_sessions
from spoken_lid.corpora import check_corpus, read_corpus
from spoken_lid.corpora.layouts.callfriend import read_callfriend
from spoken_lid.corpora.layouts.ldc import LDC_READERS, join_ldc
from spoken_lid.corpora.layouts.lre import format_nist_results, read_lre03, read_lre05, read_lre96
from spoken_lid.corpora.manifest import class_labels
from spoken_lid.errors import CorpusError
from spoken_lid.parameters.audio import AudioSettings
from spoken_lid.parameters.corpus import LdcSettings


def read_ldc(settings):
    folders = {name: getattr(settings, name) for name in LDC_READERS}
    parts = {name: LDC_READERS[name](folder) for name, folder in folders.items() if folder}
    return join_ldc(parts, settings)


@pytest.fixture(scope="module")
def discs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ldc")
    return write_ldc_trees(folder, discs=15, calls=2, seconds=0.5, segments=1, speech=False)


def counts(manifest, test_set):
    rows = manifest[(manifest["test_set"] == test_set) & (manifest["duration"] == "30")]
    return rows["language"].value_counts().to_dict()


def test_callfriend_has_fifteen_classes_and_both_sides_of_each_call(discs):
    calls = read_callfriend(discs["callfriend"])
    assert (class_labels(calls).nunique(), calls["language"].nunique()) == (15, 12)
    assert calls["split"].value_counts().to_dict() == {"train": 62, "dev": 60, "test": 30}
    columns = ["language", "split", "channel", "speaker", "gender"]
    assert calls.loc[calls["recording"] == "ko_4102", columns].to_numpy().tolist() == [
        ["Korean", "dev", 0, "ko_4102_A", "female"],
        ["Korean", "dev", 1, "ko_4102_B", "male"],
    ]
    dialects = calls.groupby("recording")["dialect"].first()
    assert list(dialects[["en_4000", "en_4200", "sp_4900", "sp_5000"]]) == [
        "Non-Southern English",
        "Southern English",
        "Non-Caribbean Spanish",
        "Caribbean Spanish",
    ]


def test_the_papers_protocol(discs):
    manifest = read_ldc(LdcSettings(**discs))
    assert manifest.groupby(["split", "test_set"]).size().to_dict() == {
        ("train", ""): 60,
        ("dev", ""): 60,
        ("calibration", "lre96"): 45,
        ("test", "lre03"): 48,
        ("test", "lre05"): 30,
    }
    assert set(manifest.loc[manifest["recording"] == "en_4000", "split"]) == {"test"}
    targets = manifest.groupby("test_set")["targets"].first().str.split("|")
    assert (len(targets["lre96"]), len(targets["lre03"]), len(targets["lre05"])) == (12, 12, 7)
    assert set(counts(manifest, "lre05")) == set(targets["lre05"])
    lre96, train = (manifest[manifest["split"] == split] for split in ("calibration", "train"))
    assert set(class_labels(lre96)) == set(class_labels(train))
    assert (manifest.loc[manifest["test_set"] != "", "channel"] == -1).all()
    (problem,) = check_corpus(manifest).problems
    assert "training audio is scarce" in problem.message  # the discs are miniature
    pd.testing.assert_frame_equal(read_corpus(Path(discs["callfriend"]).parent), manifest)


def test_out_of_set_segments_by_parameter(discs):
    manifest = read_ldc(LdcSettings(**discs, out_of_set="score", indian_english="out_of_set"))
    assert counts(manifest, "lre03")["Russian"] == 1
    lre05 = counts(manifest, "lre05")
    assert (lre05["German"], lre05["Indian English"], lre05["English"]) == (1, 1, 2)
    manifest = read_ldc(LdcSettings(**discs, indian_english="target"))
    assert counts(manifest, "lre05")["English"] == 3


def test_filters_leave_the_training_rows_alone(discs):
    settings = LdcSettings(**discs, sources=["switchboard", "ohsu"], durations=[30])
    manifest = read_ldc(settings)
    assert counts(manifest, "lre03") == {"English": 1}
    assert set(manifest["duration"]) == {"", "30"}
    assert "en_4000" not in set(manifest["recording"])
    with pytest.raises(CorpusError, match="no lre05 test segment is left"):
        read_ldc(LdcSettings(**discs, sources=["callfriend"]))


def test_without_lre96_the_evaluation_calls_are_tested(discs):
    manifest = read_ldc(LdcSettings(callfriend=discs["callfriend"], lre03=discs["lre03"]))
    assert (manifest["test_set"] == "callfriend").sum() == 30
    with pytest.raises(CorpusError, match=r"set ldc\.callfriend"):
        read_ldc(LdcSettings(lre03=discs["lre03"]))


def test_a_set_is_found_from_its_own_folder(discs):
    data = Path(discs["lre03"], "data")
    assert len(read_lre96(data / "lid96e1")) == 45
    assert len(read_lre03(data / "lid03e1")) == 51
    with pytest.raises(CorpusError, match=r"holds no lid05e_key_v2\.txt"):
        read_lre05(data)


def test_a_second_edition_needs_a_split_list_beside_lre96(discs, put, sound, tmp_path):
    for call in (7001, 7002, 7003, 7004):
        sound(f"LDC2014S01/data/fa_{call}.flac", channels=2)
    sound("LDC2019S21/data/en_7005.wav", channels=2)
    put("LDC2014S01/docs/call_info.tab", "file_id\tgender_a\tgender_b\nfa_7001\tM\tF\n")
    calls = read_corpus(tmp_path)
    assert set(calls["split"]) == {"train"}
    assert list(calls["dialect"][:3]) == ["Non-Southern English"] * 2 + [""]
    assert list(calls["gender"][2:5]) == ["male", "female", ""]
    folders = {"callfriend": str(tmp_path), "lre96": discs["lre96"]}
    with pytest.raises(CorpusError, match=r"fa_7001.*set ldc\.split_list"):
        read_ldc(LdcSettings(**folders))
    listed = put("s.csv", "Call;Split\nFA_7001.flac;train\nfa_7002;DevTest\nfa_7003;evltest\n")
    manifest = read_ldc(LdcSettings(**folders, split_list=str(listed)))
    splits = manifest[manifest["test_set"] == ""].groupby("recording")["split"].first()
    assert splits.to_dict() == {"fa_7001": "train", "fa_7002": "dev"}


def test_keys_keep_ids_as_text_and_missing_audio_is_reported(put, sound, tmp_path):
    sound("LID96D1/TEST/3/01E5.SPH"), put("LID96D1/TEST/3/SEG_LANG.NDX", "01e5 TAMIL\n")
    put("lid96e1/test/10/seg_lang.ndx", "# made up\n\n0069 mandarin.taiwan\n")
    sound("lid05d1/test/3/lid00001.sph"), put("lid05d1/key.txt", "test/3/LID00001.sph IE IE1 B 2\n")
    sound("lid05e1/test/3/lid00001.sph")
    put("lid05e1/lid05e_key_v2.txt", "lid00001 Korean NA ko_1 B 2 3 CF M NA NA\n")
    manifest = read_corpus(tmp_path)
    relative = manifest["path"].str.removeprefix(f"{tmp_path}/")
    assert list(zip(relative, class_labels(manifest), manifest["split"], strict=True)) == [
        ("LID96D1/TEST/3/01E5.SPH", "Tamil", "train"),
        ("lid96e1/test/10/0069.sph", "Taiwan Mandarin", "test"),
        ("lid05e1/test/3/lid00001.sph", "Korean", "test"),
        ("lid05d1/test/3/lid00001.sph", "Indian English", "train"),
    ]
    assert check_corpus(manifest).unusable["reason"].to_dict() == {1: "no such file"}


def test_each_side_of_a_synthetic_call_holds_its_own_speech(tmp_path):
    folders = write_ldc_trees(tmp_path, discs=1, calls=1, seconds=3, segments=1)
    path = read_callfriend(folders["callfriend"])["path"][0]
    assert b"ulaw" in Path(path).read_bytes()[:1024]
    (a,), (b,) = (read_sessions(path, AudioSettings(), channel=side) for side in (0, 1))
    assert min(a.seconds, b.seconds) > 1.5
    assert a.samples.tobytes() != b.samples.tobytes()


def test_nist_results():
    trials = pd.DataFrame(
        {
            "path": ["/d/lid00007.sph", "/d/a b.wav"],
            "duration": ["30", ""],
            "targets": ["Tamil", ""],
        }
    )
    llrs = pd.DataFrame({"Tamil": [2.31, math.nan], "Hakha Chin": [9, -0.5]})
    assert (
        format_nist_results(trials, llrs) == "Tamil 30 lid00007 T 2.31\nHakha_Chin NA a_b F -0.5\n"
    )
