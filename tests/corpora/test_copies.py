import numpy as np
import pandas as pd
import pytest

from spoken_lid.corpora.session_table import add_copies
from spoken_lid.parameters.back_end import AugmentSettings


def sessions(labels, seconds=5.0):
    table = pd.DataFrame({"label": list(labels), "split": "train", "copy": ""})
    return table.assign(key=np.arange(len(table)).astype(str), speech_seconds=seconds)


@pytest.mark.parametrize(
    ("seconds", "copies", "few", "expected"),
    [
        (5.0, None, False, {"crop": 4, "speed": 4, "noise": 4, "telephone": 4}),
        (5.0, None, True, {"crop": 4, "noisy_telephone": 2}),
        (500.0, None, False, {"crop": 4}),
        (500.0, None, True, {"crop": 4}),
        (5.0, "speed+noisy_telephone", True, {"speed": 4, "noisy_telephone": 4}),
        (5.0, [], True, {}),
    ],
)
def test_every_class_gets_the_same_copies(seconds, copies, few, expected):
    table = add_copies(sessions("ab" * 4, seconds), AugmentSettings(copies=copies), 0, few)
    for _, own in table.groupby("label"):
        assert own["copy"].value_counts().to_dict() == {"": 4} | expected


def test_more_recordings_keep_the_earlier_copies_which_are_cached():
    before, after = (
        set(add_copies(sessions(labels), AugmentSettings(), 0, few=True)["key"])
        for labels in ("aaabbb", "aaabbbcab")
    )
    assert before < after
