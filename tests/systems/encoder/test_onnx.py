"""The 8-bit graph, and what is kept of it on disk."""

import hashlib
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from spoken_lid.core.arrays import use_threads
from spoken_lid.parameters.encoder import EncoderSettings
from spoken_lid.systems.encoder import disk
from spoken_lid.systems.encoder.engines import onnx_network
from spoken_lid.systems.encoder.engines.onnx_graph import quantise
from spoken_lid.systems.encoder.front_end import EncoderFrontEnd

WEIGHTS = bytes(range(256)) * 5000


@pytest.fixture
def cache(monkeypatch, tmp_path):
    monkeypatch.setenv(disk.CACHE_VARIABLE, str(tmp_path / "cache"))
    return tmp_path / "cache"


class Writer:
    calls = 0

    def __call__(self, file):
        self.calls += 1
        file.write(WEIGHTS)
        return b"the graph"


@given(arrays(np.float32, (3, 8), elements=st.floats(-64, 64, width=32)))
def test_no_sum_of_two_products_overflows_16_bits(weight):
    integers, scales = quantise(weight)
    pairs = integers.astype(int).reshape(3, 4, 2)
    for inputs in ([255, 255], [255, 0], [0, 255]):
        assert np.abs(pairs @ inputs).max() < 2**15
    assert (np.abs(integers * scales[:, None] - weight) <= 0.501 * scales[:, None]).all()


def test_a_graph_is_built_once_however_many_ask_at_once(cache):
    write = Writer()
    with ThreadPoolExecutor(4) as pool:
        (result,) = set(pool.map(lambda _: disk.prepared_graph("name", write), range(8)))
    assert result == (cache / "graphs" / "name", b"the graph")
    assert write.calls == 1


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-1],
        lambda data: data[:1_100_000] + b"x" + data[1_100_001:],
        lambda data: data.replace(b"the graph", b"the grape"),
    ],
)
def test_a_damaged_graph_is_built_again(cache, damage):
    path, _ = disk.prepared_graph("name", Writer())
    whole = path.read_bytes()
    path.write_bytes(damage(whole))
    assert disk.prepared_graph("name", Writer())[1] == b"the graph"
    assert path.read_bytes() == whole


def test_what_a_killed_build_left_is_removed(cache):
    (cache / "graphs").mkdir(parents=True)
    (cache / "graphs" / ".0123.partial").write_bytes(WEIGHTS)
    disk.prepared_graph("name", Writer())
    assert not list(cache.rglob("*.partial"))


def test_a_cache_that_cannot_be_written_is_done_without(cache, caplog):
    cache.write_text("a file in the folder's place")
    path, graph = disk.prepared_graph("name", Writer())
    assert graph == b"the graph"
    assert path.read_bytes().startswith(WEIGHTS)
    assert disk.CACHE_VARIABLE in caplog.text


def test_weights_are_hashed_again_only_after_a_change(cache, tmp_path, monkeypatch):
    monkeypatch.setattr(disk, "_SETTLED_SECONDS", -1)
    (path := tmp_path / "weights").write_bytes(b"old")
    before = path.stat()
    assert disk.weights_digest([path]) == hashlib.sha256(b"old").hexdigest()
    with monkeypatch.context() as patch:
        patch.setattr(disk, "file_digest", None)
        assert disk.weights_digest([path]) == hashlib.sha256(b"old").hexdigest()
    while path.stat().st_ctime_ns == before.st_ctime_ns:  # the clock of files is coarse
        path.write_bytes(b"new")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert disk.weights_digest([path]) == hashlib.sha256(b"new").hexdigest()


def test_weights_are_repacked_only_for_many_runs_and_give_the_same_bits(monkeypatch):
    monkeypatch.setattr(onnx_network, "_RUNS_BEFORE_REPACKING", 2)
    front_end = EncoderFrontEnd(EncoderSettings(model="openai/whisper-tiny"))
    network = onnx_network.OnnxNetwork(front_end.network().family, front_end.network().job)
    wave = np.random.default_rng(0).normal(0, 0.05, 16000).astype(np.float32)
    expected = network.forward([wave], front_end.pooled)
    for is_repacked in (False, True):
        with use_threads(2):
            np.testing.assert_equal(network.forward([wave], front_end.pooled), expected)
        assert bool(network._sessions[True].get_overridable_initializers()) != is_repacked


def test_whisper_needs_no_pytorch_and_once_prepared_no_onnx(cache):
    script = """
import sys, numpy as np
from spoken_lid.audio import Speech
from spoken_lid.parameters.encoder import EncoderSettings
from spoken_lid.systems.encoder.front_end import EncoderFrontEnd
speech = Speech.normalised(np.sin(np.arange(16000.0)), 16000, np.array([[0.0, 1.0]]))
EncoderFrontEnd(EncoderSettings(model="openai/whisper-tiny")).transform([speech])
print(*sorted({"torch", "transformers", "onnx"} & set(sys.modules)))
"""
    runs = [subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2)]
    assert runs == ["onnx\n", "\n"]
