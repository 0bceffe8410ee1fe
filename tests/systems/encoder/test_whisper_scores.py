"""Whisper's own scores, and how they grow, on made-up probabilities."""

from dataclasses import replace

import numpy as np
import pytest

from spoken_lid.core.arrays import log_softmax
from spoken_lid.systems.encoder.families.whisper.scores import WhisperScores
from spoken_lid.systems.encoder.languages import pack_codes

CODES = ["en", "de", "nl", "eu"]


def heard_as(codes, strength):
    logits = strength * (np.array(codes)[:, None] == np.array(CODES))
    return [{"languages": row, "language_codes": pack_codes(CODES)} for row in log_softmax(logits)]


def test_a_language_with_no_speech_rests_on_whisper_alone(make_sessions):
    names = ["de", "en", "nl", "eu"]
    sessions = replace(make_sessions(names[:3], 10), classes=names, class_targets=names)
    whisper = WhisperScores(as_odds=False)
    whisper.fit_score(heard_as(np.array(names)[sessions.labels], 6.0), None, sessions)
    (sure,), (doubtful,) = (whisper.score(heard_as(["eu"], x), None) for x in (5.0, -3.0))
    odds = np.exp(5) / 3
    assert sure[3] == pytest.approx(np.log(odds / (1 + odds)) + 3.5 * np.log1p(odds), rel=1e-4)
    assert doubtful[3] == pytest.approx(-3 - np.log(3), abs=0.2)


def test_whisper_scores_grow_into_those_of_all_the_speech(make_sessions):
    sessions = make_sessions(["de", "nl", "Frisian", "English"], 10)
    records = heard_as(np.array(["de", "nl", "nl", "en"])[sessions.labels], 4.0)
    whole, part = WhisperScores(), WhisperScores()
    whole.fit_score(records, None, sessions)
    part.fit_score(records[:20], None, make_sessions(["de", "nl"], 10))
    grown = part.grown(records[20:], None, sessions[20:])
    np.testing.assert_allclose(grown.score(records, None), whole.score(records, None), atol=1e-5)
