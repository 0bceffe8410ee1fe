import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from spoken_lid.errors import CorpusError
from spoken_lid.metrics import detection_llrs
from spoken_lid.reporting.keys import read_systems
from spoken_lid.reporting.results import results_table

LANGUAGES = ["Hakha Chin", "id", "nan"]
MEASURES = ["accuracy", "pooled_eer", "average_eer", "cavg", "cllr", "ece"]
KEY = "path,language\na,de\nb,en\n"


def read_trials(scores, key, **options):
    (trials,) = read_systems(scores, key, **options).values()
    return trials


def measures(trials):
    return results_table({"": trials})[MEASURES].to_numpy()


@pytest.fixture
def read(tmp_path):
    def read(scores, key=KEY, **options):
        (tmp_path / "scores.txt").write_text(scores, encoding="utf-8")
        (tmp_path / "key.txt").write_text(key, encoding="utf-8")
        return read_trials(tmp_path / "scores.txt", tmp_path / "key.txt", **options)

    return read


def wide(names, values, prefix=""):
    table = pd.DataFrame(values, pd.Index(names, name="segment"), LANGUAGES)
    return table.add_prefix(prefix)


def long(names, values, value):
    return wide(names, values).melt(ignore_index=False, var_name="language", value_name=value)


def json_lines(names, values):
    rows = wide(names, detection_llrs(values)).to_dict("index")
    return "\n".join(json.dumps({"path": name, "scores": row}) for name, row in rows.items())


@pytest.mark.parametrize(
    "write",
    [
        lambda names, values: wide(names, values)[::-1].to_csv(),
        lambda names, values: wide(names, values, "score:").to_csv(sep="\t"),
        lambda names, values: wide(names, values).to_csv(sep=";", decimal=","),
        lambda names, values: wide(names, values).assign(n=range(30), note="ok").to_csv(),
        lambda names, values: wide(names, softmax(values, axis=1)).to_csv(),
        lambda names, values: wide(names, 100 * softmax(values, axis=1)).to_csv(),
        lambda names, values: wide(names, detection_llrs(values)).to_csv(),
        lambda names, values: long(names, values, "score").to_csv(),
        lambda names, values: long(names, detection_llrs(values), "llr").to_csv(),
        json_lines,
    ],
)
def test_every_form_of_the_same_scores_gives_the_same_results(make_trials, read, write):
    trials = make_trials(1.0, languages=LANGUAGES, count=30)
    scores = write(trials["path"], trials.filter(like="score:").to_numpy())
    for key in (
        trials[["path", "truth"]].to_csv(index=False),
        "\n".join(f"{number}  {name.upper()}" for number, name in enumerate(trials["truth"])),
    ):
        np.testing.assert_allclose(measures(read(scores, key)), measures(trials))


def test_parquet_trials_are_their_own_key(make_trials, tmp_path):
    trials = make_trials(channel=[0, 1] * 75, start=np.nan, language="never read")
    trials["path"] = [f"/calls/{number // 2}.sph" for number in range(150)]
    trials.to_parquet(tmp_path / "t.parquet")
    again = read_trials(tmp_path / "t.parquet", tmp_path / "t.parquet")
    np.testing.assert_allclose(measures(again), measures(trials))


@pytest.mark.parametrize(
    "line",
    [
        "{target} 30 {segment} {decision} {score}",
        "General_LR {target} closed-set {segment} {decision} {score}",
        "general_lr {target} closed_set {segment} {decision} {score} unread",
    ],
)
def test_nist_files_are_judged_on_their_own_decisions_and_ratios(read, line):
    fields = ("target", "segment", "decision", "score")
    rows = ["DE a T 5", "EN a T 4", "DE b f 1", "EN b t 2"]
    text = "\n".join(line.format_map(dict(zip(fields, r.split(), strict=True))) for r in rows)
    row = results_table({"": read("# results\n" + text)}).iloc[0]
    assert (row["accuracy"], row["cavg"], row["pooled_eer"]) == (1, 0.25, 0.25)


def test_relative_and_absolute_paths_meet_and_only_test_rows_need_scores(read, tmp_path):
    key = "path,language,split\nde/1.wav,de,test\nen/1.wav,en,Test\nen/2.wav,en,train\n"
    trials = read(f"path,de,en\n{tmp_path}/en/1.wav,-3,-1\n./de/1.wav,-1,-2\n", key)
    assert trials[["truth", "score:de"]].to_numpy().tolist() == [["de", -1], ["en", -3]]


def test_a_line_without_speech_counts_as_wrong(read):
    lines = [
        {"path": "a", "language": None, "speech_seconds": 0, "scores": {}},
        {"path": "b", "language": "en", "speech_seconds": 3, "scores": {"de": -2, "en": 2}},
    ]
    row = results_table({"": read("\n".join(map(json.dumps, lines)))}).iloc[0]
    assert (row["accuracy"], row["cavg"], row["no_speech"]) == (0.5, 0.25, 1)


@pytest.mark.parametrize(
    ("scores", "key", "message"),
    [
        ("id,de,en\na,1,2\n", KEY, "no scores for 1 of the 2 test recordings .*: b;"),
        ("id,de,en\na,1,2\nb,1,2\nc,1,2\n", KEY, "line 4: path 'c' is not in"),
        ("id,de,en\na,1,2\na,1,2\nb,1,2\n", KEY, "line 3: path 'a' is scored twice"),
        ("id,de,en\na,1,2\nb,1,2\n", KEY + "b,de\n", "several rows that match one score: b"),
        ("id,de,en\na,1,2\nb,NaN,2\n", KEY, "line 3: de 'NaN' is not a number"),
        ("id,de,en\na,1,2\nb,1,-inf\n", KEY, "line 3: en '-inf' is not a finite score"),
        ("id,de,en,fr\na,,2,1\nb,,2,1\n", KEY, "line 2: de '' is not a finite score"),
        ("id,deu,eng\na,1.5,2\nb,1,2.5\n", KEY, "spell the languages alike"),
        ("id,de\na,1\nb,2\n", KEY, "fewer than two languages"),
        ("id,de,en\n", KEY, "holds no scores"),
        ("id,de,en\na,1,2\nb,1,2\n", "a de\nb\n", "line 2: expected a recording and its language"),
        ("id,language,score\na,de,1\na,en,2\nb,de,1\n", KEY, "'b' has no score for 'en'"),
        ("de 30 a T 1\nen 30 a 1\n", KEY, "line 2: expected 5 fields"),
        ("de 30 a T 1\nen 30 a X 1\n", KEY, "line 2: decision 'X' is neither T nor F"),
        ('{"path": "a", "error": "cut short"}', KEY, r"a has no scores \(cut short\)"),
        ('{"path": "a", "sco', KEY, "line 1: expected one JSON object a line"),
    ],
)
def test_files_that_cannot_be_scored_say_why(read, scores, key, message):
    with pytest.raises(CorpusError, match=message):
        read(scores, key)


def test_the_reference_example_through_files(shared, read):
    table = pd.read_csv(shared / "formats/scoring_example/scores.csv")
    text = table.filter(regex="segment|truth|a_").to_csv(index=False).replace("a_", "")
    row = results_table({"": read(text, text)}).iloc[0]
    ours = row[["cavg", "open_set_cavg", "pooled_eer", "average_eer", "cllr"]].tolist()
    assert ours == pytest.approx([0.241667, 0.225833, 0.208333, 0.183333, 0.932982], abs=1e-6)


def test_whispers_known_figures(shared):
    systems = read_systems(shared / "speech/whisper-scores.csv", shared / "speech/main15.csv")
    table = results_table(systems)
    assert table["accuracy"].round(3).tolist() == [0.809, 0.869, 0.934]
    assert table["cavg"].round(4).tolist() == [0.0671, 0.0433, 0.0252]


def test_a_nul_in_an_id_is_refused_by_line(read):
    with pytest.raises(CorpusError, match=r"scores\.txt, line 3: path .* holds a NUL"):
        read("id,de,en\na,1,2\nb\0,1,2\n")
    with pytest.raises(CorpusError, match=r"key\.txt, line 3: path .* holds a NUL"):
        read("id,de,en\na,1,2\nb,1,2\n", "path,language\na,de\nb\0,en\n")


def test_keys_and_scores_know_a_manifest_s_names_for_columns(read):
    key = "audio_filepath,label\na.wav,de\nb.wav,en\n"
    assert read("wav,de,en\nb.wav,1,2\na.wav,2,1\n", key)["truth"].tolist() == ["de", "en"]
