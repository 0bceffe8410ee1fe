import json
import os
import select
import shutil
import signal
import subprocess
import sys
from itertools import permutations
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
import soxr
from praatio import textgrid
from spoken_clips import RATE, clips_by_language, two_languages
from support import command, read_manifest, trials

from spoken_lid import Recognizer
from spoken_lid.errors import AudioError, ParameterError
from spoken_lid.explanation import explain_language, explain_recording
from spoken_lid.recognition import ready


@pytest.fixture(scope="module")
def recognizer(model):
    return Recognizer.load(model)


@pytest.fixture(scope="module")
def clips(corpus):
    return clips_by_language(corpus)


@pytest.fixture(scope="module")
def two(corpus):
    return two_languages(corpus)


@pytest.fixture(scope="module")
def clip(clips):
    return next(iter(clips.values()))[0]


@pytest.fixture
def with_ready(model, tmp_path_factory, monkeypatch):
    """The small model stands in for the ready ones."""
    monkeypatch.setattr(ready, "FOLDER", tmp_path_factory.mktemp("ready"))
    for name in ready.READY_MODELS:
        shutil.copy(model, ready.FOLDER / f"{name}.model")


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
    assert speech["closest"] == speech["likeliest"][0]["language"] == language
    assert speech["warnings"] == silence["warnings"] == []
    (closed,) = lines(model, path, "--closed-set")
    odds = closed["probability"] / (1 - closed["probability"]) * (len(clips) - 1)
    assert speech["scores"][language] == pytest.approx(np.log(odds), abs=1e-3)
    assert 0 <= speech["out_of_set"] <= 1
    assert 5 < speech["speech_seconds"] <= 10


def test_an_empty_folder_does_not_stop_the_rest(model, clip, tmp_path):
    empty, speech = lines(model, tmp_path, clip, status=1)
    assert empty == {"path": str(tmp_path), "error": "it holds no audio files"}
    assert speech["language"]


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
        assert 0.5 < answer.probabilities[most] < 0.85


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


@pytest.mark.usefixtures("with_ready")
def test_the_model_may_be_left_out_or_named(model, clip, tmp_path):
    expected = lines(model, clip)
    assert lines(clip) == lines("ready-best", clip) == expected
    shutil.copy(clip, bare := tmp_path / "no suffix")
    for first in (clip, bare, tmp_path, "-"):
        assert lines(first, clip, stdin=bare.read_bytes())[1:] == expected
    missing, *others = lines("nowhere.wav", clip, status=1)
    assert "No such file" in missing["error"]
    assert others == expected


@pytest.mark.usefixtures("with_ready")
def test_a_mistyped_or_damaged_model_never_falls_back(model, clip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    content = model.read_bytes()
    Path("cut.model").write_bytes(content[:-100])
    Path("zeroed").write_bytes(bytes(200) + content[200:])
    Path("empty.bin").touch()
    causes = {
        ("my.modle", clip): "no such model file",
        ("mymodel", clip): "no such model file",
        ("ready_fast", clip): "the ready models are",
        ("", clip): "not a spoken-lid model",
        ("cut.model", clip): "damaged",
        ("zeroed", clip): "damaged",
        ("zeroed", clip, "--rate", 8000, "--encoding", "alaw"): "damaged",
        ("empty.bin", clip): "damaged",
        (clip, model): "must come before",
        (clip, "ready-best"): "must come before",
        (model,): "give the audio",
    }
    for arguments, cause in causes.items():
        result = command("identify", *arguments, status=1)
        assert (result.stdout, cause in result.stderr) == ("", True), result.stderr


@pytest.mark.usefixtures("with_ready")
@pytest.mark.parametrize("folder", [".", "inbox"])
@pytest.mark.parametrize("stray", ["LICENSE", "Thumbs.db", "about.txt", "album.JPG"])
def test_a_stray_file_that_comes_first_fails_alone(clip, tmp_path, monkeypatch, folder, stray):
    monkeypatch.chdir(tmp_path)
    (inbox := Path(folder)).mkdir(exist_ok=True)
    (inbox / stray).write_text("not audio")
    (inbox / ".hidden").touch()
    if stray.startswith("a"):  # as for a*, which is not the whole folder
        (inbox / "other").touch()
    failed, answered = lines(inbox / stray, shutil.copy(clip, inbox / "az.wav"), status=1)
    assert failed["path"] == str(inbox / stray) and "not audio" in failed["error"]
    assert answered["scores"] == lines(clip)[0]["scores"]


def test_a_language_that_a_large_model_lacks_is_told_with_their_number(clip):
    count = len(Recognizer.load("ready-fast", prepare=False).languages)
    refused = command("identify", "ready-fast", clip, "--languages", "de,klingon", status=1)
    assert refused.stderr.strip().endswith(f"lists all {count}")


def test_the_help_gives_each_commands_summary_whole():
    assert "..." not in command("--help").stdout.partition("Commands:")[2]


def test_a_line_in_words_names_the_language_or_the_closest(model, clip):
    (answer,) = lines(model, clip)
    columns = command("identify", model, clip).stdout.rstrip("\n").split("\t")
    assert (columns[0], columns[1].split()[0]) == (clip, answer["language"])
    assert columns[2] == f"{answer['probability']:.2f}"
    doubtful = command("identify", model, clip, "--unknown-prior", 1 - 1e-12).stdout.split("\t")
    assert doubtful[1] == "unknown"
    assert doubtful[3].startswith(f"closest: {answer['language']}")


def test_tracks_are_chosen_or_warned_of(model, two, tmp_path):
    with av.open(path := tmp_path / "film.mka", "w") as container:
        streams = [container.add_stream("pcm_s16le", RATE, layout="mono") for _ in two]
        for stream, samples in zip(streams, two.values(), strict=True):
            block = (samples[None, : 10 * RATE] * 32767).astype(np.int16)
            frame = av.AudioFrame.from_ndarray(block, format="s16", layout="mono")
            frame.sample_rate, frame.pts = RATE, 0
            container.mux([*stream.encode(frame), *stream.encode()])
    each = lines(model, "-", "--track", "each", stdin=path.read_bytes())
    assert [(a["path"], a["track"], a["language"], a["warnings"]) for a in each] == [
        ("-", track, language, []) for track, language in enumerate(two)
    ]
    assert lines(model, path, "--track", 1)[0]["scores"] == each[1]["scores"]
    assert "2 audio tracks" in lines(model, path)[0]["warnings"][0]
    assert "2 audio tracks" in command("identify", model, path).stderr
    command("identify", model, path, "--track", "each", "--timeline-dir", tmp_path)
    assert (tmp_path / "film.track1.timeline.csv").read_text().endswith(f"{[*two][1]}\n")


def test_headerless_audio_from_a_folder_or_standard_input(model, clip, tmp_path):
    (tmp_path / "call.pcm").write_bytes(raw := soundfile.read(clip, dtype="int16")[0].tobytes())
    answers = lines(model, clip, tmp_path, "-", "--rate", RATE, "--encoding", "s16le", stdin=raw)
    assert [answer["scores"] for answer in answers] == [answers[0]["scores"]] * 3
    assert "--rate" in command("identify", model, "-", "--encoding", "alaw", status=1).stderr


def test_a_folder_search_accounts_for_everything(model, clip, tmp_path, monkeypatch):
    for folder in ("inbox/locked", "elsewhere"):
        (tmp_path / folder).mkdir(parents=True)
        shutil.copy(clip, tmp_path / folder)
    (tmp_path / "inbox/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "inbox/notes.txt").write_text("not audio")
    iterdir = Path.iterdir

    def refusing(folder):  # permissions would not stop root
        if folder.name == "locked":
            raise PermissionError(13, "Permission denied")
        return iterdir(folder)

    monkeypatch.setattr(Path, "iterdir", refusing)
    locked, linked = lines(model, tmp_path / "inbox", status=1)
    assert locked == {"path": str(tmp_path / "inbox/locked"), "error": "Permission denied"}
    assert Path(linked["path"]).parent.name == "linked"


def test_files_that_are_not_audio_are_counted(model, clip, tmp_path, caplog):
    shutil.copy(clip, tmp_path)
    for name in ("notes.txt", "cover.jpg"):
        (tmp_path / name).write_text("not audio")
    assert len(lines(model, tmp_path)) == 1
    assert "passed over 2 files" in caplog.text


@pytest.mark.parametrize("options", [[], ["--channel", "each"]])
def test_a_path_that_cannot_even_be_looked_at_does_not_stop_the_rest(model, clip, options):
    refused, answer = lines(model, "a" * 300 + ".wav", clip, *options, status=1)
    assert "too long" in refused["error"]
    assert answer["path"] == clip


def test_the_longest_names_get_timelines_of_their_own(model, clip, tmp_path):
    paths = [tmp_path / f"{'é' * 123}a{end}.wav" for end in "12"]
    for path in paths:
        shutil.copy(clip, path)
    command("identify", model, *paths, paths[0], "--timeline-dir", tmp_path / "out")
    assert len(list((tmp_path / "out").glob("éé*.timeline.csv"))) == 2


def test_a_timeline_that_cannot_be_written_is_refused_before_the_work(model, clip, tmp_path):
    (taken := tmp_path / f"{Path(clip).stem}.timeline.csv").write_text("edited")
    taken.chmod(0o444)
    for folder, cause in ((tmp_path, "read-only"), (taken, "cannot be written")):
        arguments = model, "first.wav", clip, "--timeline-dir", folder, "--overwrite"
        result = command("identify", *arguments, status=1)
        assert cause in result.stderr
        assert "No such file" not in result.stderr
    assert taken.read_text() == "edited"


def test_a_missing_phone_string_costs_only_its_own_recording(tmp_path):
    frozen = Path(__file__).parents[1] / "core/frozen"
    shutil.copy(probe := frozen / "probes/probe0.flac", unlisted := tmp_path / "unlisted.flac")
    model, phones = frozen / "format1/imported.model", frozen / "probes/phones.ctm"
    missing, answer = lines(model, unlisted, probe, "--phones", phones, status=1)
    assert missing["error"] == f"{phones} has no phone string for it"
    assert answer["closest"] in answer["scores"]


def test_output_redirected_in_a_western_locale_keeps_every_letter(model, clip, tmp_path):
    shutil.copy(clip, path := tmp_path / "日本語.flac")
    arguments = [sys.executable, "-m", "spoken_lid", "identify", model, path]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    output = subprocess.run(arguments, env=environment, capture_output=True, check=True).stdout
    assert output.decode().startswith(f"{path}\t")


def test_answers_are_printed_at_once_and_ctrl_c_waits_for_no_work(model, clip, tmp_path):
    os.mkfifo(endless := tmp_path / "endless.wav")  # nothing writes to it, so reading never ends
    arguments = [sys.executable, "-m", "spoken_lid", "identify", model, clip, endless, clip]
    with subprocess.Popen(
        arguments,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert select.select([process.stdout], [], [], 120)[0]
            assert process.stdout.readline().decode().startswith(clip)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 1
            assert process.stderr.read().endswith(b"Aborted!\n")
        finally:
            process.kill()


@pytest.mark.parametrize(
    "path", ["ready-fast", Path(__file__).parents[1] / "core/frozen/format2/bottleneck_vsm.model"]
)
def test_a_model_is_loaded_without_the_slow_imports_of_other_systems(path):
    program = (
        f"import sys, spoken_lid; spoken_lid.Recognizer.load({str(path)!r})\n"
        "spoken_lid.Identification('de').name\n"
        "print({'numba', 'scipy', 'pandas', 'httpx', 'langcodes'} & set(sys.modules))"
    )
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert result.stdout == b"set()\n"
