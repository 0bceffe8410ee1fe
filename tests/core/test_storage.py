import json
from dataclasses import dataclass

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from spoken_lid.core import storage
from spoken_lid.core.files import atomic_path
from spoken_lid.errors import ModelError
from spoken_lid.recognition.recognizer import Recognizer


@dataclass
class Box(storage.Stored):
    content: object


leaves = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
numbers = arrays(st.sampled_from([np.float32, np.int8, bool]), array_shapes(min_dims=0, min_side=0))
trees = st.recursive(
    leaves | numbers,
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=6,
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("storage") / "box"


@given(trees)
def test_values_survive_saving(path, value):
    storage.save(Box(value), path)
    np.testing.assert_equal(storage.load(path).content, value)
    assert storage.fingerprint(storage.load(path)) == storage.fingerprint(Box(value))
    assert storage.is_stored(path)


@given(st.data())
def test_damage_is_refused_by_name_or_changes_nothing(path, data):
    storage.save(Box([np.arange(40.0), "text"]), path)
    raw = bytearray(path.read_bytes())
    position = data.draw(st.integers(0, len(raw) - 1))
    raw[position] ^= data.draw(st.integers(1, 255))
    path.write_bytes(raw[: data.draw(st.sampled_from([position, None]))])
    try:
        np.testing.assert_equal(storage.load(path).content, [np.arange(40.0), "text"])
    except ModelError as error:
        assert str(path) in str(error)
        assert "\n" not in str(error)


def test_a_newer_format_is_refused(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(storage, "FORMAT_VERSION", 99)
        storage.save(Box(1), path)
    with pytest.raises(ModelError, match="format 99 by a newer spoken-lid"):
        storage.load(path)


def test_only_our_own_classes_are_built(path):
    content = {"class": "subprocess.Popen", "state": {}}
    header = {"format": 1, "sha256": storage._digest(content, {}), "content": content}
    safetensors.numpy.save_file({}, path, {"spoken-lid": json.dumps(header)})
    with pytest.raises(ModelError, match="not a spoken-lid model"):
        storage.load(path)


def test_other_things_are_not_models(path):
    storage.save(Box(1), path)
    for other, cause in [
        (path, "not a whole model"),
        (path.parent, "folder"),
        ("nowhere", "no such"),
    ]:
        with pytest.raises(ModelError, match=cause):
            Recognizer.load(other)


def test_a_failed_write_keeps_the_old_file(tmp_path):
    target = tmp_path / "file"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_path(target) as scratch:
        scratch.write_text("ha")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
