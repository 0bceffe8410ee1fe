"""The trials of a training run: the scores of sessions, joined into a row for each recording."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from spoken_lid.core.arrays import Array
from spoken_lid.parameters.back_end import FusionSettings
from spoken_lid.reporting.trials import build_trials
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
    trials = _judge(calibration.judge, test_scores, test_sessions, test)
    spent = manifest[(manifest["split"] == "calibration") & (manifest["test_set"] != "")]
    if not len(spent):
        return trials.reset_index(drop=True)

    def uncalibrated(own: Array, seconds: Array) -> Verdict:
        streams = merge_classes(own, sessions.class_targets)
        return Verdict(join_sessions(streams.mean(axis=1), seconds), np.nan)

    spent = spent.assign(test_set=spent["test_set"] + " (uncalibrated)")
    return pd.concat([_judge(uncalibrated, scores, sessions, spent), trials], ignore_index=True)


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
        parts.append(_judge(others.judge, scores[held_out], sessions[held_out], rows))
    trials = pd.concat(parts).sort_index(kind="stable", ignore_index=True)
    return trials.assign(test_set=CROSS_VALIDATED)


def _judge(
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
