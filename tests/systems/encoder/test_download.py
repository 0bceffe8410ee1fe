"""Downloads, against a small hub on this machine."""

import hashlib
import logging
import os
import re
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from huggingface_hub import constants, snapshot_download
from support import command

from spoken_lid import Recognizer
from spoken_lid.core.arrays import use_device
from spoken_lid.errors import ModelError
from spoken_lid.parameters.encoder import EncoderSettings
from spoken_lid.systems.encoder import front_end
from spoken_lid.systems.encoder.checkpoint import WHOLE, Checkpoint, find_family
from spoken_lid.systems.encoder.families.w2v_bert.family import W2vBert
from spoken_lid.systems.encoder.files import EncoderFiles, part_digest
from spoken_lid.systems.encoder.front_end import EncoderFrontEnd
from spoken_lid.systems.encoder.hub import first_line

NAME, COMMIT = "someone/encoder", "c0" * 20
PROBE = Path(__file__).parents[2] / "core" / "frozen" / "probes" / "probe1.flac"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.server.folder / Path(self.path).name
        if hub.refusal or not path.is_file():
            # A mirror may say no more than 404 of a missing file.
            code = hub.refusal or ("" if path.suffix == ".json" else "EntryNotFound")
            return self.reply(401 if hub.refusal else 404, {"X-Error-Code": code})
        data, is_weights = path.read_bytes(), path.suffix == ".safetensors"
        digest = hashlib.sha256(data).hexdigest()
        headers = {"X-Repo-Commit": COMMIT, "X-Linked-ETag": digest, "X-Linked-Size": len(data)}
        if self.command == "HEAD":
            return self.reply(200, headers)
        if not is_weights or not hub.has_ranges:
            return self.reply(200, headers, data)
        if not self.path.startswith("/storage/"):  # as the real hub does with large files
            return self.reply(302, {"Location": f"/storage/{path.name}"})
        first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
        data = hub.spoil(data)[first : last + 1]
        sent = data[: min(hub.each_time, hub.in_all - hub.sent)]
        hub.sent += len(sent)
        self.reply(206, {"Content-Length": len(data)}, sent)

    do_HEAD = do_GET

    def reply(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def published(save_w2v_bert, tmp_path_factory):
    save_w2v_bert(folder := tmp_path_factory.mktemp("published"))
    return folder


@pytest.fixture
def machine(monkeypatch, tmp_path):
    def start(name):
        """As in a new process, with this home."""
        home = tmp_path / name
        monkeypatch.setenv("SPOKEN_LID_CACHE", str(home / "prepared"))
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(home / "hub"))
        monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(home / "assets"))
        front_end._load.cache_clear()
        return home

    yield start
    front_end._load.cache_clear()


@pytest.fixture
def hub(published, machine, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(folder=published, refusal=None, has_ranges=True, spoil=bytes)
        vars(server).update(sent=0, each_time=10**9, in_all=10**9, home=machine("first"))
        server.size = (published / "model.safetensors").stat().st_size
        endpoint = f"http://127.0.0.1:{server.server_port}"
        template = endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def listed(published, monkeypatch):
    """The family's table has this encoder, as it has those of the ready models."""
    files = EncoderFiles(NAME, published)
    parts = W2vBert(files).split(files.tensors())
    entry = {"revision": COMMIT, "digests": {part: part_digest(parts[part]) for part in parts}}
    monkeypatch.setattr(W2vBert, "published", classmethod(lambda _: {NAME: entry}))


@pytest.fixture
def check(published, make_speech, machine):
    """That a front end's record is the one that the publisher's own folder gives."""
    speech = [make_speech(1)]
    machine("reference")
    expected = encoder(str(published)).transform(speech)
    machine("first")
    return lambda ours: np.testing.assert_equal(ours.transform(speech), expected)


def encoder(model=NAME, depth=2):
    return EncoderFrontEnd(EncoderSettings(model=model, depth=depth))


def zeroed(data, at=0.3):
    start = int(at * len(data))
    return data[:start] + bytes(999) + data[start + 999 :]


def cut_short(data):
    return data[: len(data) // 3]


def in_the_clients_cache(home, published, damage=bytes):
    repository = home / "hub" / "models--someone--encoder"
    shutil.copytree(published, snapshot := repository / "snapshots" / COMMIT)
    data = (weights := snapshot / "model.safetensors").read_bytes()
    (blob := repository / hashlib.sha256(data).hexdigest()).write_bytes(damage(data))
    weights.unlink()
    weights.symlink_to(blob)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(COMMIT)


def test_only_the_layers_that_run_are_fetched_and_each_only_once(hub, listed, check, published):
    check(encoder())
    assert 0.5 * hub.size < hub.sent < 0.6 * hub.size
    encoder(depth=3)
    assert hub.sent < 0.9 * hub.size
    theirs = safetensors.numpy.load_file(published / "model.safetensors")
    parts = [safetensors.numpy.load_file(path) for path in hub.home.rglob("*.safetensors")]
    ours = {name: part[name] for part in parts for name in part}
    np.testing.assert_equal(ours, {x: theirs[x] for x in theirs if not re.search(r"\.3\.|mask", x)})


def test_an_unlisted_encoder_is_fetched_whole_to_train_and_in_part_to_use(hub, check, machine):
    check(trained := encoder())
    assert (hub.sent, trained.checkpoint.revision) == (hub.size, COMMIT)
    machine("second")
    check(trained)
    assert hub.sent < 1.6 * hub.size
    hub.refusal = "GatedRepo"
    machine("first")
    check(encoder())


def test_shards_give_the_same_digests(hub, check, machine, save_w2v_bert, tmp_path):
    trained = encoder()
    hub.folder = tmp_path / "shards"
    save_w2v_bert(hub.folder, shard="50KB")
    machine("second")
    check(trained)
    machine("third")
    assert encoder().checkpoint == trained.checkpoint


def test_a_connection_that_keeps_breaking_wastes_no_byte(hub, listed, check):
    hub.each_time = 30_000
    check(encoder())
    assert hub.sent < 0.6 * hub.size


@pytest.mark.parametrize("damage", [bytes, zeroed])
def test_a_stopped_download_goes_on_from_where_it_was(hub, check, damage):
    hub.in_all = hub.size // 2
    with pytest.raises(ModelError, match="cannot be downloaded"):
        encoder()
    (partial,) = hub.home.rglob("*.partial")
    partial.write_bytes(damage(partial.read_bytes()))
    hub.in_all = 10**9
    check(encoder())
    assert hub.sent == hub.size * (1 if damage is bytes else 2)


@pytest.mark.parametrize("is_listed", [True, False])
def test_wrong_bytes_from_the_server_are_never_kept(hub, check, is_listed, request):
    if is_listed:
        request.getfixturevalue("listed")
    hub.spoil = zeroed
    with pytest.raises(ModelError, match="do not have the SHA-256"):
        encoder()
    assert not [*hub.home.rglob("*.partial"), *hub.home.rglob("*int8*")]
    hub.spoil = bytes
    check(encoder())


@pytest.mark.parametrize("damage", [bytes, zeroed, cut_short])
@pytest.mark.parametrize("record", ["listed", "unlisted", "whole"])
def test_the_clients_cache_is_used_unless_damaged(
    hub, check, machine, published, damage, record, request, caplog
):
    if record == "listed":
        request.getfixturevalue("listed")
    old = encoder()
    digest = hashlib.sha256((published / "model.safetensors").read_bytes()).hexdigest()
    old.checkpoint = replace(old.checkpoint, digests={WHOLE: digest})  # as formats 1 and 2 have it
    in_the_clients_cache(machine("second"), published, damage)
    hub.sent = 0
    check(old if record == "whole" else encoder())
    assert (hub.sent > 0) == (damage is not bytes)
    assert record == "unlisted" or ("are damaged" in caplog.text) == (damage is not bytes)


@pytest.mark.parametrize("damage", [zeroed, cut_short])
def test_damage_to_our_own_files_is_repaired(hub, listed, check, machine, damage):
    trained, before = encoder(), hub.sent
    part = max(hub.home.rglob("*.safetensors"), key=lambda path: path.stat().st_size)
    for path in (part, *hub.home.rglob("*int8*"), *hub.home.rglob("config.json")):
        path.write_bytes(damage(path.read_bytes()))
    machine("first")
    check(trained)
    assert 0 < hub.sent - before < 0.3 * hub.size


@pytest.mark.parametrize("device", ["cpu", "torch"])
@pytest.mark.parametrize("source", ["hub", "folder", "wav2vec2"])
def test_an_exported_folder_needs_nothing_else(
    hub, listed, machine, make_speech, save_wav2vec2, published, tmp_path, source, device
):
    shutil.copytree(published, own := tmp_path / "own")
    if source == "wav2vec2":
        save_wav2vec2(own)
    with use_device(device):
        ours = encoder(NAME if source == "hub" else str(own))
        expected = ours.transform([make_speech(1)])
        ours.prepare(tmp_path / "offline" / "prepared")
        hub.refusal = "GatedRepo"
        shutil.rmtree(own)
        shutil.rmtree(hub.home, ignore_errors=True)
        machine("offline")
        np.testing.assert_equal(ours.transform([make_speech(1)]), expected)


@pytest.mark.parametrize(
    ("code", "message"),
    [("GatedRepo", "accept its terms .* `hf auth login`"), ("RepoNotFound", "check the name")],
)
def test_a_refusal_by_the_hub_says_what_to_do(hub, code, message):
    hub.refusal = code
    with pytest.raises(ModelError, match=message):
        find_family(NAME)


def test_a_server_without_ranges_is_named_as_the_cause(hub, listed):
    hub.has_ranges = False
    with pytest.raises(ModelError, match="does not send parts of files"):
        encoder()


def test_a_repository_without_safetensors_is_refused(hub, published, tmp_path):
    hub.folder = tmp_path
    shutil.copy(published / "config.json", tmp_path)
    with pytest.raises(ModelError, match="Pickled weights are never read"):
        encoder()


def test_offline_no_download_is_announced_and_the_error_is_whole(hub, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "spoken_lid")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match=r"^someone/encoder: .*offline.* bottleneck_vsm$"):
        encoder()
    with pytest.raises(ModelError, match="spoken-lid download MODEL --to FOLDER"):
        Checkpoint(NAME, COMMIT, {WHOLE: "0"}).open()
    assert "Downloading" not in caplog.text
    assert first_line(OSError("unreachable " * 30 + "\nadvice")).endswith(" unreachable ...")


def test_loading_a_model_fetches_every_encoder_and_opens_none(hub, listed, machine, tmp_path):
    model = Recognizer.load("ready-fast", prepare=False).model
    model = replace(model, front_ends={"first": encoder(depth=1), "second": encoder(depth=3)})
    Recognizer(model).save(path := tmp_path / "two.model")
    home = machine("second")
    command("info", path)
    assert not home.exists()
    loaded = Recognizer.load(path).model.front_ends
    assert len(list(home.rglob("*int8*[0-9a-f]"))) == 2
    assert not any(each.network()._sessions for each in loaded.values())


def test_the_table_has_the_digests_of_the_publishers_weights():
    name = "openai/whisper-tiny"
    family = find_family(name)
    entry = family.published()[name]
    folder = snapshot_download(name, allow_patterns=["*.json", "model.safetensors"])
    parts = family.split(EncoderFiles(name, Path(folder)).tensors())
    assert {part: part_digest(parts[part]) for part in parts} == entry["digests"]


def test_the_command_makes_a_folder_that_serves_with_no_network_and_no_home(tmp_path):
    folder, home = tmp_path / "models", tmp_path / "home"
    command("download", "ready-fast", "--to", folder)
    assert not list(folder.rglob("*.safetensors"))
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    home.write_text("a file, so that not even root can write under it")
    bare = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    bare |= {"HOME": str(home), "HF_HUB_OFFLINE": "1", "SPOKEN_LID_CACHE": str(folder)}
    words = [sys.executable, "-m", "spoken_lid", "identify", "ready-fast", PROBE, "--json"]
    run = subprocess.run(words, env=bare, capture_output=True, text=True)
    assert (run.returncode, run.stderr) == (0, "")
    assert f'"language": "{Recognizer.load("ready-fast").identify(PROBE).language}"' in run.stdout
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == before
