"""The measures of language recognition, on plain arrays and with NumPy alone.

Scores have the shape (segments, languages). ``truth`` holds each segment's column, or
`OUT_OF_SET`. A measure is NaN where the segments cannot define it. Where a function takes
``weights`` of shape (resamples, segments), it gives one value for each row of them, which is how
a bootstrap avoids sorting or scoring again.
"""

from spoken_lid.metrics.costs import (
    accuracy,
    average_cllr,
    binary_cllr,
    cavg,
    expected_calibration_error,
    multiclass_cllr,
    reliability,
    top_choice,
    top_decisions,
)
from spoken_lid.metrics.llr import detection_llrs, out_of_set_log_likelihood
from spoken_lid.metrics.roc import (
    average_eer,
    det_points,
    equal_error_rate,
    min_cllr,
    pooled_eer,
    split_trials,
)
from spoken_lid.metrics.weights import OUT_OF_SET

__all__ = [
    "OUT_OF_SET",
    "accuracy",
    "average_cllr",
    "average_eer",
    "binary_cllr",
    "cavg",
    "det_points",
    "detection_llrs",
    "equal_error_rate",
    "expected_calibration_error",
    "min_cllr",
    "multiclass_cllr",
    "out_of_set_log_likelihood",
    "pooled_eer",
    "reliability",
    "split_trials",
    "top_choice",
    "top_decisions",
]
