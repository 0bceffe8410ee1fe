"""Which changes make a front end run again on speech that it has seen."""

import importlib
from dataclasses import dataclass, replace

import numpy as np
import pytest

from spoken_lid.audio import Speech
from spoken_lid.core import arrays, cache
from spoken_lid.core.cache import Cache, write_record
from spoken_lid.core.parallel import use_workers
from spoken_lid.stages import FrontEnd, session_table
from spoken_lid.stages.extraction import extract_records
from spoken_lid.stages.session_table import SessionTable

seen = []


@dataclass
class Costly(FrontEnd, tag="costly_for_tests"):
    cache_version = 1
    weights: int = 1
    folder: str = "here"
    stop_after: int = 1000

    def cache_inputs(self):
        return [self.weights]

    def transform(self, batch):
        if len(seen) >= self.stop_after:
            raise KeyboardInterrupt
        seen.extend(batch)
        return [{"start": each.samples[:20] * self.weights} for each in batch]


@pytest.fixture
def sessions(tmp_path):
    """Six sessions of 20 s, of which the last two are noisy copies."""
    files = [tmp_path / f"speech{number}" for number in range(4)]
    for number, file in enumerate(files):
        noise = np.random.default_rng(number).standard_normal(2000, np.float32)
        write_record(Speech.normalised(noise, 100, np.array([[0.0, 20]])).to_record(), file)
    zeros, blank = np.zeros(6, int), np.full(6, "")
    return SessionTable(
        ["de"],
        ["de"],
        keys=np.array([f"{number:08}" for number in range(6)]),
        files=np.array([*files, *files[:2]]),
        copies=np.array([""] * 4 + ["noise"] * 2),
        splits=np.full(6, "train"),
        seconds=zeros + 20.0,
        **dict.fromkeys(["recordings", "channels", "labels", "targets", "folds"], zeros),
        **dict.fromkeys(["paths", "speakers", "genders"], blank),
    )


@pytest.fixture
def computed(tmp_path):
    """Extract and check the records, and count those that this process computed."""

    def computed(front_end, sessions):
        seen.clear()
        records = extract_records(front_end, sessions, Cache(tmp_path / "cache"))
        count = len(seen)
        np.testing.assert_equal(list(records), front_end.transform(list(sessions.speech())))
        return count

    return computed


def test_versioned_records_outlive_code_device_and_listing(computed, sessions, monkeypatch):
    assert computed(Costly(), sessions) == 6
    monkeypatch.setattr(cache, "code_digest", lambda *_: "edited")
    monkeypatch.setattr(arrays, "_device", "torch")
    assert computed(Costly(folder="there"), sessions[::-1]) == 0
    listed_anew = replace(sessions[:4], keys=np.array([*"abcd"]), folds=np.arange(4))
    assert computed(Costly(), listed_anew) == 0


def test_versioned_records_follow_weights_version_and_samples(computed, sessions, monkeypatch):
    computed(Costly(), sessions)
    assert computed(Costly(weights=2), sessions) == 6
    monkeypatch.setattr(Costly, "cache_version", 2)
    assert computed(Costly(), sessions) == 6
    monkeypatch.setattr(cache, "code_digest", lambda *_: "edited")
    monkeypatch.setattr(session_table, "copy_seed", lambda _: 99)
    assert computed(Costly(), sessions) == 2


def test_an_edited_subclass_gets_fresh_records(computed, sessions, put, monkeypatch):
    monkeypatch.syspath_prepend(put("my_costly.py").parent)
    for factor in (2, 30):
        text = f"""
from {__name__} import Costly
class MyCostly(Costly):
    def transform(self, batch):
        return [{{"start": each["start"] * {factor}}} for each in super().transform(batch)]
"""
        put("my_costly.py", text)
        mine = importlib.reload(importlib.import_module("my_costly")).MyCostly()
        assert [computed(mine, sessions), computed(mine, sessions)] == [6, 0]


def test_an_interrupted_call_keeps_its_finished_batches(computed, sessions):
    with pytest.raises(KeyboardInterrupt):
        computed(Costly(stop_after=3), sessions)
    finished = len(seen)
    assert 3 <= finished < 6
    assert computed(Costly(), sessions) == 6 - finished


def test_the_same_samples_are_computed_once(computed, sessions):
    assert computed(Costly(), sessions[np.array([0, 1, 0, 1])]) == 2


def test_workers_fill_the_same_cache(computed, sessions):
    with use_workers(2):
        assert computed(Costly(), sessions) == 0
    assert computed(Costly(), sessions) == 0
