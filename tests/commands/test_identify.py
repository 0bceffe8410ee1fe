import json
import subprocess
import sys
from itertools import permutations

import numpy as np
import pytest
import soundfile
import soxr
from praatio import textgrid
from support import command, read_manifest, trials

from spoken_lid import Recognizer
from spoken_lid.errors import AudioError, ParameterError
from spoken_lid.explanation import explain_language, explain_recording

RATE = 8000


@pytest.fixture(scope="module")
def recognizer(model):
    return Recognizer.load(model)


@pytest.fixture(scope="module")
def clips(corpus):
    """The paths of each language's 10 s test clips."""
    rows = read_manifest(corpus).query("split == 'test' and duration == '10'")
    return rows.groupby("language")["path"].agg(list).to_dict()


@pytest.fixture(scope="module")
def two(clips):
    """Two languages, each with 30 s of speech."""
    return {
        name: np.concatenate([soundfile.read(p)[0] for p in paths[:3]])
        for name, paths in [*clips.items()][:2]
    }


def lines(*arguments, **options):
    return [
        json.loads(line)
        for line in command("identify", *arguments, "--json", **options).stdout.splitlines()
    ]


def test_json_lines_keep_their_order_and_go_on_past_errors(model, clips, tmp_path):
    (tmp_path / "empty.wav").touch()
    soundfile.write(tmp_path / "silence.wav", np.zeros(RATE), RATE)
    language, (path, *_) = next(iter(clips.items()))
    paths = [str(tmp_path / "empty.wav"), path, str(tmp_path / "silence.wav"), "nowhere.wav"]
    empty, speech, silence, missing = answers = lines(model, *paths, status=1)
    assert [answer["path"] for answer in answers] == paths
    assert set(empty) == set(missing) == {"path", "error"}
    assert (silence["language"], silence["speech_seconds"]) == (None, 0)
    assert speech["language"] == max(speech["scores"], key=speech["scores"].get) == language
    odds = speech["probability"] / (1 - speech["probability"]) * (len(clips) - 1)
    assert speech["scores"][language] == pytest.approx(np.log(odds), abs=1e-3)
    assert 0 <= speech["out_of_set"] <= 1
    assert 5 < speech["speech_seconds"] <= 10


def test_dialects_are_named_within_their_language(model, corpus):
    rows = read_manifest(corpus).query("split == 'test' and duration == '10' and dialect != ''")
    answers = lines(model, *rows["path"])
    assert np.mean([answer["dialect"] for answer in answers] == rows["dialect"]) >= 0.8


def test_evaluate_score_and_the_pipeline_agree(model, corpus, tmp_path):
    summary = (model.parents[1] / "08_reporting/ppr_vsm/summary.txt").read_text()
    assert command("evaluate", model, corpus, "--report", tmp_path / "r.html").stdout.startswith(
        summary
    )
    assert "<svg" in (tmp_path / "r.html").read_text("utf-8")
    paths = trials(model.parents[1], "ppr_vsm")["path"]
    (tmp_path / "ppr_vsm.jsonl").write_text(command("identify", model, *paths, "--json").stdout)
    scored = command("score", tmp_path / "ppr_vsm.jsonl", corpus).stdout
    assert [line.split()[-7:] for line in scored.splitlines()] == [
        line.split()[-7:] for line in summary.splitlines()
    ]


@pytest.mark.parametrize(
    ("rate", "gain", "offset"), [(48000, 1, 0), (RATE, 0.03, 0), (RATE, 1, 0.2)]
)
def test_rate_level_and_offset_change_nothing(recognizer, two, rate, gain, offset):
    for language, samples in two.items():
        answer = recognizer.identify(soxr.resample(samples, RATE, rate) * gain + offset, rate)
        assert answer.language == language
        assert answer.probability == pytest.approx(
            recognizer.identify(samples, RATE).probability, abs=0.03
        )


@pytest.mark.parametrize("kind", ["silence", "dial", "ring", "noise"])
def test_what_is_not_speech_is_no_language_and_hides_none(recognizer, two, kind):
    t = np.arange(40 * RATE) / RATE
    lead = {
        "silence": 0 * t,
        "dial": np.sin(2 * np.pi * 350 * t) + np.sin(2 * np.pi * 440 * t),
        "ring": (np.sin(2 * np.pi * 440 * t) + np.sin(2 * np.pi * 480 * t)) * (t % 6 < 2),
        "noise": np.random.default_rng(0).normal(size=len(t)),
    }[kind] * 0.1
    assert recognizer.identify(lead, RATE).language is None
    for language, samples in two.items():
        assert recognizer.identify(np.append(lead, samples), RATE).language == language


def test_channels_standard_input_and_folders(model, two, tmp_path):
    path = tmp_path / "zwei Kanäle.WAV"
    soundfile.write(path, np.column_stack(list(two.values())), RATE)
    assert [a["language"] for a in lines(model, tmp_path, "--channel", "each")] == list(two)
    (piped,) = lines(model, "-", "--channel", 1, stdin=path.read_bytes())
    assert piped["language"] == list(two)[1]


def test_languages_renormalise_and_priors_weight(recognizer, clips):
    path = next(iter(clips.values()))[0]
    plain, names = recognizer.identify(path).probabilities, recognizer.languages[1:]
    narrowed = recognizer.identify(path, languages=names)
    total = sum(plain[name] for name in names)
    assert narrowed.probabilities == pytest.approx({name: plain[name] / total for name in names})
    weighted = recognizer.identify(path, languages=names, priors={names[0]: 4})
    odds = [a.probabilities[names[0]] / a.probabilities[names[1]] for a in (narrowed, weighted)]
    assert odds[1] == pytest.approx(4 * odds[0])
    assert weighted.scores == narrowed.scores


def test_a_timeline_follows_a_mixed_recording(model, two, tmp_path):
    (first, a), (second, b) = two.items()
    path = tmp_path / "mixed.wav"
    soundfile.write(path, np.concatenate([a, b, b]), RATE)
    (answer,) = lines(model, path, "--timeline")
    assert answer["language"] == second
    assert [span["language"] for span in answer["timeline"]] == [first, second]
    assert abs(answer["timeline"][0]["end"] - 30) < 0.1 * 90
    assert answer["timeline"][1]["end"] == pytest.approx(90, abs=1)
    labels = command("identify", model, path, "--timeline-format", "audacity").stdout
    assert [line.split("\t")[2] for line in labels.splitlines()] == [first, second]
    command("identify", model, path, "--timeline-format", "textgrid", "--timeline-dir", tmp_path)
    (tier,) = textgrid.openTextgrid(tmp_path / "mixed.timeline.TextGrid", False).tiers
    assert [entry.label for entry in tier.entries] == [first, second]


def test_live_audio_gives_the_answer_so_far(recognizer, two):
    samples = np.concatenate([*two.values(), *two.values()])
    listener = recognizer.listen(RATE)
    assert listener.result().language is None
    for end in range(4000, len(samples) + 1, 4000):
        listener.push(samples[end - 4000 : end])
        if end in (10 * RATE, 110 * RATE, len(samples)):
            expected = recognizer.identify(samples[:end], RATE)
            assert listener.result().scores == pytest.approx(expected.scores, abs=1e-3)


def test_nan_samples_are_refused(recognizer):
    with pytest.raises(AudioError, match="NaN"):
        recognizer.identify(np.full(RATE, np.nan), RATE)


def test_a_saved_copy_is_the_same_model(recognizer, model, tmp_path):
    recognizer.save(tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == model.read_bytes()


def test_explanations_name_ngrams_that_the_language_favours(recognizer, model, clips):
    (language, paths), (_, others) = [*clips.items()][:2]
    (explanation,) = explain_language(recognizer, language, top=30)
    heard = [
        command("tokenize", model, *p, "--recognizer", language, "--format", "ctm").stdout
        for p in (paths, others)
    ]
    strings = [
        " " + " ".join(line.split()[4] for line in text.splitlines()) + " " for text in heard
    ]
    own = [ngram.phones for ngram in explanation.ngrams if ngram.recognizer == language]
    rates = [sum(string.count(f" {phones} ") for phones in own) / len(string) for string in strings]
    assert rates[0] > 1.5 * rates[1]
    (decided,) = explain_recording(recognizer, paths[0])
    assert f"{language} rather than" in decided.title
    assert str(decided) in command("explain", model, paths[0]).stdout


def test_identify_loads_neither_kedro_nor_the_training_libraries(model, clips):
    arguments = ["identify", str(model), next(iter(clips.values()))[0]]
    program = (
        "import sys; from spoken_lid.commands.main import main\n"
        f"main({arguments}, standalone_mode=False)\n"
        "print({'kedro', 'pandas', 'sklearn', 'torch', 'matplotlib'} & set(sys.modules))"
    )
    result = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert result.stdout.endswith("set()\n")


def test_a_short_mixed_recording_is_the_language_spoken_most(recognizer, two):
    for (most, long), (_, short) in permutations(two.items()):
        answer = recognizer.identify(np.append(long[: 26 * RATE], short[: 14 * RATE]), RATE)
        assert answer.language == most
        assert 0.5 < answer.probability < 0.85


def test_raw_bytes_are_not_taken_for_samples(recognizer):
    with pytest.raises(AudioError, match="frombuffer"):
        recognizer.listen(RATE).push(bytearray(1000))


def test_files_that_a_user_may_have_edited_are_not_replaced(recognizer, model, clips, tmp_path):
    arguments = ["identify", model, next(iter(clips.values()))[0], "--timeline-dir", tmp_path]
    command(*arguments)
    (timeline,) = tmp_path.iterdir()
    timeline.write_text("edited")
    assert "--overwrite" in command(*arguments, status=1).stderr
    with pytest.raises(ParameterError, match="would be lost"):
        recognizer.save(timeline)
    assert timeline.read_text() == "edited"
    command(*arguments, "--overwrite")
    assert timeline.read_text().startswith("start,end,language")


def test_a_repeated_option_adds_up(recognizer, model, clips):
    options = [word for name in recognizer.languages[:2] for word in ("--languages", name)]
    (answer,) = lines(model, next(iter(clips.values()))[0], *options)
    assert list(answer["scores"]) == recognizer.languages[:2]
