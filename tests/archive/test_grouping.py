"""From recordings to a table of groups, and on to a model. The encoder is a made-up one."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from audio.files import VOICE, encode
from browsers import BROWSERS, start_browser
from sklearn.metrics import adjusted_rand_score
from support import command, pairs, read_manifest, train_model

from spoken_lid import AudioError, Recognizer, Recording, group_archive
from spoken_lid.audio import read_samples
from spoken_lid.corpora import read_corpus
from spoken_lid.errors import CorpusError, ModelError, ParameterError
from spoken_lid.features.mfcc import mfcc
from spoken_lid.recognition.cascade import Cascade, Step
from spoken_lid.recognition.embeddings import DIMENSIONS, Embedder, _project
from spoken_lid.scoring.cosine import CosineScorer
from spoken_lid.scoring.whitened_means import unit_rows
from spoken_lid.stages import FrontEnd
from spoken_lid.systems.base import Recipe
from spoken_lid.systems.registry import SYSTEMS
from spoken_lid.vectorizers.centring import CentredVectorizer

HEARD = []


class Shapes(FrontEnd, tag="test_cepstral_shapes"):
    def transform(self, batch):
        HEARD.extend(batch)
        cepstra = (mfcc(speech.at(8000), sample_rate=8000) for speech in batch)
        return [{"values": np.corrcoef(np.hstack([c[4:], c[:-4]]).T).ravel()} for c in cepstra]


class ShapeVectors(CentredVectorizer, tag="test_shape_vectors"):
    def raw_vectors(self, records):
        return np.array([record["values"] for record in records], np.float32)


@pytest.fixture(scope="module")
def cosines(corpus, small):
    """The path of a model that can embed."""
    recipe = Recipe("shapes", Shapes, ShapeVectors(), {"means": CosineScorer(8)})
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(SYSTEMS, "shape_vsm", lambda _: recipe)
        return train_model(corpus, ["shape_vsm"], small | {"augment.copies": []})


@pytest.fixture
def archive(corpus, tmp_path, monkeypatch):
    """In ./audio, four cuts of a recording in each of three languages, silence and damage."""
    monkeypatch.chdir(tmp_path)
    Path("audio").mkdir()
    for row in read_manifest(corpus).drop_duplicates("language").itertuples():
        samples = read_samples(row.path, sample_rate=8000)
        for cut in range(4):
            soundfile.write(f"audio/{row.language}-{cut}.wav", samples[cut * 4000 :], 8000)
    soundfile.write("audio/A-silent.wav", np.zeros(8000), 8000)
    Path("audio/z-damaged.wav").write_text("not audio")
    HEARD.clear()
    return sorted(map(str, Path("audio").iterdir()))


def test_the_cosines_are_those_of_the_whitened_vectors(cosines, archive):
    recognizer = Recognizer.load(cosines)
    clips = [Recording(path, end=4) for path in archive[1:-1]]
    vectors = np.array(list(recognizer.embed_many(clips, workers=1)))
    (system,) = recognizer.model.systems
    means = system.scorers["means"].means_
    whole = means.embed(system.vectorizer.transform(Shapes().transform(HEARD[:])))
    known = whole @ np.linalg.pinv(means.means_) @ means.means_  # the part in the classes' span
    products = whole @ whole.T + 1.2**2 * known @ known.T
    lengths = np.sqrt(products.diagonal())
    np.testing.assert_allclose(
        vectors @ vectors.T, products / np.outer(lengths, lengths), atol=1e-3
    )
    samples = read_samples(archive[1], sample_rate=8000)[:32000]
    assert recognizer.embed(samples, 8000) @ vectors[0] > 0.98


def test_the_projection_keeps_cosines():
    random = np.random.default_rng(0)
    vectors = unit_rows(random.normal(size=(20, 25000)) + np.linspace(0, 2, 20)[:, None])
    small = _project(vectors)
    assert small.shape == (20, DIMENSIONS)
    np.testing.assert_allclose(small @ small.T, vectors @ vectors.T, atol=0.07)


def test_silence_has_no_vector_and_damage_is_an_error(cosines, archive):
    recognizer = Recognizer.load(cosines)
    silent, damaged = recognizer.embed_many([archive[0], archive[-1]])
    assert silent is None and isinstance(damaged, AudioError)
    with pytest.raises(AudioError, match="z-damaged"):
        recognizer.embed(archive[-1])


@pytest.mark.parametrize("seconds", [300, 1200])
def test_a_long_recording_is_sampled_from_all_over(cosines, archive, seconds):
    samples = np.resize(read_samples(archive[1], sample_rate=8000), seconds * 8000)
    soundfile.write("long.wav", samples, 8000)
    assert np.linalg.norm(Recognizer.load(cosines).embed("long.wav")) == pytest.approx(1, 1e-5)
    starts = [speech.spans[0, 0] for speech in HEARD]
    assert len(starts) == 5 and np.ptp(starts) > seconds / 2


def test_the_third_system_of_a_cascade_is_not_used(cosines):
    model = Recognizer.load(cosines).model
    steps = [Step(0, [9], model.growth, excerpt_seconds=3.0)]
    steps += [Step(n, list(range(n + 1)), model.growth) for n in (0, 1)]
    systems = [replace(model.systems[0], front_end_name=name) for name in "abc"]
    cascade, front_ends = Cascade(**vars(model.growth), earlier=steps), dict.fromkeys("abc")
    model = replace(model, systems=systems, front_ends=front_ends, growth=cascade)
    assert list(Embedder(model).front_ends) == ["a", "b"]


def test_a_model_without_vectors_says_so(model, archive):
    with pytest.raises(ModelError, match="gives no language vectors"):
        Recognizer.load(model).embed_many(archive)


def test_every_input_keeps_its_row_and_the_named_table_trains(cosines, archive, small):
    output = command("group", cosines, *archive, "--out", "g.csv", "--groups", 3, status=1).output
    assert "1 of 14 recordings hold no speech" in output and "1 of 14 recordings failed" in output
    table = pd.read_csv("g.csv")
    assert list(table["path"]) == archive and list(table)[1:4] == ["group", "closest", "language"]
    assert list(table["group"].isna()) == [True, *[False] * 12, True]
    assert list(table["error"].notna()) == [*[False] * 13, True]
    spoken = table[1:-1].assign(truth=table["path"].str.extract(r"/(\w+)-")[0])
    assert adjusted_rand_score(spoken["truth"], spoken["group"]) == 1
    assert (spoken["truth"] == spoken["closest"]).all()

    table["language"] = None
    table.loc[table["group"].idxmin(), "language"] = "Klingon"
    table.to_csv("g.csv", index=False)
    assert len(read_corpus("g.csv")) == (table["group"] == 1).sum()
    command("train", "g.csv", "--from", cosines, "--out", "my.model", "--params", pairs(small))
    assert "Klingon" in Recognizer.load("my.model").languages
    again = command("group", cosines, *archive, "--out", "g.csv", status=1)
    assert "may hold your own work" in again.output


def test_the_table_leads_to_the_tracks_that_were_grouped(cosines, archive):
    encode("film.mka", "flac", [VOICE, VOICE[::-1].copy()])
    group_archive("film.mka", "tracks.csv", model=cosines, track="each")
    again = Recording.from_manifest(read_corpus("tracks.csv", labelled=False))
    assert [each.track for each in again] == [0, 1]


@pytest.mark.parametrize("out", ["g.csv", "g.parquet"])
def test_the_table_leads_to_every_file_of_a_mixed_cut(cosines, archive, out):
    lhotse = pytest.importorskip("lhotse")
    first, second, alone = (lhotse.Recording.from_file(path).to_cut() for path in archive[1:4])
    joined = first.truncate(offset=1, duration=3).append(second.truncate(offset=2, duration=4))
    lhotse.CutSet([joined, alone]).to_file("cuts.jsonl")
    command("group", cosines, "cuts.jsonl", "--out", out, "--groups", 1, "--report", "g.html")
    heard, _ = Recording.from_manifest(read_corpus(out, labelled=False))
    np.testing.assert_allclose(heard.samples(8000), joined.load_audio()[0], atol=1e-4)
    played = (soundfile.read(each) for each in Path(".spoken-lid/audio").glob("*.mp3"))
    (end,) = [samples[-4 * rate :] for samples, rate in played if len(samples) < 8 * rate]
    assert np.corrcoef(end[::2], heard.samples(8000)[-32000:])[0, 1] > 0.9

    table = pd.read_csv(out) if out == "g.csv" else pd.read_parquet(out)
    table.assign(language=["Klingon", None]).to_csv("named.csv", index=False)
    rows = read_corpus("named.csv")
    assert [str(Path(path).relative_to(Path.cwd())) for path in rows["path"]] == archive[1:4]
    assert rows[["start", "end"]][:2].to_numpy().tolist() == [[1, 4], [2, 6]]
    assert rows["recording"].nunique() == 2 and set(rows["language"]) == {"Klingon"}
    table.assign(language="Klingon", pieces="[[1]]").to_csv("named.csv", index=False)
    with pytest.raises(CorpusError, match=r"named\.csv, line 2: pieces .* has been edited"):
        read_corpus("named.csv")


def test_another_number_of_groups_needs_no_more_encoding(cosines, archive):
    assert len(group_archive("audio", "g.csv", model=cosines, groups=2).groups) == 2
    HEARD.clear()
    assert len(group_archive("audio", "g.csv", model=cosines, groups=3).groups) == 3
    assert not HEARD
    with pytest.raises(ParameterError, match="12 recordings with speech cannot make 13 groups"):
        group_archive("audio", "g.csv", model=cosines, groups=13)


@pytest.mark.parametrize("out", ["g.csv", "results/g.parquet", "results/g.jsonl"])
def test_the_table_leads_to_a_manifests_stretches_from_where_it_lies(cosines, archive, out):
    Path("results").mkdir()
    given = {"audio_filepath": archive[1:3], "offset": [1, 2], "duration": 5, "language": "old"}
    pd.DataFrame(given).assign(speaker="Ana").to_json("in.jsonl", orient="records", lines=True)
    group_archive("in.jsonl", out, model=cosines)
    rows = read_corpus(out, labelled=False)
    assert list(rows["path"]) == [str(Path(each).absolute()) for each in archive[1:3]]
    assert rows[["start", "end"]].to_numpy().tolist() == [[1, 6], [2, 7]]
    assert rows.loc[0, ["speaker", "language", "input_language"]].tolist() == ["Ana", "", "old"]


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_very_few_recordings_get_a_table_and_a_report(cosines, archive, count):
    command("group", cosines, *archive[:count], "--out", "g.csv", "--report", "g.html")
    assert pd.read_csv("g.csv")["group"].count() == count - 1
    assert Path("g.html").read_text("utf-8").count("<audio") == count - 1


@pytest.mark.parametrize("name", BROWSERS)
def test_the_report_can_be_read_on_a_phone_and_plays(cosines, archive, name, tmp_path):
    command("group", cosines, "audio", "--out", "g.csv", "--report", "g.html", status=1)
    assert str(tmp_path) not in Path("g.html").read_text("utf-8")
    with start_browser(name, tmp_path) as browser:
        browser.driver.get((tmp_path / "g.html").as_uri())
        browser.check_on_a_phone()
        assert browser.one("[role=img]").accessible_name
        player = browser.one("audio")
        browser.run("arguments[0].preload = 'auto'; arguments[0].load()", player)
        assert browser.wait(lambda: player.get_property("duration")) > 5
