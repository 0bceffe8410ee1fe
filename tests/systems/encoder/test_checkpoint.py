import json
import re
import shutil
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

import huggingface_hub as hub
import pytest
import safetensors.numpy

from spoken_lid.core import storage
from spoken_lid.errors import ModelError, ParameterError
from spoken_lid.parameters.encoder import EncoderSettings
from spoken_lid.systems.encoder.checkpoint import (
    FOLDER_VARIABLE,
    Checkpoint,
    EncoderFiles,
    language_tokens,
)
from spoken_lid.systems.encoder.front_end import EncoderFrontEnd

TINY = "openai/whisper-tiny"


@pytest.fixture
def folder(save_wav2vec2, tmp_path):
    save_wav2vec2(tmp_path / "encoder")
    return tmp_path / "encoder"


def test_a_hub_model_is_pinned_to_its_commit_and_then_needs_no_network(monkeypatch, tmp_path):
    storage.save(Checkpoint.find(TINY), tmp_path / "saved")
    monkeypatch.setattr(hub, "snapshot_download", None)
    checkpoint = storage.load(tmp_path / "saved")
    assert re.fullmatch("[0-9a-f]{40}", checkpoint.revision)
    assert checkpoint.open().digest() == checkpoint.digest


def test_only_settings_and_safetensors_are_fetched(monkeypatch, save_wav2vec2, tmp_path):
    remote, snapshot, asked = tmp_path / "remote", tmp_path / ("c0" * 20), []
    save_wav2vec2(remote, shard="20KB")
    for name in ("pytorch_model.bin", "modeling.py", "model.fp32.safetensors"):
        (remote / name).write_text("unwanted")
    snapshot.mkdir()

    def download(name, *, revision, allow_patterns):
        asked.append(revision)
        for file in remote.iterdir():
            if file.name in allow_patterns:
                shutil.copy(file, snapshot)
        return str(snapshot)

    monkeypatch.setattr(hub, "snapshot_download", download)
    checkpoint = Checkpoint.find("someone/encoder", "refs/pr/2")
    assert asked == ["refs/pr/2", snapshot.name]
    assert checkpoint.revision == snapshot.name
    assert checkpoint.digest == Checkpoint.find(str(remote)).digest
    assert not any(file.read_bytes() == b"unwanted" for file in snapshot.iterdir())


def test_a_failed_download_is_one_line_that_names_the_other_systems(monkeypatch):
    def download(*_, **__):
        raise OSError("no route\nand a page of advice")

    monkeypatch.setattr(hub, "snapshot_download", download)
    with pytest.raises(ModelError, match=r"^someone/encoder: .*\(no route\).* bottleneck_vsm$"):
        Checkpoint.find("someone/encoder")


@pytest.mark.parametrize(
    ("code", "message"),
    [("GatedRepo", "accept its terms .* `hf auth login`"), ("RepoNotFound", "check the name")],
)
def test_a_refusal_by_the_hub_says_what_to_do(code, message, monkeypatch, tmp_path):
    class Refusing(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("X-Error-Code", code)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        local = partial(hub.snapshot_download, endpoint=endpoint, cache_dir=tmp_path, token=False)
        monkeypatch.setattr(hub, "snapshot_download", local)
        monkeypatch.setattr(hub.constants, "HF_HUB_OFFLINE", False)
        try:
            with pytest.raises(ModelError, match=message):
                Checkpoint.find("someone/encoder")
        finally:
            server.shutdown()


def tiny_without(folder, *names):
    """A copy of whisper-tiny, made of links."""
    for file in Checkpoint.find(TINY).open().folder.iterdir():
        if file.name not in names:
            (folder / file.name).symlink_to(file)
    return EncoderFiles("copy", folder)


@pytest.mark.parametrize("tokenizer", ["added_tokens.json", "tokenizer.json"])
def test_a_fine_tuned_whisper_takes_its_languages_from_the_tokenizer(tokenizer, tmp_path):
    files = tiny_without(tmp_path, "generation_config.json", "added_tokens.json", "tokenizer.json")
    expected = language_tokens(Checkpoint.find(TINY).open())
    tokens = {"<|startoftranscript|>": 50258, "<|0.00|>": 50364, "<|translate|>": 50358}
    tokens |= {f"<|{code}|>": token for code, token in reversed(expected.items())}
    if tokenizer == "tokenizer.json":
        tokens = {"added_tokens": [{"id": id, "content": name} for name, id in tokens.items()]}
    (tmp_path / tokenizer).write_text(json.dumps(tokens))
    assert list(language_tokens(files).items()) == list(expected.items())


def test_a_whisper_without_its_languages_is_never_used_in_silence(tmp_path, caplog, make_speech):
    tiny_without(tmp_path, "generation_config.json", "added_tokens.json", "tokenizer.json")
    assert EncoderFrontEnd(EncoderSettings(model=str(tmp_path))).codes == []
    assert "names no language tokens" in caplog.text
    trained = EncoderFrontEnd(EncoderSettings(model=TINY))
    trained.checkpoint = Checkpoint.find(str(tmp_path))
    with pytest.raises(ModelError, match="other languages than it did in training"):
        trained.transform([make_speech(1)])


def test_the_feature_settings_are_read_where_transformers_5_writes_them(folder):
    import transformers

    (folder / "vocab.json").write_text('{"<pad>": 0}')
    transformers.Wav2Vec2Processor(
        transformers.Wav2Vec2FeatureExtractor(do_normalize=False),
        transformers.Wav2Vec2CTCTokenizer(str(folder / "vocab.json")),
    ).save_pretrained(folder)
    assert EncoderFiles("saved", folder).preprocessor()["do_normalize"] is False


def test_a_change_in_the_json_files_reaches_the_cache(folder):
    front_end = EncoderFrontEnd(EncoderSettings(model=str(folder)))
    before = front_end.cache_inputs()
    (folder / "preprocessor_config.json").write_text('{"do_normalize": false}')
    assert front_end.cache_inputs() != before


def test_changed_weights_are_refused(folder, save_wav2vec2):
    checkpoint = Checkpoint.find(str(folder))
    save_wav2vec2(folder, seed=1)
    with pytest.raises(ModelError, match="has changed since training"):
        checkpoint.open()


def test_a_moved_folder_is_named_by_the_variable(folder, save_wav2vec2, monkeypatch, tmp_path):
    checkpoint = Checkpoint.find(str(folder))
    moved = folder.rename(tmp_path / "moved")
    save_wav2vec2(tmp_path / "other", seed=1)
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "other"))
    with pytest.raises(ModelError, match=f"is missing; set {FOLDER_VARIABLE}"):
        checkpoint.open()
    monkeypatch.setenv(FOLDER_VARIABLE, str(moved))
    assert checkpoint.open().folder == moved


def test_pickled_weights_are_refused(folder):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(ModelError, match="Pickled weights are never read"):
        Checkpoint.find(str(folder))


@pytest.mark.parametrize(("name", "cause"), [("config.json", "is a file"), ("x", "no such folder")])
def test_a_wrong_path_is_not_taken_for_a_hub_name(folder, name, cause):
    with pytest.raises(ModelError, match=cause):
        Checkpoint.find(str(folder / name))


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
    assert record["peaks"].shape == (3, 48)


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
    shutil.copy(Checkpoint.find(TINY).open().folder / "config.json", folder)
    with pytest.raises(ModelError, match=r"the weights lack encoder\.conv1"):
        EncoderFrontEnd(EncoderSettings(model=str(folder))).transform([make_speech(1)])
