"""Encoders in the user's own folders. Those from the hub are in test_download.py."""

import json
import shutil
from pathlib import Path

import pytest
import safetensors.numpy
from huggingface_hub import snapshot_download

from spoken_lid.errors import ModelError, ParameterError
from spoken_lid.parameters.encoder import EncoderSettings
from spoken_lid.systems.encoder.checkpoint import FOLDER_VARIABLE, Checkpoint, find_family
from spoken_lid.systems.encoder.front_end import EncoderFrontEnd

TINY = "openai/whisper-tiny"


def pin(folder):
    return Checkpoint.pin(find_family(str(folder)), [])


@pytest.fixture
def folder(save_wav2vec2, tmp_path):
    save_wav2vec2(tmp_path / "encoder")
    return tmp_path / "encoder"


def tiny_without(folder, *names):
    """A copy of whisper-tiny, made of links."""
    for file in Path(snapshot_download(TINY, allow_patterns=["*.json", "*.safetensors"])).iterdir():
        if file.name not in names:
            (folder / file.name).symlink_to(file)


@pytest.mark.parametrize("tokenizer", ["added_tokens.json", "tokenizer.json"])
def test_a_fine_tuned_whisper_takes_its_languages_from_the_tokenizer(tokenizer, tmp_path):
    tiny_without(tmp_path, "generation_config.json", "added_tokens.json", "tokenizer.json")
    expected = find_family(TINY).languages
    tokens = {"<|startoftranscript|>": 50258, "<|0.00|>": 50364, "<|translate|>": 50358}
    tokens |= {f"<|{code}|>": token for code, token in reversed(expected.items())}
    if tokenizer == "tokenizer.json":
        tokens = {"added_tokens": [{"id": id, "content": name} for name, id in tokens.items()]}
    (tmp_path / tokenizer).write_text(json.dumps(tokens))
    assert list(find_family(str(tmp_path)).languages.items()) == list(expected.items())


def test_a_whisper_without_its_languages_is_never_used_in_silence(tmp_path, caplog, make_speech):
    tiny_without(tmp_path, "generation_config.json", "added_tokens.json", "tokenizer.json")
    assert EncoderFrontEnd(EncoderSettings(model=str(tmp_path))).codes == []
    assert "names no language tokens" in caplog.text
    trained = EncoderFrontEnd(EncoderSettings(model=TINY))
    trained.checkpoint = pin(tmp_path)
    with pytest.raises(ModelError, match="other languages than it did in training"):
        trained.transform([make_speech(1)])


def test_the_feature_settings_are_read_where_transformers_5_writes_them(folder):
    import transformers

    (folder / "vocab.json").write_text('{"<pad>": 0}')
    transformers.Wav2Vec2Processor(
        transformers.Wav2Vec2FeatureExtractor(do_normalize=False),
        transformers.Wav2Vec2CTCTokenizer(str(folder / "vocab.json")),
    ).save_pretrained(folder)
    assert find_family(str(folder)).preprocessor()["do_normalize"] is False


def test_a_change_in_the_json_files_reaches_the_cache(folder):
    front_end = EncoderFrontEnd(EncoderSettings(model=str(folder)))
    before = front_end.cache_inputs()
    (folder / "preprocessor_config.json").write_text('{"do_normalize": false}')
    assert front_end.cache_inputs() != before


def test_changed_weights_are_refused(folder, save_wav2vec2):
    checkpoint = pin(folder)
    save_wav2vec2(folder, seed=1)
    with pytest.raises(ModelError, match="has changed since training"):
        checkpoint.open()


def test_a_moved_folder_is_named_by_the_variable(folder, save_wav2vec2, monkeypatch, tmp_path):
    checkpoint = pin(folder)
    moved = folder.rename(tmp_path / "moved")
    save_wav2vec2(tmp_path / "other", seed=1)
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "other"))
    with pytest.raises(ModelError, match=f"is missing; set {FOLDER_VARIABLE}"):
        checkpoint.open()
    monkeypatch.setenv(FOLDER_VARIABLE, str(moved))
    assert checkpoint.open().files.folder == moved


def test_pickled_weights_are_refused(folder):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(ModelError, match="Pickled weights are never read"):
        find_family(str(folder))


@pytest.mark.parametrize(("name", "cause"), [("config.json", "is a file"), ("x", "no such folder")])
def test_a_wrong_path_is_not_taken_for_a_hub_name(folder, name, cause):
    with pytest.raises(ModelError, match=cause):
        find_family(str(folder / name))


def test_another_kind_of_model_is_refused(folder):
    (folder / "config.json").write_text(json.dumps({"model_type": "bert"}))
    with pytest.raises(ModelError, match="'bert' is not a speech encoder"):
        EncoderFrontEnd(EncoderSettings(model=str(folder)))


def test_a_layer_that_the_encoder_lacks_is_refused(folder):
    with pytest.raises(ParameterError, match="has 3 layers"):
        EncoderFrontEnd(EncoderSettings(model=str(folder), layer=4))


def test_code_in_the_folder_is_not_run(folder, make_speech):
    config = json.loads((folder / "config.json").read_text())
    config["auto_map"] = {"AutoModel": "custom.Model", "AutoConfig": "custom.Config"}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "custom.py").write_text("raise SystemExit('this ran')")
    (record,) = EncoderFrontEnd(EncoderSettings(model=str(folder))).transform([make_speech(1)])
    assert record["peaks_3"].shape == (48,)


@pytest.mark.parametrize("damage", ["cut short", "a tensor lost"])
def test_damaged_weights_are_refused(folder, make_speech, damage):
    path = folder / "model.safetensors"
    if damage == "cut short":
        path.write_bytes(path.read_bytes()[:-100])
    else:
        weights = safetensors.numpy.load_file(path)
        del weights["encoder.layers.0.attention.q_proj.weight"]
        safetensors.numpy.save_file(weights, path)
    with pytest.raises(ModelError, match=r"fetch (it|them) again"):
        EncoderFrontEnd(EncoderSettings(model=str(folder))).transform([make_speech(1)])


def test_weights_that_are_not_whispers_are_refused(folder, make_speech):
    shutil.copy(find_family(TINY).files.folder / "config.json", folder)
    with pytest.raises(ModelError, match=r"the weights lack encoder\.conv1"):
        EncoderFrontEnd(EncoderSettings(model=str(folder))).transform([make_speech(1)])
