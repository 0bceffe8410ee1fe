import shutil

import pytest
from support import command, read_manifest, train_model

from spoken_lid import Recognizer
from spoken_lid.reporting.evaluation import evaluate_corpus


@pytest.fixture(scope="module")
def rows(corpus):
    table = read_manifest(corpus)
    return table[(table["split"] == "train") | (table["duration"] == "10")]


@pytest.fixture(scope="module")
def few(rows, tmp_path_factory):
    """A manifest of two test recordings of each language."""
    path = tmp_path_factory.mktemp("few") / "few.csv"
    table = rows[rows["split"] == "test"].groupby("language").head(2)
    table.to_csv(path, index=False)
    return path


def truths(run):
    (trials,) = run.trials.values()
    return trials["truth"].tolist()


def test_a_corpus_is_read_as_training_read_it(rows, small, tmp_path):
    train = rows[rows["split"] == "train"].groupby(["language", "dialect"]).head(4)
    for number, row in enumerate(train.itertuples()):
        folder = tmp_path / "corpus" / row.language / ("north" if number % 2 else "south")
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(row.path, folder)
    settings = {"corpus.subfolders": "dialect", "corpus.target": "dialect", "corpus.folds": 2}
    model = train_model(tmp_path / "corpus", ["sdc_vsm"], small | settings)
    recognizer = Recognizer.load(model)
    assert set(truths(evaluate_corpus(recognizer, tmp_path / "corpus"))) == {*recognizer.languages}

    # With one language left, its "north" is still the model's "LANGUAGE (north)".
    first, *others = sorted((tmp_path / "corpus").iterdir())
    for folder in others:
        shutil.rmtree(folder)
    found = truths(evaluate_corpus(recognizer, tmp_path / "corpus"))
    assert set(found) == {f"{first.name} (north)", f"{first.name} (south)"}

    changed = evaluate_corpus(recognizer, tmp_path / "corpus", {"corpus.subfolders": "speaker"})
    assert set(truths(changed)) == {first.name}


def test_parameters_of_training_are_refused(model, few):
    result = command("evaluate", model, few, "--params", "ensemble.strategy=ovo", status=1)
    assert "ensemble.strategy cannot change" in result.stderr


def test_it_counts_the_recordings_that_trained_the_model(model, rows, few, tmp_path):
    recognizer, table = Recognizer.load(model), read_manifest(few)
    assert not any("trained" in note for note in evaluate_corpus(recognizer, few).notes)
    for number, path in enumerate(rows.loc[rows["split"] == "train", "path"][:2]):
        table.loc[number, "path"] = shutil.copy(path, f"{tmp_path}/new{number}.wav")
    table.to_csv(tmp_path / "leaky.csv", index=False)
    notes = evaluate_corpus(recognizer, tmp_path / "leaky.csv").notes
    assert f"2 of these {len(table)} recordings trained the model" in " ".join(notes)


def test_labels_match_by_language_and_the_candidates_are_stated(model, few, tmp_path):
    recognizer, table = Recognizer.load(model), read_manifest(few).drop(columns="dialect")
    codes = dict(zip(recognizer.languages, ["de", "en", "fr", "ja"], strict=False))
    calibration = recognizer.model.calibration
    calibration.class_targets = [codes[name] for name in calibration.class_targets]
    table = table[table["language"].map(codes).isin(["de", "en"])].sort_values("language")
    table.assign(language=["de-DE", "German", "eng", "Welsh"]).to_csv(few := tmp_path / "m.csv")
    run = evaluate_corpus(recognizer, few)
    assert truths(run) == ["de", "de", "en", "Welsh"]
    assert f"among {len(codes)} languages, of which the corpus has 2" in run.notes[-1]
    narrow = evaluate_corpus(recognizer, few, languages=["English", "deu"])
    assert list(narrow.trials["model"].filter(like="score:")) == ["score:de", "score:en"]
    assert narrow.notes[-1].endswith("out of set: Welsh.")


def test_a_report_replaces_only_a_report(model, corpus, few, tmp_path):
    page = tmp_path / "index.html"
    page.write_text("<h1>My thesis</h1>")
    result = command("evaluate", model, few, "--report", page, status=1)
    assert page.read_text() == "<h1>My thesis</h1>" and not result.stdout
    page.unlink()
    for _ in range(2):
        command("evaluate", model, few, "--report", page)
    html = page.read_text("utf-8")
    assert str(few.parent) not in html and str(corpus.parent) not in html


@pytest.mark.parametrize("kind", ["mlf", "ctm", "rec"])
@pytest.mark.parametrize("channel", [[], ["--channel", 0]])
def test_tokenize_replaces_only_its_own_files(model, few, tmp_path, kind, channel):
    audio = read_manifest(few)["path"][0]
    arguments = ["tokenize", model, audio, "--out", tmp_path, "--format", kind, *channel]
    for _ in range(2):
        command(*arguments)
    first, *_, last = sorted(tmp_path.rglob(f"*.{kind}"))
    written = last.read_text()
    last.write_text(edited := written.replace(" u1", " a1").replace(" u2", " a2"))
    first.unlink()
    assert edited != written and last.name in command(*arguments, status=1).stderr
    assert last.read_text() == edited and not first.exists()
    command(*arguments, "--overwrite")
    assert last.read_text() == written
