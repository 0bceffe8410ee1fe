from dataclasses import replace

import numpy as np
import pandas as pd

from spoken_lid.audio import Recording
from spoken_lid.core.arrays import Array
from spoken_lid.core.cache import Cache, Records
from spoken_lid.parameters.ready import GrowSettings
from spoken_lid.pipelines.fusion.nodes import make_card
from spoken_lid.pipelines.growth.labels import check_labels, named
from spoken_lid.pipelines.system.nodes import score_test_sessions
from spoken_lid.recognition.growth import grow, growing_part, overall, shares_taken
from spoken_lid.recognition.model import Model
from spoken_lid.reporting.scored_recordings import judge_recordings, language_results
from spoken_lid.stages.cross_fitting import Fold, cross_validate, speaker_folds
from spoken_lid.stages.extraction import extract_records
from spoken_lid.stages.session_table import SessionTable

Paths = dict[str, list[str]]
"""Where the records of each front end are. Which those are, only the model's file tells."""


def run_front_ends(base: Model, sessions: SessionTable, cache: Cache) -> Paths:
    front_ends = growing_part(base).front_ends
    return {name: extract_records(each, sessions, cache).paths for name, each in front_ends.items()}


def grow_model(
    base: Model,
    paths: Paths,
    sessions: SessionTable,
    manifest: pd.DataFrame,
    settings: GrowSettings,
) -> Model:
    model = growing_part(base)
    if not settings.trust_labels:
        rows = np.flatnonzero(sessions.copies == "")
        known = replace(sessions[rows], class_targets=model.calibration.class_targets)
        train = manifest.loc[np.unique(known.recordings)]
        scores = _score(model, _take(paths, rows))
        trials = judge_recordings(model.calibration.judge, scores, known, train)
        assert model.card is not None
        check_labels(trials, model.card.speech_seconds)
    return grow(model, _take(paths), sessions)


def make_trials(
    base: Model,
    grown: Model,
    paths: Paths,
    test_paths: Paths,
    sessions: SessionTable,
    test_sessions: SessionTable,
    manifest: pd.DataFrame,
) -> pd.DataFrame:
    """Trials of the test rows or, if there are none, of held-out speakers."""
    judge, test = grown.calibration.judge, manifest[manifest["split"] == "test"]
    if len(test):
        return judge_recordings(judge, _score(grown, _take(test_paths)), test_sessions, test)
    scores = cross_validate(
        [
            Fold(fit, held_out & (sessions.copies == ""))
            for fit, held_out in speaker_folds(sessions)
        ],
        lambda mask: grow(growing_part(base), _take(paths, mask), sessions[mask]),
        lambda model, rows: _score(model, _take(paths, rows)),
    )
    return judge_recordings(judge, scores, sessions, manifest)


def _take(paths: Paths, rows: Array | slice = slice(None)) -> dict[str, Records]:
    return {name: Records(own)[rows] for name, own in paths.items()}


def _score(model: Model, records: dict[str, Records]) -> Array:
    streams = [score_test_sessions(each, records[each.front_end_name]) for each in model.systems]
    return np.concatenate(streams, axis=1)


def describe_model(
    grown: Model,
    trials: pd.DataFrame,
    table: pd.DataFrame,
    manifest: pd.DataFrame,
    notes: list[str],
) -> tuple[Model, str]:
    """The model with its card brought up to date, and a summary of what it has learnt."""
    old = grown.card
    assert old is not None
    digests = dict(zip(table["path"], table["digest"], strict=True))
    if (heard := old.trained_on(Recording.from_manifest(trials), digests)).any():
        notes = [
            f"{heard.sum()} recordings had trained the model before, so are not tested.",
            *notes,
        ]
    candidates = grown.candidates()
    results, added = language_results(trials[~heard], candidates.log_priors), make_card(table, [])
    card = replace(
        added,
        speech_seconds={
            k: old.speech_seconds.get(k, 0) + v for k, v in added.speech_seconds.items()
        },
        recordings=np.union1d(old.recordings, added.recordings),
        credit=old.credit,
        language_results=old.language_results | results.drop(columns="mistake").to_dict("index"),
    )
    kind = "test" if (trials["split"] == "test").any() else "held-out"
    lines = []
    for name, rows in manifest.groupby("truth"):
        line = f"{', '.join(rows['given'].unique())}: {added.speech_seconds[name]:.0f} s of speech "
        line += (
            f"added to {named(name)}" if name in old.speech_seconds else "learnt as a new language"
        )
        if dialects := sorted(set(rows["label"]) - {name}):
            line += f", with the dialects {', '.join(dialects)}"
        if name in results.index:
            clips, accuracy, mistake = results.loc[name]
            line += f"; {accuracy:.0%} of {clips} {kind} clips found"
            line += f", the rest mostly taken for {mistake}" if mistake else ""
        lines.append(line)
    lines += _harm(grown, [name for name, seconds in added.speech_seconds.items() if seconds])
    return replace(grown, card=card), "\n\n".join(["\n".join(lines), *notes]) + "\n"


def _harm(grown: Model, learnt: list[str]) -> list[str]:
    """What the other languages lose to those that were learnt."""
    check = "`spoken-lid compare OLD_MODEL NEW_MODEL CORPUS` measures that on your own recordings."
    if grown.prior is None or grown.confusability is None:
        return [f"The other languages may have lost some of their speech. {check}"]
    lines, weights = [], {name: np.array([grown.prior[name]]) for name in learnt}
    for rival, table in shares_taken(grown, weights):
        if len(taken := table[0]):
            losses = [f"{named(name)} {share:.0%}" for name, share in taken.nlargest(3).items()]
            lines.append(
                f"{rival} takes an estimated {overall(grown, table)[0]:.1%} of other languages' "
                f"speech, and most from {', '.join(losses)}."
            )
    return [*lines, check]
