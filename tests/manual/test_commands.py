"""The README and the task pages, followed from top to bottom as a reader would follow them."""

import json
import os
import shutil
import sysconfig
from pathlib import Path

import pandas as pd
import pytest
from manual.files import ARCHIVED, LANGUAGES, MISLABELLED, write_files
from manual.steps import Command, read_steps
from manual.terminal import Terminal

import spoken_lid

ROOT = Path(__file__).parents[2]
PAGES = {"README": ROOT / "README.md"} | {
    name: ROOT / f"docs/{name}.md"
    for name in ("identify", "archive", "group", "serve", "listen", "train", "experiments")
}
NOT_RUN = {
    "pip install .": "it would change the environment under test",
    'pip install ".[serve]"': "it would change the environment under test",
    "make run": "it installs, and then trains on four hours of speech",
    "spoken-lid identify ready-best call.m4a": "it downloads gigabytes that no other test needs",
    "arecord -q -t raw -f S16_LE -r 16000 | spoken-lid listen ready-fast --rate 16000 "
    "--encoding s16le": "it needs a microphone",
    'ffmpeg -v quiet -i "$SOURCE" -ac 1 -ar 16000 -f s16le - | spoken-lid listen --rate 16000 '
    "--encoding s16le": "it needs the ffmpeg program, and a radio stream",
}

PROGRAMS = {"spoken-lid", "kedro", "curl", "node", "export"}
"""What a command may start with. Any other must be in `NOT_RUN`, and is never tried."""

pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="the manual's commands need bash")


def steps_of(page):
    return read_steps(PAGES[page].read_text("utf-8"))


def steps_to_run(page):
    steps = [step for step in steps_of(page) if step not in map(Command, NOT_RUN)]
    lines = [step.line for step in steps if isinstance(step, Command)]
    unlisted = [line for line in lines if line.split()[0] not in PROGRAMS]
    assert not unlisted, "add these to NOT_RUN with a reason, or their program to PROGRAMS"
    return steps


@pytest.fixture(scope="module")
def files(tmp_path_factory, shared, corpus):
    folder = tmp_path_factory.mktemp("files")
    write_files(folder, shared, corpus)
    return folder


@pytest.fixture(scope="module")
def environment(tmp_path_factory, files):
    """Offline, once the ready models have their encoders."""
    for model in ("ready-fast", "ready"):
        spoken_lid.Recognizer.load(model)
    return os.environ | {
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
        "HF_HUB_OFFLINE": "1",
        "HF_DATASETS_CACHE": str(tmp_path_factory.mktemp("datasets")),
        "DO_NOT_TRACK": "1",
        "no_proxy": "127.0.0.1",
    }


@pytest.fixture(scope="module")
def follow(tmp_path_factory, files, environment):
    """Follow a page in a new folder. Only the training cache is shared between pages."""
    cache = tmp_path_factory.mktemp("cache")

    def follow(page, prepare=None):
        folder = tmp_path_factory.mktemp(page)
        shutil.copytree(files, folder, symlinks=True, dirs_exist_ok=True)
        (folder / "spoken-lid-work").mkdir()
        (folder / "spoken-lid-work/cache").symlink_to(cache)
        if prepare:
            prepare(folder)
        terminal = Terminal(folder, environment)
        terminal.follow(steps_to_run(page))
        return terminal

    return follow


@pytest.fixture(scope="module")
def readme(follow):
    return follow("README")


def languages_of(model):
    return set(spoken_lid.Recognizer.load(model).languages)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_the_commands_that_are_not_run_are_exactly_those_listed():
    left_out = set().union(*(set(steps_of(page)) - set(steps_to_run(page)) for page in PAGES))
    assert left_out == set(map(Command, NOT_RUN))


def test_readme(readme):
    assert readme.output("import spoken_lid") == "de\n"
    assert readme.output("identify my.model").split()[1] == "de"
    assert len(pd.read_csv(readme.folder / "results.csv")) == ARCHIVED * len(LANGUAGES)
    assert languages_of(readme.folder / "big.model") == languages_of("ready") | {"quechua"}
    assert languages_of(readme.folder / "my.model") == set(LANGUAGES)


def test_identify(follow, readme):
    terminal = follow("identify", lambda folder: shutil.copy(readme.folder / "my.model", folder))
    assert all(name in terminal.output("info") for name in ("German", "Russian", "whisper-small"))

    (answer,) = json_lines(terminal.output("--json"))
    section = PAGES["identify"].read_text("utf-8").partition("## JSON output")[2]
    assert [field for field in answer if f"\n| `{field}` |" not in section] == []

    first, probabilities, found, missing = terminal.output("import spoken_lid").splitlines()
    assert first.startswith("de German ") and probabilities.startswith("{'de': ")
    assert "'language': 'de'" in found and missing.startswith("missing.wav: ")


def test_archive(follow):
    terminal = follow("archive")
    folder, page = terminal.folder, PAGES["archive"].read_text("utf-8")
    results = pd.read_csv(folder / "results.csv")
    names = results["path"].map(lambda path: Path(path).name)
    assert list(results["identified"]) == list(names.str[:2]) and len(names) == ARCHIVED * len(
        LANGUAGES
    )
    links = {link.relative_to(folder / "by-language") for link in folder.glob("by-language/*/*")}
    assert links == set(map(Path, results["identified"], names))
    assert set(pd.read_csv(folder / "kept.csv")["identified"]) == {"de"}

    assert pd.read_csv(folder / "segments.csv")["identified"].unique().tolist() == ["de", "fr"]
    assert "ger" in set(pd.read_csv(folder / "for-matroska.csv")["identified"])
    assert len(pd.read_parquet(folder / "german.parquet")) == ARCHIVED

    manifest, labelled = (pd.read_csv(folder / name) for name in ("manifest.csv", "labelled.csv"))
    pd.testing.assert_frame_equal(labelled[manifest.columns], manifest)
    assert terminal.output("from datasets") == f"{ARCHIVED} of {ARCHIVED * len(LANGUAGES)}\n" * 2

    suspects = pd.read_csv(folder / "suspects.csv")
    assert list(suspects.loc[0, ["path", "suggested", "flag"]]) == [
        MISLABELLED,
        "de",
        "wrong label",
    ]
    assert "<audio" in (folder / "audit.html").read_text("utf-8")
    assert [column for column in [*labelled, *suspects] if f"`{column}`" not in page] == []


def test_group(follow):
    terminal = follow("group")
    table, page = pd.read_csv(terminal.folder / "groups.csv"), PAGES["group"].read_text("utf-8")
    assert table["group"].count() == ARCHIVED * len(LANGUAGES)
    assert [column for column in table if f"`{column}`" not in page] == []
    assert "<audio" in (terminal.folder / "groups.html").read_text("utf-8")
    other_language, mostly_the_same = map(float, terminal.output("import spoken").split()[-2:])
    assert other_language < mostly_the_same


@pytest.mark.skipif(
    not all(map(shutil.which, ["curl", "node", "openssl"])), reason="needs curl, node and openssl"
)
def test_serve(follow):
    terminal = follow("serve")
    for request in ("--data-binary", "timeline=true", "Authorization"):
        assert json.loads(terminal.output(request))["language"] == "de"
    narrowed = json.loads(terminal.output("timeline=true"))
    assert narrowed["timeline"] and set(narrowed["scores"]) == {"en", "de", "fr"}
    answers = [line.split() for line in terminal.output("listen.mjs").splitlines()]
    assert len(answers) > 1 and answers[-1][1] == "de"


def test_listen(follow):
    terminal = follow("listen")
    (last,) = json_lines(terminal.output("call.ul"))
    assert last["language"] == "de" and last["probability"] >= 0.95
    answers = [line.split() for line in terminal.output("follower").splitlines()]
    assert [float(seconds) for seconds, _ in answers[:3]] == [1, 2, 3]
    assert answers[-1][1] == "de"


def test_train(follow):
    terminal = follow("train")
    folder = terminal.folder
    assert all(language in terminal.output("check").split() for language in LANGUAGES)
    for model, names in {"offline": ["bottleneck_vsm"], "fused": ["ppr_vsm", "gmm_svm"]}.items():
        systems = spoken_lid.Recognizer.load(folder / f"{model}.model").model.systems
        assert [system.name for system in systems] == names
    assert list(folder.glob("spoken-lid-work/experiments/*/08_reporting/encoder_vsm.html"))
    assert "Accuracy" in terminal.output("evaluate")
    assert languages_of(folder / "ovo.model") == set(LANGUAGES)
    assert terminal.output("import spoken_lid").split()[-1] in LANGUAGES


def make_checkout(folder):
    """Kedro reads the ``conf`` beside the code, so both are copied. ``local`` makes runs small."""
    for name in ("pyproject.toml", ".telemetry"):
        shutil.copy(ROOT / name, folder)
    for name in ("src", "conf"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("local"))
    (folder / "conf/local").mkdir()
    smaller = {"augment": {"copies": []}, "corpus": {"folds": 3}, "recognizers": {"count": 2}}
    (folder / "conf/local/parameters.yml").write_text(json.dumps(smaller))


def test_experiments(follow):
    terminal = follow("experiments", make_checkout)
    experiments = terminal.folder / "data/experiments"
    for promised in (
        "baseline/02_intermediate/skipped.csv",
        "baseline/06_models/ppr_vsm.model",
        "baseline/06_models/ppr_vsm/partitions.csv",
        "baseline/07_model_output/ppr_vsm/trials.parquet",
        "baseline/07_model_output/ppr_vsm/timings.json",
        "baseline/08_reporting/ppr_vsm.html",
        "fused/06_models/fusion.model",
        "*/08_reporting/paper_a.html",
        "*/08_reporting/paper_b.html",
    ):
        assert list(experiments.glob(promised)), promised
    assert "ensemble.strategy" in terminal.output("compare baseline ovo")
    assert "sdc_vsm" not in terminal.output("compare baseline fused")  # a default, and unused
    assert "fused/fusion" in terminal.output("--metric accuracy")
    assert "ensemble.size" in terminal.output("sweep")
    assert "fusion.ppr_vsm.calibrate" in terminal.output("registry describe")
    rerun = json.loads(
        (experiments / "baseline/07_model_output/ppr_vsm/parameters.json").read_bytes()
    )
    assert rerun["fusion"]["method"] == "polynomial" and rerun["corpus"]["folds"] == 3
    assert list(terminal.folder.glob("data/models/ppr_vsm.model/*/ppr_vsm.model"))
