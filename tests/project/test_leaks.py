"""Test rows never reach a model, by any system or side corpus."""

import shutil
from dataclasses import replace

import pandas as pd
import pytest
from support import read_manifest, train_model

from spoken_lid.core import storage
from spoken_lid.errors import CorpusError
from spoken_lid.project.training import run_pipeline
from spoken_lid.systems.registry import SYSTEMS


def saved(table, path):
    table.to_csv(path, index=False)
    return str(path)


def learnt(path):
    """A digest of a model, less the card, which holds the results."""
    return storage.fingerprint(replace(storage.load(path), card=None))


def disguised(rows, folder):
    """Copies of the files, with no split or speaker to show where they came from."""
    paths = [shutil.copy(path, folder / f"{row}.wav") for row, path in rows["path"].items()]
    return pd.DataFrame({"path": paths, "language": rows["language"].to_numpy()})


@pytest.mark.parametrize("family", ["trained here", "brno_vsm", "encoder_vsm"])
def test_no_system_learns_from_test_rows(few, quick, tmp_path, family, request):
    systems = (
        [family] if family in SYSTEMS else sorted(SYSTEMS.keys() - {"brno_vsm", "encoder_vsm"})
    )
    quick |= {"recognizers.count": 2, "recognizers.units": 12, "augment.copies": []}
    quick |= {f"{name}.components": 16 for name in systems if name.startswith(("gmm_", "ivector"))}
    quick |= {"encoder.model": "openai/whisper-tiny"}
    if family == "brno_vsm":
        models = request.getfixturevalue("shared") / "phnrec/models"
        quick["brno.models"] = str(models / "PHN_CZ_SPDAT_LCRC_N1500")
    few = few.assign(start=0, end=3)
    with_test = learnt(train_model(saved(few, tmp_path / "all.csv"), systems, quick))
    train = saved(few.query("split == 'train'"), tmp_path / "train.csv")
    assert learnt(train_model(train, systems, quick)) == with_test


def test_no_side_corpus_brings_test_rows_in(corpus, few, quick, tmp_path):
    everything = read_manifest(corpus).query("dialect != ''")
    test = pd.concat([few.query("split == 'test'"), everything.query("split == 'test'")[:3]])
    main = saved(pd.concat([few.query("split == 'train'"), test]), tmp_path / "main.csv")
    clean = everything.query("split == 'train'")[["path", "language", "speaker"]][:4]
    same_voice = everything.query("split == 'train'")[4:5].assign(speaker=test["speaker"].iloc[-1])
    marked = everything.query("split == 'train'")[5:6].assign(split="test")
    tainted = pd.concat([clean, disguised(test, tmp_path), same_voice, marked])
    quick |= {"recognizers.count": 1, "recognizers.units": 12, "augment.copies": []}

    def model(side):
        path = saved(side[[name for name in tainted if name in side]], tmp_path / "side.csv")
        sides = {"recognizers.corpus": path, "out_of_set.corpus": path}
        return train_model(main, ["ppr_vsm"], quick | sides)

    assert learnt(model(tainted)) == learnt(model(clean))


@pytest.mark.parametrize("key", ["recognizers.corpus", "out_of_set.corpus"])
def test_a_side_corpus_of_nothing_but_test_rows_is_refused(corpus, quick, tmp_path, key):
    side = saved(read_manifest(corpus).query("split == 'test'"), tmp_path / "side.csv")
    with pytest.raises(CorpusError, match=f"{key} has only test rows"):
        run_pipeline("ppr_vsm", quick | {key: side})


@pytest.mark.parametrize(
    ("known", "spelling"),
    [("German", "de"), ("de", "Deutsch"), ("deu", "de-AT"), ("de-DE", "German")],
)
def test_a_known_language_is_never_learnt_as_out_of_set(few, quick, tmp_path, known, spelling):
    train = few.query("split == 'train'")
    first = train["language"].iloc[0]
    main = saved(train.replace({"language": {first: known}}), tmp_path / "main.csv")
    side = saved(disguised(train[:2], tmp_path).assign(language=spelling), tmp_path / "side.csv")
    changes = {"corpus.path": main, "out_of_set.corpus": side}
    with pytest.raises(CorpusError, match="has no language that the corpus lacks"):
        run_pipeline("ppr_vsm", quick | changes, namespaces=["preparation"])


def test_training_rows_keep_their_folds_in_the_recognizers_corpus(few, quick, tmp_path):
    side = saved(disguised(few, tmp_path), tmp_path / "side.csv")
    folder = run_pipeline(
        "ppr_vsm", quick | {"recognizers.corpus": side}, namespaces=["preparation"]
    )
    rows, sessions = (
        pd.read_parquet(folder / f"03_primary/{name}.parquet")
        for name in ("recognizer_rows", "sessions")
    )
    assert rows["fold"].tolist() == sessions.drop_duplicates("row")["fold"].tolist()
