import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from spoken_lid import corpora
from spoken_lid.audio import Recording
from spoken_lid.core.arrays import Array
from spoken_lid.core.cache import Cache, Record, Records
from spoken_lid.corpora.cutting import cut_recordings, cut_scarce_classes
from spoken_lid.corpora.session_table import add_copies, describe_sessions
from spoken_lid.corpora.spelling import in_known_languages, spelt_as
from spoken_lid.errors import CorpusError
from spoken_lid.parameters.back_end import AugmentSettings
from spoken_lid.parameters.root import Parameters
from spoken_lid.pipelines.fusion.nodes import make_card
from spoken_lid.recognition.growth import grow, growing_part
from spoken_lid.recognition.model import Model, score_records
from spoken_lid.scoring.calibration import join_sessions
from spoken_lid.stages.cross_fitting import Fold, cross_validate, speaker_folds
from spoken_lid.stages.extraction import extract_records
from spoken_lid.stages.session_table import SessionTable

logger = logging.getLogger(__name__)


def find_speech(
    base: Model, corpus: pd.DataFrame, parameters: Parameters, cache: Cache
) -> tuple[pd.DataFrame, list[str]]:
    """The corpus's sessions, whose classes begin with the model's; and notes on their folds."""
    model, settings = growing_part(base), parameters.corpus
    known = dict(zip(model.calibration.classes, model.calibration.class_targets, strict=True))
    corpus = in_known_languages(corpus, model.calibration.targets)
    corpus["split"] = corpus["split"].where(corpus["split"] == "test", "train")
    report = corpora.check_corpus(corpus, settings, adding=True)
    report.raise_if_fatal()
    cuts, unreadable, damaged = cut_recordings(report.usable, model.audio, cache)
    labels = spelt_as(corpora.class_labels(corpus), list(known))
    truths = spelt_as(corpora.target_labels(corpus, model.target), model.calibration.targets)
    rows = report.usable.assign(label=labels, truth=truths)[report.usable.index.isin(cuts["row"])]
    skipped = corpus["path"].drop(rows.index)
    for row, path in skipped.head(10).items():
        reason = unreadable.get(row) or report.unusable["reason"].get(row, "no speech")
        logger.warning("Skipped %s: %s", path, reason)
    for row in list(damaged)[:10]:
        logger.warning("%s: %s", corpus["path"][row], " ".join(damaged[row]))
    train = rows[rows["split"] == "train"]
    # Test rows alone, in a language that the model knows, show what the addition costs it.
    only_tests = truths.isin(model.calibration.targets) & (corpus["split"] == "test")
    needed = truths[~only_tests] if len(train) else truths
    if silent := sorted(set(needed) - set(train["truth"])):
        raise CorpusError(f"there is no training speech for {', '.join(silent)}")
    cuts = cut_scarce_classes(rows, cuts, settings.folds, model.audio, cache)
    table = describe_sessions(rows, cuts, train, cache)
    classes = known | dict(zip(table.attrs["classes"], table.attrs["class_targets"], strict=True))
    if clashes := [name for name in known if classes[name] != known[name]]:
        raise CorpusError(f"the model has {clashes[0]} under {known[clashes[0]]}; rename it")
    folds, notes = corpora.assign_folds(table, folds=settings.folds, seed=parameters.seed)
    table = table.assign(fold=folds)
    table.attrs = {"classes": list(classes), "class_targets": list(classes.values())}
    table = add_copies(table, AugmentSettings(copies=["crop"]), parameters.seed)
    if len(skipped):
        notes.append(f"{len(skipped)} of {len(corpus)} recordings were skipped.")
    return table, notes


def encode_sessions(base: Model, sessions: SessionTable, cache: Cache) -> dict[str, list[str]]:
    """Where each front end's records are."""
    front_ends = growing_part(base).front_ends
    return {name: extract_records(each, sessions, cache).paths for name, each in front_ends.items()}


def grow_model(
    base: Model,
    paths: dict[str, list[str]],
    table: pd.DataFrame,
    notes: list[str],
    parameters: Parameters,
) -> tuple[Model, str]:
    """The grown model, and how well it finds the test rows or else held-out speakers."""
    model, sessions = growing_part(base), SessionTable.from_table(table)
    records = {name: Records(own) for name, own in paths.items()}

    def take(rows: Array) -> dict[str, list[Record]]:
        return {name: list(own[rows]) for name, own in records.items()}

    def fit(mask: Array) -> Model:
        return grow(model, take(mask), sessions[mask], parameters.grow.boost)

    def score(grown: Model, rows: Array) -> Array:
        scores = score_records(grown.systems, take(rows))
        return grown.calibration.log_likelihoods(scores, sessions.seconds[rows])

    train, test = sessions.train_rows, sessions.splits == "test"
    folds = [Fold(train, test)] if test.any() else speaker_folds(sessions, train)
    assert model.card is not None
    digests = dict(zip(table["path"], table["digest"], strict=True))
    heard = model.card.trained_on(Recording.from_manifest(table), digests)
    if heard.any():
        count = table["row"][heard].nunique()
        notes = [f"{count} recordings had trained the model before, so are not tested.", *notes]
    scored = np.any([fold.score for fold in folds], axis=0) & (sessions.copies == "") & ~heard
    results = _by_language(sessions[scored], cross_validate(folds, fit, score)[scored])
    grown = fit(train)
    added = make_card(table[train], [])
    before, seconds = model.card.speech_seconds, added.speech_seconds
    grown.card = replace(
        added,
        speech_seconds={name: before.get(name, 0) + seconds[name] for name in seconds},
        recordings=np.union1d(model.card.recordings, added.recordings),
        credit=model.card.credit,
        language_results=model.card.language_results
        | results[["clips", "accuracy"]].to_dict("index"),
    )
    new_classes = sessions.classes[len(model.calibration.classes) :]
    if dialects := [name for name in new_classes if name not in sessions.target_names]:
        notes = [f"New dialects: {', '.join(dialects)}.", *notes]
    return grown, _summary(results, before, seconds, bool(test.any()), notes)


def _by_language(sessions: SessionTable, scores: Array) -> pd.DataFrame:
    """Each language's results over whole recordings, from (sessions, targets) log-likelihoods."""
    names, answers = np.array(sessions.target_names), []
    for own in pd.Series(sessions.recordings).groupby(sessions.recordings).indices.values():
        best = join_sessions(scores[own], sessions.seconds[own]).argmax()
        answers.append((names[sessions.targets[own[0]]], names[best]))
    rows = pd.DataFrame(answers, columns=["language", "answer"], dtype=str)
    is_right = rows["language"] == rows["answer"]
    results = is_right.groupby(rows["language"]).agg(clips="size", accuracy="mean")
    mistakes = rows[~is_right].groupby("language")["answer"].agg(lambda own: own.mode()[0])
    return results.assign(mistake=mistakes).fillna({"mistake": ""})


def _summary(
    results: pd.DataFrame,
    before: dict[str, float],
    seconds: dict[str, float],
    has_test: bool,
    notes: list[str],
) -> str:
    lines = []
    for name in (name for name in seconds if seconds[name] or name in results.index):
        line = f"{name}: {seconds[name]:.0f} s of speech " + (
            "added" if before.get(name) or not seconds[name] else "learnt"
        )
        if name in results.index:
            clips, accuracy, mistake = results.loc[name]
            line += f"; {accuracy:.0%} of {clips} {'test' if has_test else 'held-out'} clips found"
            line += f", the rest mostly taken for {mistake}" if mistake else ""
        lines.append(line)
    return "\n\n".join(["\n".join(lines), *notes]) + "\n"
