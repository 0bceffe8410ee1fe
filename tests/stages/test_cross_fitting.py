import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import sessions_for

from spoken_lid.stages.cross_fitting import cross_fit, cross_validate, speaker_folds


def remembered(mask, rows):
    """Each row's score is the mask that its model was fitted on."""
    return np.tile(mask, (len(rows), 1))


@given(st.lists(st.sampled_from(["train", "dev", "calibration"]), min_size=10, max_size=30))
@pytest.mark.parametrize("merge", [None, lambda masks: np.any(masks, axis=0)])
def test_the_next_stage_sees_no_score_from_a_model_that_heard_its_fold(merge, splits):
    splits = ["train"] * 5 + splits
    sessions = sessions_for(np.arange(len(splits)) % 2, splits)
    rows, later = sessions.scorer_rows, sessions.calibration_rows
    final, heard = cross_fit(sessions, rows, later, lambda mask: mask, remembered, merge=merge)
    np.testing.assert_array_equal(final, rows)
    for row in np.flatnonzero(later):
        own_fold = (sessions.folds == sessions.folds[row]) & later
        np.testing.assert_array_equal(heard[row], rows & ~own_fold)


def test_cross_validation_scores_each_fold_with_the_others():
    sessions = sessions_for(np.arange(10) % 2)
    heard = cross_validate(speaker_folds(sessions), lambda mask: mask, remembered)
    np.testing.assert_array_equal(heard, sessions.folds[:, None] != sessions.folds)
