"""The trials of a training run: the scores of sessions, joined into a row for each recording."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from spoken_lid.core.arrays import Array
from spoken_lid.parameters.back_end import FusionSettings
from spoken_lid.reporting.trials import SCORE, build_trials, scored_languages
from spoken_lid.scoring.calibration import Calibration, Verdict, join_sessions
from spoken_lid.scoring.fusion import merge_classes
from spoken_lid.stages.cross_fitting import speaker_folds
from spoken_lid.stages.session_table import SessionTable

CROSS_VALIDATED = "cross-validated"


def make_trials(
    calibration: Calibration,
    scores: Array,
    test_scores: Array,
    sessions: SessionTable,
    test_sessions: SessionTable,
    manifest: pd.DataFrame,
    *,
    fusion: FusionSettings,
    seed: int,
) -> pd.DataFrame:
    """Trials of the test rows or, if there are none, of the calibration rows by cross-validation.

    If a named test set such as LRE96 trained the calibration, its uncalibrated trials are added.
    """
    test = manifest[manifest["split"] == "test"]
    if not len(test):
        return _cross_validate(
            scores, sessions, manifest, fusion, seed, calibration.out_of_set.absolute_
        )
    trials = judge_recordings(calibration.judge, test_scores, test_sessions, test)
    spent = manifest[(manifest["split"] == "calibration") & (manifest["test_set"] != "")]
    if not len(spent):
        return trials.reset_index(drop=True)

    def uncalibrated(own: Array, seconds: Array) -> Verdict:
        streams = merge_classes(own, sessions.class_targets)
        return Verdict(join_sessions(streams.mean(axis=1), seconds), np.nan)

    spent = spent.assign(test_set=spent["test_set"] + " (uncalibrated)")
    return pd.concat(
        [judge_recordings(uncalibrated, scores, sessions, spent), trials], ignore_index=True
    )


def _cross_validate(
    scores: Array,
    sessions: SessionTable,
    manifest: pd.DataFrame,
    fusion: FusionSettings,
    seed: int,
    absolute: Array,
) -> pd.DataFrame:
    """Calibrate without each fold in turn. A recording in several folds is a trial in each."""
    parts = []
    for fit, held_out in speaker_folds(sessions, sessions.calibration_rows):
        others = Calibration.fit(scores, sessions, fit, fusion, seed, absolute)
        rows = manifest.loc[np.unique(sessions.recordings[held_out])]
        parts.append(judge_recordings(others.judge, scores[held_out], sessions[held_out], rows))
    trials = pd.concat(parts).sort_index(kind="stable", ignore_index=True)
    return trials.assign(test_set=CROSS_VALIDATED)


def judge_recordings(
    judge: Callable[[Array, Array], Verdict],
    scores: Array,
    sessions: SessionTable,
    rows: pd.DataFrame,
) -> pd.DataFrame:
    """The trials of ``rows``, each judged on its sessions without their augmented copies."""
    originals = np.where(sessions.copies == "", sessions.recordings, -1)
    members = pd.Series(originals).groupby(originals).indices
    values = np.full((len(rows), 2 + len(sessions.target_names)), np.nan)
    for value, row in zip(values, rows.index, strict=True):
        if row in members:
            seconds = sessions.seconds[members[row]]
            verdict = judge(scores[members[row]], seconds)
            value[:] = seconds.sum(), verdict.out_of_set, *verdict.log_likelihoods
    return build_trials(rows, sessions.target_names, values)


def language_results(trials: pd.DataFrame, log_priors: Array | float = 0.0) -> pd.DataFrame:
    """Each language's ``clips``, the ``accuracy`` on them, and its commonest ``mistake`` or "".

    As in `identify`, the answer is that for the whole recording, under any (languages,)
    ``log_priors``. A recording in which no speech was found counts as wrong.
    """
    languages = np.array(scored_languages(trials))
    known = trials[trials["truth"].isin(languages)]
    scores = known[[SCORE + name for name in languages]].to_numpy() + log_priors
    answers = pd.Series(languages[scores.argmax(axis=1)], known.index, str)
    answers = answers.where(known["speech_seconds"] > 0, "no speech")
    right = answers == known["truth"]
    results = right.groupby(known["truth"]).agg(clips="size", accuracy="mean")
    mistakes = answers[~right].groupby(known["truth"]).agg(lambda own: own.mode()[0])
    return results.assign(mistake=mistakes.reindex(results.index, fill_value=""))
