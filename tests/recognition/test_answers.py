import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from spoken_clips import RATE, clips_by_language

import spoken_lid
from spoken_lid import Recognizer, Recording
from spoken_lid.errors import ModelError
from spoken_lid.recognition import ready


def doubt(recognizer, monkeypatch, out_of_set):
    """Let a function of the best language's label set the out-of-set probability."""
    judge = recognizer.model.calibration.judge

    def doubting(*arguments):
        verdict = judge(*arguments)
        best = recognizer.languages[verdict.log_likelihoods.argmax()]
        return verdict._replace(out_of_set=out_of_set(best))

    monkeypatch.setattr(recognizer.model.calibration, "judge", doubting)


@pytest.mark.parametrize(
    ("out_of_set", "prior", "unknown"),
    [(0.95, None, 0.19 / 0.23), (0.7, None, 0.14 / 0.38), (0.8, 0.5, 0.8), (0.95, 0, 0)],
)
def test_unknown_follows_bayes_rule(recognizer, clip, monkeypatch, out_of_set, prior, unknown):
    closed = recognizer.identify(clip, closed_set=True)
    doubt(recognizer, monkeypatch, lambda _: out_of_set)
    answer = recognizer.identify(clip, unknown_prior=prior)
    if unknown > 0.5:
        assert (answer.language, answer.name, answer.dialect) == ("unknown", None, None)
        assert answer.probability == pytest.approx(unknown)
    else:
        assert answer.language == closed.language
        assert answer.probability == pytest.approx((1 - unknown) * closed.probability)
    assert answer.closest == closed.language
    assert (answer.scores, answer.probabilities) == (closed.scores, closed.probabilities)


def test_a_list_of_languages_or_a_closed_set_rules_unknown_out(recognizer, clip, monkeypatch):
    doubt(recognizer, monkeypatch, lambda _: 1.0)
    assert recognizer.identify(clip).language == "unknown"
    for options in ({"closed_set": True}, {"languages": recognizer.languages}):
        answer = recognizer.identify(clip, **options)
        assert answer.language == answer.closest
        assert answer.probability == max(answer.probabilities.values())


def test_a_listed_unknown_stands_for_the_models_other_languages(recognizer, two, monkeypatch):
    doubt(recognizer, monkeypatch, lambda _: 0.0)
    (listed, speech), (other, other_speech) = two.items()
    third = next(each for each in recognizer.languages if each not in two)
    options = {"languages": [listed, third, "unknown"]}
    assert recognizer.identify(speech, RATE, **options).language == listed

    brief = other_speech[: 2 * RATE]
    every = recognizer.identify(brief, RATE, closed_set=True).probabilities
    closed = recognizer.identify(brief, RATE, languages=[listed, third])
    answer = recognizer.identify(brief, RATE, **options, unknown_prior=0.9)
    share = every[listed] + every[third]
    inside, outside = 0.1 * share / 2, 0.9 * 0.8 * (1 - share) / (len(every) - 2)
    assert (answer.language, answer.closest) == ("unknown", closed.language)
    assert answer.probability == pytest.approx(outside / (inside + outside))
    assert answer.probabilities == pytest.approx(closed.probabilities)
    assert answer.scores == closed.scores and other not in answer.scores

    for live in (recognizer.listen(RATE, **options), recognizer.follow(RATE, **options)):
        live.push(other_speech[: 8 * RATE])
        assert live.result().language == "unknown"
    both = np.r_[speech, other_speech[: 20 * RATE]]
    answer = recognizer.identify(both, RATE, languages=[listed, "unknown"], timeline=True)
    assert [span.language for span in answer.timeline] == [*answer.shares] == [listed, "unknown"]


def test_a_models_prior_weighs_its_probabilities_but_not_its_scores(recognizer, clip):
    brief, favoured = Recording(clip, end=1.5), recognizer.languages[-1]
    flat = recognizer.identify(brief)
    recognizer.model.prior = dict.fromkeys(recognizer.languages, 1.0) | {favoured: 50.0}
    answer = recognizer.identify(brief)
    chance = flat.probabilities[favoured]
    assert answer.probabilities[favoured] == pytest.approx(50 * chance / (1 + 49 * chance))
    assert answer.scores == flat.scores
    assert recognizer.identify(brief, priors="flat") == flat
    listed = recognizer.identify(brief, languages=recognizer.languages)
    assert listed.probabilities == pytest.approx(flat.probabilities)


def test_a_timeline_says_unknown_for_a_turn_in_another_language(recognizer, two, monkeypatch):
    known, other = two
    doubt(recognizer, monkeypatch, lambda best: 0.99 if best == other else 0.01)
    answer = recognizer.identify(np.concatenate([*two.values()]), RATE, timeline=True)
    assert [span.language for span in answer.timeline] == [known, "unknown"]


def test_priors_that_add_up_to_one_leave_the_scores_alone(recognizer, clip):
    first, second, *others = recognizer.languages
    plain = recognizer.identify(clip)
    weighted = recognizer.identify(clip, priors={first: 0.7, second: 0.3}, timeline=True)
    assert (weighted.scores, weighted.out_of_set) == (plain.scores, plain.out_of_set)
    assert [weighted.probabilities[name] for name in others] == [0] * len(others)
    assert {span.language for span in weighted.timeline} <= {first, second}
    json.dumps(weighted.to_dict(), allow_nan=False)


def test_every_kind_of_source_gives_the_same_answer(recognizer, clip):
    samples, rate = soundfile.read(clip, dtype="int16")
    with Path(clip).open("rb") as file:
        content = file.read()
        sources = [file, content, io.BytesIO(content), {"bytes": content, "path": "a.flac"}]
        sources += [{"array": samples / 32768, "sampling_rate": rate}, Recording(clip)]
        answers = [recognizer.identify(source) for source in sources]
        answers += recognizer.identify_many(iter(sources))
    answers.append(recognizer.identify(samples.tobytes(), rate, encoding="s16le"))
    assert answers == [recognizer.identify(clip)] * len(answers)


def test_one_source_given_to_identify_many_is_not_taken_apart(recognizer, clip):
    for source in (clip, b"RIFF", {"path": clip}, Recording(clip), io.BytesIO(b"a\nb\n")):
        assert len(list(recognizer.identify_many(source))) == 1


def test_ready_models_are_found_by_name(model, clip, tmp_path, monkeypatch):
    monkeypatch.setattr(ready, "FOLDER", tmp_path)
    for name in ("ready", "ready-best"):
        shutil.copy(model, tmp_path / f"{name}.model")
    expected = Recognizer.load(model).identify(clip)
    assert spoken_lid.identify(clip) == Recognizer.load("ready-best").identify(clip) == expected
    assert spoken_lid.identify(clip, model=model, closed_set=True).language == expected.closest
    with pytest.raises(ModelError, match="the ready models are ready, ready-fast, ready-best"):
        Recognizer.load("ready_best")


def test_dir_lists_the_api():
    assert {"Recognizer", "Recording", "identify", "train"} <= set(dir(spoken_lid))
    assert all(getattr(spoken_lid, name) for name in spoken_lid.__all__)


def test_a_data_frame_gets_an_answer_for_each_row(recognizer, clip):
    table = pd.DataFrame({"path": [clip, None, clip], "start": [0, 0, 2], "end": [None, None, 6]})
    whole, empty, part = recognizer.identify_many(table.set_axis([7, 3, 3]))
    assert whole == recognizer.identify(clip)
    assert isinstance(empty, spoken_lid.AudioError)
    assert part == recognizer.identify(Recording(clip, start=2, end=6))


def test_a_hugging_face_data_set_gets_an_answer_for_each_row(recognizer, corpus):
    import datasets

    paths = [Path(own[0]) for own in clips_by_language(corpus).values()]
    values = [{"bytes": path.read_bytes(), "path": "clip.flac"} for path in paths]
    data = datasets.Dataset.from_dict({"audio": values}).cast_column("audio", datasets.Audio())
    assert list(recognizer.identify_many(data)) == list(recognizer.identify_many(paths))
