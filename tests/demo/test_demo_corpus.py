import sys

import numpy as np
import pandas as pd
import pytest
import soundfile
from joblib import parallel_config

from spoken_lid.audio import read_sessions
from spoken_lid.demo import PHONES_FILE, RECOGNIZER_LANGUAGES, synthesise_corpus
from spoken_lid.errors import MissingExtraError
from spoken_lid.parameters.audio import AudioSettings
from spoken_lid.parameters.demo import DemoSettings

SMALL = DemoSettings(
    classes=3,
    train_speakers=2,
    dev_speakers=1,
    calibration_speakers=1,
    test_speakers=1,
    recording_seconds=4,
    min_snr_db=20,
)
TRAIN_ONLY = {"dev_speakers": 0, "calibration_speakers": 0, "test_speakers": 0}


def table(manifest):
    return pd.read_csv(manifest, dtype=str, keep_default_na=False)


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def phone_times(manifest):
    columns = ["speaker", "channel", "start", "seconds", "phone"]
    return pd.read_csv(manifest.with_name(PHONES_FILE), sep=" ", names=columns, na_filter=False)


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return synthesise_corpus(tmp_path_factory.mktemp("small"), SMALL)


@pytest.fixture(scope="module")
def all_classes(tmp_path_factory):
    settings = DemoSettings(train_speakers=1, recording_seconds=20, min_snr_db=30, **TRAIN_ONLY)
    return synthesise_corpus(tmp_path_factory.mktemp("all"), settings)


def test_the_classes_are_shaped_like_callfriend(all_classes):
    rows = table(all_classes)
    assert sorted(rows.language.value_counts()) == [1] * 9 + [2] * 3
    assert rows[rows.dialect != ""].dialect.nunique() == 6


def test_splits_have_their_own_speakers_and_trials_their_durations(small):
    rows = table(small)
    assert rows.groupby("speaker").split.nunique().max() == 1
    assert set(rows.gender) == {"female", "male"}
    assert set(zip(rows.split, rows.test_set, rows.duration, strict=True)) == {
        ("train", "", ""),
        ("dev", "", ""),
        *(("calibration", "", seconds) for seconds in ("30", "10", "3")),
        *(("test", "demo", seconds) for seconds in ("30", "10", "3")),
    }
    for row in rows.itertuples():
        info = soundfile.info(small.parent / row.path)
        assert (info.samplerate, info.subtype) == (8000, "ULAW")
        assert info.duration == int(row.duration or 4)
        found = read_sessions(small.parent / row.path, AudioSettings())
        assert sum(speech.seconds for speech in found) > 0.7 * info.duration


def test_phones_tile_the_recognizer_languages_and_pauses_are_quiet(all_classes):
    rows = table(all_classes).set_index("speaker")
    recordings = phone_times(all_classes).groupby("speaker")
    assert set(recordings.groups) == set(rows.index[rows.language.isin(RECOGNIZER_LANGUAGES)])
    for speaker, phones in recordings:
        edges = np.append(0, phones.start + phones.seconds)
        np.testing.assert_allclose(edges, np.append(phones.start, 20), atol=1e-6)
        assert 15 < phones.phone.nunique() < 70
        samples, rate = soundfile.read(all_classes.parent / rows.path[speaker])
        pause = np.repeat(
            phones.phone.to_numpy() == "sil", np.diff(np.rint(edges * rate).astype(int))
        )
        assert samples[pause].var() < 0.05 * samples[~pause].var()


def test_the_taiwan_accent_has_no_retroflexes(all_classes):
    phones = phone_times(all_classes)
    retroflex = phones[phones.phone.isin(["s.", "ts.", "ts.h"])]
    assert set(retroflex.speaker) == {"mainland-mandarin-train-000"}


def test_workers_do_not_change_the_corpus_and_a_seed_does(small, tmp_path):
    with parallel_config("threading", n_jobs=3):
        assert contents(synthesise_corpus(tmp_path / "a", SMALL).parent) == contents(small.parent)
    other = synthesise_corpus(tmp_path / "b", SMALL.model_copy(update={"seed": 1, **TRAIN_ONLY}))
    path = table(other).path[0]
    assert (other.parent / path).read_bytes() != (small.parent / path).read_bytes()


def test_only_an_unfinished_corpus_needs_the_extra(small, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "espeakng_loader", None)
    assert synthesise_corpus(small.parent, SMALL) == small
    with pytest.raises(MissingExtraError, match="'demo' extra"):
        synthesise_corpus(tmp_path, SMALL)
    assert not (tmp_path / small.name).exists()
